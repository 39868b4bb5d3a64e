"""What hooks do not tell, from the end of a session. A reply is logged before its hooks fire."""

from collections.abc import Iterator
from pathlib import Path

from stepwatch.formats.gemini.parts import plain_text
from stepwatch.formats.gemini.session import subagent_files
from stepwatch.formats.json_lines import last_records
from stepwatch.formats.untyped import Fields, objects

_TAIL_SIZES = (2**16, 2**23)


def _last_message(session: Path) -> Fields:
    """Gives the last message of the user's or the model's. It is empty if too far back."""
    records = (record for size in _TAIL_SIZES for record in last_records(session, size))
    return next((record for record in records if record.get("type") in ("user", "gemini")), {})


def closing_words(session: Path) -> str | None:
    """Gives what the model said last in a turn, or None if the session does not tell."""
    message = _last_message(session)
    if not message:
        return None
    if message["type"] != "gemini":
        return ""
    return plain_text(message.get("content"))


def subagents_asking(session: Path, id: str, tool: str, arguments: Fields) -> Iterator[str]:
    """Yields the subagents whose latest reply has such a call, still without a result."""
    for agent, file in subagent_files(session, id).items():
        for call in objects(_last_message(file).get("toolCalls")):
            if (call.get("name"), call.get("args")) == (tool, arguments) and not call.get("result"):
                yield agent
