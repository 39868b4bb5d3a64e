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
_FORK_KEYS = ("history_base", "forked_from_id", "forked_from_ordinal_exclusive")


def _records(session: Path, forks: int = MAX_FORKS) -> Iterator[Fields]:
    """Yields a rollout's records, after those that it inherits if it is a fork."""
    session.stat()  # This raises for a missing file, which `JsonLines` would read as empty.
    for number, record in enumerate(filter(None, JsonLines(session).records(True))):
        base = fields(record, "payload", "history_base")
        if number == 0 and base:
            earlier = find_rollout(string(base.get("thread_id")), session)
            if earlier is None or not forks:
                raise StepwatchError("the session that it was forked from was not found")
            for place, inherited in enumerate(_records(earlier, forks - 1)):
                if is_past_fork(inherited, place, base):
                    break
                yield inherited
        yield record


def _replies(session: Path) -> list[ReplySpan]:
    """Finds the replies that made calls, also those that lack a result.

    The model's thoughts and words before a call belong to its reply.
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
                reply = ReplySpan(number if begun is None else begun)
                replies.append(reply)
            if kind not in HOSTED:
                reply.open.add(id)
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
    """Whether a record holds the model's words or thoughts."""
    kind = fields(item.get("item")).get("type", item.get("type"))
    if kind == "agent_message" and "author" not in item:
        return True
    return kind in ("AgentMessage", *_THINKING) or item.get("role") == "assistant"


def _in_thread(record: Fields, thread: str) -> Fields:
    """Gives a record that names this thread wherever it named its own."""
    payload = fields(record.get("payload"))
    if not payload:
        return record
    owners = {key: thread for key in ("thread_id", "session_id") if string(payload.get(key))}
    return record | {"payload": payload | owners}


def _kept_records(session: Path, cut: Cut) -> list[Fields]:
    """Gives the records before a cut, with no header."""
    replies = _replies(session)
    kept = [reply for reply in replies if reply.calls][: cut.replies]
    last = kept[-1].end if kept else 1
    end: int | None = last
    if cut.onward:
        end = next((reply.first for reply in replies if reply.first >= last), None)
    records = list(islice(_records(session), end))
    while records and fields(records[-1], "payload").get("type") in _THINKING:
        records.pop()  # The API refuses a thought with nothing after it.
    # At a second header Codex would forget all that came before.
    return [record for record in records if record.get("type") != "session_meta"]


class CodexConversation:
    def __init__(self, flags_start: Callable[[Sequence[str]], int]) -> None:
        self._flags_start = flags_start

    def replies(self, session: Path) -> list[tuple[str, ...]]:
        return [tuple(reply.calls) for reply in _replies(session) if reply.calls]

    def copy(self, session: Path, cut: Cut, argv: Sequence[str], folder: Path) -> Path:
        kept = _kept_records(session, cut)
        header = next(JsonLines(session).records(True), {})
        if header.get("type") != "session_meta":
            raise StepwatchError("its session does not begin as a rollout of this Codex does")
        copy = new_rollout(session)
        thread = thread_of(copy)
        meta = {
            key: value for key, value in fields(header, "payload").items() if key not in _FORK_KEYS
        }
        new_header = header | {"payload": meta | {"id": thread}}
        records = [_in_thread(record, thread) for record in (new_header, *kept)]
        if "ordinal" in header:
            records = [record | {"ordinal": number} for number, record in enumerate(records)]
        copy.parent.mkdir(parents=True, exist_ok=True)
        write_copy(copy, records)
        return copy

    def resume(self, argv: Sequence[str], session: Path, prompt: str | None) -> list[str]:
        start = self._flags_start(argv)
        line = CodexCommand.parse(argv[start:])
        return [*argv[:start], *line.resuming(thread_of(session), prompt)]
