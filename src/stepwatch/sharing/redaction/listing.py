"""The list of what was redacted. It tells nothing of a secret but its kind and its places."""

from collections.abc import Sequence
from typing import Any

from msgspec import Struct

from stepwatch.model.text import counted, listed

_PLACES_MOST = 50


class Redaction(Struct, frozen=True):
    kind: str
    placeholder: str
    count: int
    where: tuple[str, ...]


def redactions_document(found: Sequence[Redaction]) -> list[dict[str, Any]]:
    return [
        {
            "kind": one.kind,
            "placeholder": one.placeholder,
            "count": one.count,
            "where": [*one.where[:_PLACES_MOST]],
        }
        for one in found
    ]


def redaction_lines(found: Sequence[Redaction], most: int = 20) -> list[str]:
    if not found:
        return ["no secrets found to redact"]
    lines = [
        f"  {one.placeholder}: {counted(one.count, 'time')}, in {listed(one.where)}"
        for one in found[:most]
    ]
    rest = [f"  and {len(found) - most:,} more; --json lists all"] * (len(found) > most)
    return [f"redacted {counted(len(found), 'secret')}:", *lines, *rest]
