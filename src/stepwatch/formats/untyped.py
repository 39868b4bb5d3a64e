"""Values of a parsed record. One of the wrong type counts as empty."""

import re
from datetime import UTC, datetime
from typing import Any

Fields = dict[str, Any]

_DIGITS = re.compile(r"-?[0-9]{1,14}")
_MAX_NUMBER = 2**48
_MAX_TIME = 2**35
"""Later than any real time, and early enough for every calendar."""


def fields(value: object, *keys: str) -> Fields:
    """Gives the object that these keys lead to, or an empty one."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def string(*values: object) -> str:
    """Gives the first value that is a text and not empty, or else an empty text."""
    for value in values:
        if value and isinstance(value, str):
            return value
    return ""


def first_string(record: Fields, *keys: str) -> str:
    """Gives the first text that a record has under any of these keys."""
    return string(*map(record.get, keys))


def whole_number(*values: object) -> int | None:
    """Gives the first whole number, which a data frame may have saved as 1.0 or as text."""
    for value in values:
        if isinstance(value, str) and _DIGITS.fullmatch(value):
            return int(value)
        if isinstance(value, bool) or not isinstance(value, int | float):
            continue
        if abs(value) < _MAX_NUMBER and value == int(value):
            return int(value)
    return None


def count(value: object) -> int:
    """Reads a number that is never negative, or gives 0. It may be saved as `5.0` or as text."""
    if isinstance(value, str) and value.isdecimal() and len(value) < 15:
        return int(value)
    if isinstance(value, int | float) and 0 <= value < _MAX_NUMBER:
        return int(value)
    return 0


def items(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def objects(value: object) -> list[Fields]:
    return [item for item in items(value) if isinstance(item, dict)]


def seconds(value: object) -> float:
    """Reads a time as programs in Python log it: in seconds, or with no zone if local. Else 0."""
    if isinstance(value, str):
        try:
            value = datetime.fromisoformat(value).timestamp()
        except (ValueError, OverflowError, OSError):
            return 0
    if isinstance(value, int | float) and 2**20 < value < _MAX_TIME:
        return float(value)
    return 0


def utc_time(value: object) -> float:
    """Reads a time that is logged in milliseconds, or means UTC where it has no zone. Else 0."""
    seconds = count(value) / 1000
    if isinstance(value, str):
        try:
            time = datetime.fromisoformat(value)
            seconds = time.replace(tzinfo=time.tzinfo or UTC).timestamp()
        except (ValueError, OverflowError):
            return 0
    return seconds if 0 < seconds < _MAX_TIME else 0
