"""What a supervisor is asked to supervise."""

import msgspec

from stepwatch.model import events as ev
from stepwatch.model.contract import When, Wishes


class Orders(msgspec.Struct, frozen=True):
    """Paths and arguments are bytes, since they need not be Unicode."""

    mode: ev.Mode
    root: bytes
    agent: str = ""
    argv: tuple[bytes, ...] = ()
    session: bytes = b""
    wishes: Wishes = Wishes()
    when: When | None = None
    """In place of the user's own choice for the project."""
    label: str = ""
    headless: bool = False
