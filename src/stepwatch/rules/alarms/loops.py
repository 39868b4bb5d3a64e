"""Notices an agent whose calls go round with the same results on the same files."""

from collections import deque

from msgspec import Struct

from stepwatch.model.alarm_input import StepEnded
from stepwatch.model.calls import Action, Call, Outcome
from stepwatch.model.findings import Finding, Level
from stepwatch.model.text import one_line
from stepwatch.shell import check_kind
from stepwatch.shell.actions import action_of
from stepwatch.shell.repeats import call_gist, same_result
from stepwatch.shell.waiting import advances, fetches_output, is_pending, polls, sleeps

LOOP = "loop"
WARN_ROUNDS = 3

_MAX_CYCLE_LENGTH = 10
"""Replies in a cycle. To read, edit and test, and then to take the edit back, is six."""

_CallKey = tuple[str, str]
"""A tool, and what it is called on."""


class _EndedCall(Struct, gc=False):
    """A call and what came of it."""

    call: Call
    outcome: Outcome
    output: str
    changed_files: bool
    fetches_output: bool
    """Its arguments are the id of a process, which is another in each round."""

    @property
    def key(self) -> _CallKey:
        if self.fetches_output:
            return self.call.tool, ""
        return self.call.tool, self.call.command or self.call.summary

    def has_arguments_of(self, other: "_EndedCall") -> bool:
        if self.fetches_output or self.call.input == other.call.input:
            return True
        return call_gist(self.call) == call_gist(other.call)

    def repeats(self, other: "_EndedCall") -> bool:
        """Whether it has the arguments and the result of another."""
        # Where hooks and the session race, an outcome is known in one round and not in the next.
        if len({self.outcome, other.outcome} - {Outcome.UNKNOWN}) > 1:
            return False
        return self.has_arguments_of(other) and same_result(self.output, other.output)


class _Reply(Struct, gc=False):
    """The calls that the model asked for at once, and the tree that they left."""

    calls: dict[_CallKey, _EndedCall]
    tree: object

    def repeats(self, other: "_Reply") -> bool:
        if self.tree != other.tree or self.calls.keys() != other.calls.keys():
            return False
        return all(call.repeats(other.calls[key]) for key, call in self.calls.items())


class LoopDetector:
    """Follows one agent's calls, and compares each reply with the few before it."""

    def __init__(self) -> None:
        self.is_looping = False
        """The last call has gone on with a cycle, and not with one that waits for something."""
        self._replies: deque[_Reply] = deque(maxlen=_MAX_CYCLE_LENGTH + 1)
        """The newest first."""
        self._batch = ""
        self._streaks: dict[int, int] = {}
        """By a cycle's length: how many replies in a row were like the one that far before."""
        self._earlier_streaks: dict[int, int] = {}
        """The same without the last reply, which may get more calls."""
        self._reported: set[object] = set()

    def take(self, ended: StepEnded, tree: object, changed: bool, hold_at: int) -> Finding | None:
        """Takes in a step that left this tree. `hold_at` rounds of a cycle are a hold."""
        call = ended.step.call
        fetches = not call.paths and call.action == Action.READ and fetches_output(call)
        ended_call = _EndedCall(call, ended.outcome, ended.output, changed, fetches)
        reply = self._add(ended_call, ended.step.batch, tree)
        self.is_looping = False
        key = ended_call.key
        self._streaks = {
            length: self._earlier_streaks.get(length, 0) + 1
            for length, earlier in enumerate(self._replies)
            if length and key in earlier.calls and reply.repeats(earlier)
        }
        if not self._streaks:
            return None
        return self._judge(ended.step.n, hold_at)

    def _add(self, call: _EndedCall, batch: str, tree: object) -> _Reply:
        """Adds a call to the last reply if it is of the same batch, or else to a new one."""
        if not batch or batch != self._batch:
            self._batch, self._earlier_streaks = batch, self._streaks
            self._replies.appendleft(_Reply({call.key: call}, tree))
            return self._replies[0]
        reply = self._replies[0]
        reply.tree = tree
        first = reply.calls.setdefault(call.key, call)
        if not first.has_arguments_of(call):
            reply.calls.setdefault((call.call.tool, call.call.input), call)
        return reply

    def _judge(self, n: int, hold_at: int) -> Finding | None:
        """Judges the cycle with the most rounds. Each is reported once at each level."""
        length = max(self._streaks, key=lambda length: self._streaks[length] // length)
        rounds = self._streaks[length] // length + 1
        if rounds == 1:
            return None
        replies = [self._replies[back] for back in reversed(range(length))]
        cycle = [call for reply in replies for call in reply.calls.values()]
        if _is_meant_to_repeat(cycle):
            return None
        self.is_looping = True
        if rounds < min(WARN_ROUNDS, hold_at):
            return None
        level = Level.HOLD if rounds >= hold_at else Level.WARN
        episode = level, frozenset((key, reply.tree) for reply in replies for key in reply.calls)
        if episode in self._reported:
            return None
        self._reported.add(episode)
        return Finding(LOOP, level, n, _describe(cycle, rounds))


def _is_meant_to_repeat(cycle: list[_EndedCall]) -> bool:
    """Whether a cycle waits for something, or gets on in a way that the results cannot show."""
    ran = [each for each in cycle if each.outcome != Outcome.DENIED]
    if any(advances(each.call) or "[image]" in each.output for each in ran):
        return True
    if any(each.changed_files for each in ran):
        return False
    if any(sleeps(each.call) for each in ran):
        return True
    others = [each.call for each in ran if not _asks_for_news(each)]
    return len(others) < len(ran) and Action.COMMAND not in map(action_of, others)


def _asks_for_news(ended: _EndedCall) -> bool:
    """Whether a call asks after something that changes by itself."""
    if ended.fetches_output:
        return ended.outcome != Outcome.FAILED  # Else the process is not there.
    if polls(ended.call):
        return True
    return is_pending(ended.output) and not check_kind(ended.call.command or "")


def _describe(cycle: list[_EndedCall], rounds: int) -> str:
    names = list(dict.fromkeys(one_line(_call_name(each.call), 50) for each in cycle))
    named = ", ".join(names[:3])
    if len(names) > 3:
        named += ", …"
    if len(cycle) > 1:
        return f"made the same {len(cycle)} calls {rounds} times with the same results: {named}"
    if cycle[0].outcome == Outcome.DENIED:
        return f"made the same denied call {rounds} times: {named}"
    return f"made the same call {rounds} times with the same result: {named}"


def _call_name(call: Call) -> str:
    if call.command or call.summary.startswith(call.tool):
        return call.summary
    return f"{call.tool} {call.summary}"
