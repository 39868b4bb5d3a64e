"""Cuts a rollout: the copy is its first records, inherited ones included, under a new id."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path

from stepwatch.agents.codex.command_line import CodexCommand
from stepwatch.agents.codex.sessions import new_rollout, thread_of
from stepwatch.agents.conversation import Cut, ReplySpan, write_copy
from stepwatch.errors import StepwatchError
from stepwatch.formats.codex.files import MAX_FORKS, find_rollout, is_past_fork
from stepwatch.formats.codex.thread import CALLS, HOSTED, OUTPUTS, SharedState, Thread
from stepwatch.formats.json_lines import JsonLines
from stepwatch.formats.untyped import Fields, fields, string
from stepwatch.model import events as ev

_THINKING = ("reasoning", "Reasoning", "agent_reasoning")
_TURN_MARKS = ("task_started", "task_complete", "turn_aborted")
_OF_A_FORK = ("history_base", "forked_from_id", "forked_from_ordinal_exclusive")


def _records(session: Path, forks: int = MAX_FORKS) -> Iterator[Fields]:
    """A fork only points at the part of its parent's file that it goes on from."""
    session.stat()  # To be followed, a file need not exist.
    for number, record in enumerate(filter(None, JsonLines(session).records(True))):
        if not number and (base := fields(record, "payload", "history_base")):
            earlier = find_rollout(string(base.get("thread_id")), session)
            if earlier is None or not forks:
                raise StepwatchError("the session that it was forked from was not found")
            for place, inherited in enumerate(_records(earlier, forks - 1)):
                if is_past_fork(inherited, place, base):
                    break
                yield inherited
        yield record


def _replies(session: Path) -> list[ReplySpan]:
    """Also those that lack a result. The model's thoughts and words before a call belong to it.

    A script that has only been started has no calls yet: they count for the reply that awaits it.
    """
    events: list[ev.Event] = []
    thread = Thread(SharedState(events.append, lambda thread, call: None, ""))
    replies: list[ReplySpan] = []
    begun: int | None = None
    reply: ReplySpan | None = None
    for number, record in enumerate(_records(session)):
        thread.read(record)
        item = fields(record.get("payload"))
        kind, id = item.get("type"), string(item.get("call_id"))
        is_item = record.get("type") == "response_item"
        if is_item and kind in CALLS:
            if reply is None:
                replies.append(reply := ReplySpan(number if begun is None else begun))
            reply.open |= set() if kind in HOSTED else {id}
        elif is_item and kind in OUTPUTS and reply:
            reply.open.discard(id)
        elif kind in _TURN_MARKS:
            reply = begun = None
        elif _is_the_models(item):
            begun = number if begun is None else begun
        elif is_item:
            begun = None
        if reply and not reply.open:
            reply.end = number + 1
            reply.calls = [one.call.id for one in events if isinstance(one, ev.CallStarted)]
            events.clear()
            reply = begun = None
    return replies


def _is_the_models(item: Fields) -> bool:
    kind = fields(item.get("item")).get("type", item.get("type"))
    is_said = kind == "AgentMessage" or (kind == "agent_message" and "author" not in item)
    return is_said or kind in _THINKING or item.get("role") == "assistant"


def _renamed(record: Fields, thread: str) -> Fields:
    payload = fields(record.get("payload"))
    owners = {key: thread for key in ("thread_id", "session_id") if string(payload.get(key))}
    return record | {"payload": payload | owners} if payload else record


class CodexConversation:
    def __init__(self, flags_start: Callable[[Sequence[str]], int]) -> None:
        self._flags_start = flags_start

    def replies(self, session: Path) -> list[tuple[str, ...]]:
        return [tuple(reply.calls) for reply in _replies(session) if reply.calls]

    def copy(self, session: Path, cut: Cut, argv: Sequence[str], folder: Path) -> Path:
        replies = _replies(session)
        kept = [reply for reply in replies if reply.calls][: cut.replies]
        last = kept[-1].end if kept else 1
        later = (reply.first for reply in replies if reply.first >= last)
        records = list(islice(_records(session), next(later, None) if cut.onward else last))
        while records and fields(records[-1], "payload").get("type") in _THINKING:
            records.pop()  # The API refuses a thought with nothing after it.
        header = next(JsonLines(session).records(True), {})
        if header.get("type") != "session_meta":
            raise StepwatchError("its session does not begin as a rollout of this Codex does")
        copy = new_rollout(session)
        meta = {k: v for k, v in fields(header.get("payload")).items() if k not in _OF_A_FORK}
        # At a second header Codex would forget all that came before.
        rest = (record for record in records if record.get("type") != "session_meta")
        thread = thread_of(copy)
        records = [
            _renamed(one, thread) for one in (header | {"payload": meta | {"id": thread}}, *rest)
        ]
        if "ordinal" in header:
            records = [record | {"ordinal": number} for number, record in enumerate(records)]
        copy.parent.mkdir(parents=True, exist_ok=True)
        write_copy(copy, records)
        return copy

    def resume(self, argv: Sequence[str], session: Path, prompt: str | None) -> list[str]:
        start = self._flags_start(argv)
        line = CodexCommand.parse(argv[start:])
        return [*argv[:start], *line.resuming(thread_of(session), prompt)]
