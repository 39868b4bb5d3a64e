"""Defects that an audit planted, and whether the checks noticed."""

from msgspec import Struct


class PlantedDefect(Struct, frozen=True, omit_defaults=True):
    kind: str
    path: str
    line: int
    before: str
    after: str
    caught_by: str = ""
    """The first check that noticed it; empty if it got through."""
