"""Cuts a Claude Code session: the copy is the first lines of it, under a new id."""

import json
import shutil
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

from stepwatch.agents.claude import flags
from stepwatch.agents.conversation import Cut, ReplySpan, records_kept, write_copy
from stepwatch.agents.flags import prompt_words, without
from stepwatch.errors import StepwatchError
from stepwatch.formats.untyped import Fields, fields, objects, string

_SESSION_FLAGS = frozenset({
    "-c", "--continue", "-r", "--resume", "--session-id", "--fork-session", "--from-pr",
    "--resume-session-at", "--teleport",
})  # fmt: skip
_NOT_COPIED = ("queue-operation", "last-prompt", "summary", "call-started")
"""They are written out of order, and would bring back a prompt or a call from past the cut."""


def _records(session: Path) -> Iterator[Fields]:
    with session.open("rb") as lines:
        for line in lines:
            try:
                yield fields(json.loads(line))
            except (ValueError, RecursionError):
                yield {}


def _replies(session: Path) -> list[ReplySpan]:
    """Finds the replies that made calls.

    One reply spans several lines, and the results of its first calls may stand among them.
    """
    replies: dict[str, ReplySpan] = {}
    by_call: dict[str, ReplySpan] = {}
    for number, record in enumerate(_records(session)):
        message = fields(record, "message")
        if record.get("isSidechain") or not message:
            continue
        reply = None
        if record.get("type") == "assistant":
            reply = replies.setdefault(string(message.get("id"), str(number)), ReplySpan(number))
        for block in objects(message.get("content")):
            if reply and block.get("type") == "tool_use":
                id = string(block.get("id"))
                if by_call.setdefault(id, reply) is reply:
                    reply.calls.append(id)
                    reply.open.add(id)
                continue
            id = string(block.get("tool_use_id"))
            owner = by_call.get(id)
            if owner and id in owner.open:
                owner.end = number + 1
                owner.open.remove(id)
    return [reply for reply in replies.values() if reply.calls]


class ClaudeConversation:
    def __init__(self, flags_start: Callable[[Sequence[str]], int]) -> None:
        self._flags_start = flags_start

    def replies(self, session: Path) -> list[tuple[str, ...]]:
        return [tuple(reply.calls) for reply in _replies(session) if not reply.open]

    def copy(self, session: Path, cut: Cut, argv: Sequence[str], folder: Path) -> Path:
        end = records_kept(_replies(session), cut)
        copy = session.with_name(f"{uuid.uuid4()}.jsonl")
        records = (
            {**record, "sessionId": copy.stem} if "sessionId" in record else record
            for record in islice(_records(session), end)
            if record and record.get("type") not in _NOT_COPIED
        )
        write_copy(copy, records)
        with suppress(OSError):  # Its subagents, which a later call may go on with.
            shutil.copytree(session.with_suffix(""), copy.with_suffix(""))
        return copy

    def resume(self, argv: Sequence[str], session: Path, prompt: str | None) -> list[str]:
        start = self._flags_start(argv)
        arguments = flags.arguments(argv[start:])
        if any(one.flag == "--input-format" and one.value != "text" for one in arguments):
            raise StepwatchError("its prompts come from another program (--input-format)")
        kept = without(arguments, _SESSION_FLAGS)
        return [*argv[:start], *kept, "--resume", session.stem, *prompt_words(prompt)]
