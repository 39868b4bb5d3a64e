"""How an agent's conversation is taken back: it is started again on a shorter copy."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Protocol

from msgspec import Struct, field

from stepwatch.files import replace_file


class Cut(Struct, frozen=True):
    """Where a copy of a conversation ends."""

    replies: int
    """How many of `Conversation.replies` the copy keeps, with their results and all before them."""
    onward: bool = False
    """It also keeps the prompts and messages that follow, up to the next reply with a call."""


class ReplySpan(Struct):
    """Where one reply of the model stands in a session."""

    first: int
    """The number of its first record, and `end` that of the one after its last result."""
    end: int = 0
    calls: list[str] = field(default_factory=list)
    open: set[str] = field(default_factory=set)
    """The calls that have no result yet."""


def records_kept(replies: Sequence[ReplySpan], cut: Cut) -> int | None:
    """Counts the first records of a session that a copy gets. None stands for all."""
    kept = [reply for reply in replies if not reply.open][: cut.replies]
    end = kept[-1].end if kept else 0
    if cut.onward:
        return next((reply.first for reply in replies if reply.first >= end), None)
    return end


def write_copy(copy: Path, records: Iterable[object]) -> None:
    lines = (json.dumps(record, separators=(",", ":")) + "\n" for record in records)
    replace_file(copy, "".join(lines).encode())


class ConversationCutter(Protocol):
    """Cuts one agent's conversations.

    Each method runs in a thread, and may raise `StepwatchError` or `OSError`.
    """

    def replies(self, session: Path) -> list[tuple[str, ...]]:
        """Gives the main agent's replies that made calls and have all results, oldest first.

        Each is the ids of its calls, as the agent's reader gives them.
        """

    def copy(self, session: Path, cut: Cut, argv: Sequence[str], folder: Path) -> Path:
        """Writes a new session, in which calls keep their ids. It never changes the original.

        `argv` is the user's command, and `folder` is for the run's own files. The agent may
        still be there, held.
        """

    def resume(self, argv: Sequence[str], session: Path, prompt: str | None) -> list[str]:
        """Gives the user's command, changed to go on from a copy. It does no I/O.

        Their flags stay, but not their prompt or their own choice of a session. The agent sends
        `prompt` at once; with none, which only an interactive one gets, it waits for the user.
        """
