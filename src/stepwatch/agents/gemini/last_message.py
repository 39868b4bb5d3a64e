"""What hooks do not tell, from the end of a session. A reply is logged before its hooks fire."""

from collections.abc import Iterator
from pathlib import Path

from stepwatch.formats.gemini.parts import plain_text
from stepwatch.formats.gemini.session import subagent_files
from stepwatch.formats.json_lines import last_records
from stepwatch.formats.untyped import Fields, objects

_WINDOWS = (2**16, 2**23)


def _last_message(session: Path) -> Fields:
    """Of the user's or the model's. It is empty if that is out of reach."""
    records = (record for size in _WINDOWS for record in last_records(session, size))
    return next((record for record in records if record.get("type") in ("user", "gemini")), {})


def closing_words(session: Path) -> str | None:
    """None if the session does not tell."""
    if not (message := _last_message(session)):
        return None
    return plain_text(message.get("content")) if message["type"] == "gemini" else ""


def subagents_asking(session: Path, id: str, tool: str, arguments: Fields) -> Iterator[str]:
    """The subagents whose latest reply has such a call, still without a result."""
    for agent, file in subagent_files(session, id).items():
        for call in objects(_last_message(file).get("toolCalls")):
            if (call.get("name"), call.get("args")) == (tool, arguments) and not call.get("result"):
                yield agent
