"""Cuts a Gemini CLI session: the copy is the first records of it, under a new id.

A compaction or a rewind is a later record, so the first ones give the conversation as it then was.
"""

import re
import uuid
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path

from stepwatch.agents.conversation import Cut, ReplySpan, records_kept, write_copy
from stepwatch.agents.flags import without
from stepwatch.agents.gemini import flags
from stepwatch.errors import StepwatchError
from stepwatch.formats.gemini.chat import is_typed
from stepwatch.formats.gemini.files import SessionFile
from stepwatch.formats.gemini.parts import parts, plain_text
from stepwatch.formats.untyped import Fields, fields, objects, string
from stepwatch.model.text import clip

_COPY = re.compile(r"session-\d{4}-\d\d-\d\dT\d\d-\d\d-([0-9a-f-]{36})-[0-9a-f]{8}")
"""Gemini CLI asks only for the start and the end. The whole id between them is for `resume`."""
_MENTION = re.compile(r"(?<![\w\\])@(?=\S)")
"""It would have Gemini CLI read a file."""


def _records(session: Path) -> Iterator[Fields]:
    """Yields a session's records, with one message in each.

    Messages that stand in a list come as records of their own, after one that empties it.
    """
    for record in SessionFile(session).records(final=True):
        holder = fields(record.get("$set")) or record
        if "messages" in holder:
            emptied: Fields = holder | {"messages": []}
            yield emptied if holder is record else {"$set": emptied}
            yield from objects(holder["messages"])
        elif record:
            yield record


def _in_content(message: Fields, kind: str) -> list[Fields]:
    """Gives the parts of one kind in a message's content."""
    return [fields(part[kind]) for part in parts(message.get("content")) if kind in part]


def _logged_calls(record: Fields, key: str) -> Iterator[tuple[str, bool]]:
    """Yields the id of each call in a message of the model's, and whether it has a result."""
    asked = [call for call in _in_content(record, "functionCall") if call.get("id")]
    for n, call in enumerate(objects(record.get("toolCalls")) or asked):
        yield string(call.get("id"), f"{key}#{n}"), bool(call.get("result"))


def _replies(session: Path) -> list[ReplySpan]:
    """Finds the replies that made calls.

    After a compaction, calls come again in messages with new ids. The first one counts.
    """
    replies: dict[str, ReplySpan] = {}
    by_call: dict[str, ReplySpan] = {}
    ended: ReplySpan | None = None
    for number, record in enumerate(_records(session)):
        key = string(record.get("id"))
        if not key:
            continue
        answered = [string(part.get("id")) for part in _in_content(record, "functionResponse")]
        if ended and answered and set(answered) <= set(ended.calls):
            ended.end = number + 1  # The results as the model got them.
        ended = None
        if record.get("type") == "gemini":
            reply = replies.setdefault(key, ReplySpan(number))
            for id, has_result in _logged_calls(record, key):
                if id not in by_call:
                    by_call[id] = reply
                    reply.calls.append(id)
                    reply.open.add(id)
                if has_result:
                    answered.append(id)
        for id in answered:
            owner = by_call.get(id)
            if owner and id in owner.open:
                owner.open.remove(id)
                owner.end, ended = number + 1, owner
    return [reply for reply in replies.values() if reply.calls]


def _is_content(record: Fields) -> bool:
    """Whether a record is a typed prompt or a reply, without which a session counts as empty."""
    if record.get("type") == "user":
        return is_typed(plain_text(record.get("content")).strip())
    return record.get("type") == "gemini" and bool(record.get("content") or record.get("toolCalls"))


class GeminiConversation:
    def __init__(self, flags_start: Callable[[Sequence[str]], int]) -> None:
        self._flags_start = flags_start

    def replies(self, session: Path) -> list[tuple[str, ...]]:
        return [tuple(map(clip, reply.calls)) for reply in _replies(session) if not reply.open]

    def copy(self, session: Path, cut: Cut, argv: Sequence[str], folder: Path) -> Path:
        end = records_kept(_replies(session), cut)
        id, now = str(uuid.uuid4()), datetime.now(UTC)
        records = list(islice(_records(session), end))
        if any(map(_is_content, records)):
            copy = session.with_name(f"session-{now:%Y-%m-%dT%H-%M}-{id}-{id[:8]}.jsonl")
        else:  # Gemini CLI resumes no empty session, so it will begin one of its own.
            copy = folder / f"empty-{id}.jsonl"
        for record in records:
            holder = fields(record.get("$set")) or record
            if "sessionId" in holder:
                holder["sessionId"] = id
        updated = {"$set": {"lastUpdated": f"{now:%Y-%m-%dT%H:%M:%S.%f}"[:-3] + "Z"}}
        write_copy(copy, [*records, updated])
        return copy

    def resume(self, argv: Sequence[str], session: Path, prompt: str | None) -> list[str]:
        start = self._flags_start(argv)
        words = argv[start:]
        if flags.has(words, flags.WORKTREE):
            raise StepwatchError("its session belongs to another worktree (--worktree)")
        kept = without(flags.arguments(words), flags.SESSION | flags.PROMPT | flags.FIRST_PROMPT)
        named = _COPY.fullmatch(session.stem)
        if named:
            kept += ["--resume", named[1]]
        if prompt is None:
            return [*argv[:start], *kept]
        prompt = _MENTION.sub(r"\\@", prompt)
        if prompt.startswith(("-", "/")):  # It would be taken for a flag or a command.
            prompt = f"Note: {prompt}"
        # With neither flag, Gemini CLI chooses as it did before: by whether it has a terminal.
        if flags.has(words, flags.PROMPT):
            return [*argv[:start], *kept, "--prompt", prompt]
        if flags.has(words, flags.FIRST_PROMPT):
            return [*argv[:start], *kept, "--prompt-interactive", prompt]
        return [*argv[:start], prompt, *kept]
