"""One agent's calls, going round with the same results on the same files."""

from collections import deque

from msgspec import Struct

from stepwatch.model.calls import Action, Call, Outcome
from stepwatch.model.findings import Finding, Level
from stepwatch.model.pulse import Ended
from stepwatch.model.text import one_line
from stepwatch.shell import check_kind
from stepwatch.shell.actions import action_of
from stepwatch.shell.repeats import call_gist, same_result
from stepwatch.shell.waiting import advances, fetches_output, is_pending, polls, sleeps

LOOP = "loop"
WARN_ROUNDS = 3

_LONGEST = 10
"""Replies in a cycle. To read, edit and test, and then to take the edit back, is six."""


class _Made(Struct, gc=False):
    """A call and what came of it. Its texts are compared only once all else is the same."""

    call: Call
    outcome: Outcome
    output: str
    changed: bool
    fetches: bool
    """Its arguments are the id of a process, which is another in each round."""

    def asks_as(self, other: "_Made") -> bool:
        one, two = self.call, other.call
        return self.fetches or one.input == two.input or call_gist(one) == call_gist(two)

    def repeats(self, other: "_Made") -> bool:
        # Codex's outcomes are known in time or not, as its hooks and its session race.
        is_like = len({self.outcome, other.outcome} - {Outcome.UNKNOWN}) < 2 and self.asks_as(other)
        return is_like and same_result(self.output, other.output)


_Key = tuple[str, str]
_Reply = dict[_Key, _Made]
"""The calls that the model asked for at once."""


class Loops:
    def __init__(self) -> None:
        self.rounds = 1
        """Of the cycle that the last call has gone on with, if that is no waiting."""
        self._replies: deque[_Reply] = deque(maxlen=_LONGEST + 1)
        self._trees: deque[object] = deque(maxlen=_LONGEST + 1)
        self._keys: set[_Key] = set()
        self._batch = ""
        self._streaks: dict[int, int] = {}
        """By a cycle's length: how many replies in a row were like the one so far before."""
        self._before: dict[int, int] = {}
        """The same without the last reply, which may get more calls."""
        self._said: set[object] = set()

    def take(self, ended: Ended, tree: object, changed: bool, hold_at: int) -> Finding | None:
        step, replies, trees = ended.step, self._replies, self._trees
        call = step.call
        fetches = not call.paths and call.action == Action.READ and fetches_output(call)
        made = _Made(call, ended.outcome, ended.output, changed, fetches)
        key = call.tool, "" if fetches else call.command or call.summary
        if step.batch and step.batch == self._batch:
            reply, trees[0] = replies[0], tree
            if not reply.setdefault(key, made).asks_as(made):
                key = call.tool, call.input
                reply.setdefault(key, made)
        else:
            self._batch, self._before, reply = step.batch, self._streaks, {key: made}
            replies.appendleft(reply)
            trees.appendleft(tree)
        self.rounds = 1
        self._streaks = {}
        if key not in self._keys:
            self._keys.add(key)
            return None
        for length, earlier in enumerate(replies):
            if key in earlier and length and trees[length] == tree and _same(reply, earlier):
                self._streaks[length] = self._before.get(length, 0) + 1
        return self._judge(step.n, hold_at) if self._streaks else None

    def _judge(self, n: int, hold_at: int) -> Finding | None:
        length = max(self._streaks, key=lambda length: self._streaks[length] // length)
        rounds = self._streaks[length] // length + 1
        if rounds == 1:
            return None
        cycle = [made for back in reversed(range(length)) for made in self._replies[back].values()]
        if _is_patient(cycle):
            return None
        self.rounds = rounds
        if rounds < min(WARN_ROUNDS, hold_at):
            return None
        level = Level.HOLD if rounds >= hold_at else Level.WARN
        places = ((key, self._trees[back]) for back in range(length) for key in self._replies[back])
        if (episode := (level, frozenset(places))) in self._said:
            return None
        self._said.add(episode)
        return Finding(LOOP, level, n, _words(cycle, rounds))


def _same(one: _Reply, other: _Reply) -> bool:
    return one.keys() == other.keys() and all(made.repeats(other[key]) for key, made in one.items())


def _is_patient(cycle: list[_Made]) -> bool:
    """Whether it waits for something, or gets on in a way that the results cannot show."""
    ran = [made for made in cycle if made.outcome != Outcome.DENIED]
    if any(advances(made.call) or "[image]" in made.output for made in ran):
        return True
    if any(made.changed for made in ran):
        return False
    if any(sleeps(made.call) for made in ran):
        return True
    others = [made.call for made in ran if not _asks(made)]
    return len(others) < len(ran) and Action.COMMAND not in map(action_of, others)


def _asks(made: _Made) -> bool:
    if made.fetches:
        return made.outcome != Outcome.FAILED  # Else the process is not there.
    command = made.call.command
    return polls(made.call) or (is_pending(made.output) and not (command and check_kind(command)))


def _words(cycle: list[_Made], rounds: int) -> str:
    calls = list(dict.fromkeys(one_line(_name(made.call), 50) for made in cycle))
    named = ", ".join(calls[:3]) + (", …" if len(calls) > 3 else "")
    if len(cycle) > 1:
        return f"made the same {len(cycle)} calls {rounds} times with the same results: {named}"
    if cycle[0].outcome == Outcome.DENIED:
        return f"made the same denied call {rounds} times: {named}"
    return f"made the same call {rounds} times with the same result: {named}"


def _name(call: Call) -> str:
    is_plain = call.command or call.summary.startswith(call.tool)
    return call.summary if is_plain else f"{call.tool} {call.summary}"
