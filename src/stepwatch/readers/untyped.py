"""Values of a parsed record. One of the wrong type counts as empty."""

from datetime import UTC, datetime
from typing import Any

Fields = dict[str, Any]

_LAST_SECOND = 2**35
"""Later than any real time, and early enough for every calendar."""


def text(value: object) -> str:
    return value if isinstance(value, str) else ""


def fields(value: object) -> Fields:
    return value if isinstance(value, dict) else {}


def items(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def objects(value: object) -> list[Fields]:
    return [item for item in items(value) if isinstance(item, dict)]


def count(value: object) -> int:
    """Also where a tool has saved it as `5.0` or as text."""
    if isinstance(value, str) and value.isdecimal() and len(value) < 15:
        return int(value)
    return int(value) if isinstance(value, int | float) and 0 <= value < 2**48 else 0


def moment(value: object) -> float:
    """Seconds since the epoch, from an ISO time or from milliseconds."""
    seconds = count(value) / 1000
    if isinstance(value, str):
        try:
            time = datetime.fromisoformat(value)
            seconds = time.replace(tzinfo=time.tzinfo or UTC).timestamp()
        except (ValueError, OverflowError):
            return 0
    return seconds if 0 < seconds < _LAST_SECOND else 0
