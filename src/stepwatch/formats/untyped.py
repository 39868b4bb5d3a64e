"""Values of a parsed record. One of the wrong type counts as empty."""

import re
from datetime import UTC, datetime
from typing import Any

Fields = dict[str, Any]

_DIGITS = re.compile(r"-?[0-9]{1,14}")
_LAST_SECOND = 2**35
"""Later than any real time, and early enough for every calendar."""


def fields(value: object, *keys: str) -> Fields:
    """The object that these keys lead to."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def string(*values: object) -> str:
    """The first that is a text and not empty."""
    return next((value for value in values if value and isinstance(value, str)), "")


def whole_number(*values: object) -> int | None:
    """The first that is a whole number, which a data frame may have saved as 1.0 or as text."""
    values = tuple(int(v) if isinstance(v, str) and _DIGITS.fullmatch(v) else v for v in values)
    numbers = (v for v in values if isinstance(v, int | float) and not isinstance(v, bool))
    return next((int(n) for n in numbers if abs(n) < 2**48 and n == int(n)), None)


def count(value: object) -> int:
    """A number that is never negative, and 0 if unknown. It may be saved as `5.0` or as text."""
    if isinstance(value, str) and value.isdecimal() and len(value) < 15:
        return int(value)
    return int(value) if isinstance(value, int | float) and 0 <= value < 2**48 else 0


def items(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def objects(value: object) -> list[Fields]:
    return [item for item in items(value) if isinstance(item, dict)]


def seconds(value: object) -> float:
    """Since the epoch, as programs in Python log a time: in seconds, or with no zone if local."""
    if isinstance(value, str):
        try:
            value = datetime.fromisoformat(value).timestamp()
        except (ValueError, OverflowError, OSError):
            return 0
    return float(value) if isinstance(value, int | float) and 2**20 < value < _LAST_SECOND else 0


def utc_time(value: object) -> float:
    """As `seconds`, for the programs that log milliseconds, or mean UTC where there is no zone."""
    seconds = count(value) / 1000
    if isinstance(value, str):
        try:
            time = datetime.fromisoformat(value)
            seconds = time.replace(tzinfo=time.tzinfo or UTC).timestamp()
        except (ValueError, OverflowError):
            return 0
    return seconds if 0 < seconds < _LAST_SECOND else 0
