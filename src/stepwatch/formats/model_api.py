"""The shapes that model APIs give to messages, and that many logs keep."""

import re
import zlib
from collections.abc import Iterator
from functools import lru_cache

from stepwatch.formats.document import parse
from stepwatch.formats.untyped import Fields, fields, string, whole_number
from stepwatch.model import events as ev
from stepwatch.model.calls import MAIN
from stepwatch.model.text import clip, one_line

_NO_MODEL = re.compile(r"<.*>|default|unknown|auto|none|null|n/a", re.IGNORECASE)


def json_object(value: object) -> Fields:
    """Gives an object that may have been saved as JSON text, or else an empty one."""
    if isinstance(value, str) and value.lstrip().startswith("{"):
        try:
            value = parse(value)
        except ValueError:
            return {}
    return fields(value)


def content_text(content: object) -> str:
    """Gives the text of a message's content, which is a text or a list of parts."""
    if not isinstance(content, list):
        return string(content)
    return "\n".join(filter(None, map(_part_text, content)))


def _part_text(part: object) -> str:
    kind = string(fields(part).get("type"))
    medium = next((f"[{name}]" for name in ("image", "audio") if name in kind), "")
    return string(part, fields(part).get("text"), medium)


def content_id(*texts: str) -> str:
    """Makes an id for what has none, the same each time that it is read."""
    return f"{zlib.crc32(chr(0).join(texts).encode(errors='replace')):08x}"


def said_events(at: float, text: str, agent: str = MAIN) -> Iterator[ev.Said]:
    """Yields the event for an agent's words, unless they are blank."""
    text = text.strip()
    if text:
        yield ev.Said(at, clip(text), agent)


def usage_of(usage: Fields) -> tuple[int, int]:
    """Gives the tokens in and out. Only Anthropic's own count leaves the cached ones out."""
    sent = whole_number(usage.get("prompt_tokens"))
    if sent is None:
        parts = "input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens"
        sent = sum(whole_number(usage.get(part)) or 0 for part in parts)
    received = whole_number(usage.get("completion_tokens"), usage.get("output_tokens")) or 0
    return max(sent, 0), max(received, 0)


def token_events(
    at: float, id: str, used: tuple[int, int], model: str = ""
) -> Iterator[ev.TokensUsed]:
    """Yields the event for a reply's tokens, unless it would tell nothing."""
    if any(used) or model:
        yield ev.TokensUsed(at, clip(id), *used, model)


def model_name(*values: object) -> str:
    """Gives the first value that names a model, and is no placeholder such as `<synthetic>`."""
    for value in values:
        name = _model_name(string(value))
        if name:
            return name
    return ""


@lru_cache(maxsize=16)
def _model_name(text: str) -> str:
    name = one_line(text)
    return "" if _NO_MODEL.fullmatch(name) else name
