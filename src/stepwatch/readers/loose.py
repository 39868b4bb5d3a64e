"""Values out of JSON that has no schema to rely on. One of the wrong type counts as absent."""

import re
import zlib
from collections.abc import Iterator
from datetime import datetime

from stepwatch.model import events as ev
from stepwatch.model.calls import MAIN
from stepwatch.model.text import clip
from stepwatch.readers.document import Head, parse
from stepwatch.readers.untyped import Fields

_LAST_TIME = 2**33


def fields(value: object, *keys: str) -> Fields:
    """The object that these keys lead to."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def string(*values: object) -> str:
    """The first that is a text and not empty."""
    return next((value for value in values if value and isinstance(value, str)), "")


def whole(*values: object) -> int | None:
    """The first that is a whole number, which a data frame may have saved as 1.0."""
    numbers = (v for v in values if isinstance(v, int | float) and not isinstance(v, bool))
    return next((int(n) for n in numbers if abs(n) < 2**48 and n == int(n)), None)


def seconds(value: object) -> float:
    """A time with no zone is taken as local."""
    if isinstance(value, str):
        try:
            value = datetime.fromisoformat(value).timestamp()
        except (ValueError, OverflowError, OSError):
            return 0
    return float(value) if isinstance(value, int | float) and 2**20 < value < _LAST_TIME else 0


def unpacked(value: object) -> Fields:
    """An object, which may have been saved as text."""
    if isinstance(value, str) and value.lstrip().startswith("{"):
        try:
            value = parse(value)
        except ValueError:
            return {}
    return fields(value)


def content_text(content: object) -> str:
    """A message's content: a text or a list of parts."""
    if not isinstance(content, list):
        return string(content)
    return "\n".join(filter(None, map(_part_text, content)))


def _part_text(part: object) -> str:
    kind = string(fields(part).get("type"))
    medium = next((f"[{name}]" for name in ("image", "audio") if name in kind), "")
    return string(part, fields(part).get("text"), medium)


def mark(*texts: str) -> str:
    """An id for what has none, the same each time that it is read."""
    return f"{zlib.crc32(chr(0).join(texts).encode(errors='replace')):08x}"


def said(at: float, text: str, agent: str = MAIN) -> Iterator[ev.Said]:
    if text := text.strip():
        yield ev.Said(at, clip(text), agent)


def usage_of(usage: Fields) -> tuple[int, int]:
    """Tokens in and out. Only Anthropic's own count leaves the cached ones out."""
    sent = whole(usage.get("prompt_tokens"))
    if sent is None:
        parts = "input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens"
        sent = sum(whole(usage.get(part)) or 0 for part in parts)
    received = whole(usage.get("completion_tokens"), usage.get("output_tokens")) or 0
    return max(sent, 0), max(received, 0)


def tokens(at: float, id: str, used: tuple[int, int]) -> Iterator[ev.TokensUsed]:
    if any(used):
        yield ev.TokensUsed(at, clip(id), *used)


def has_keys(head: Head, *keys: str) -> bool:
    """Whether the start of a file has each as a JSON key. Within a text, quotes are escaped."""
    data = head.data
    return all(
        (quoted := f'"{key}"'.encode()) in data and re.search(quoted + rb"\s*:", data)
        for key in keys
    )
