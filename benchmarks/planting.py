"""Puts a loop or some thrashing into the events of a real run."""

import random
import re
from typing import NamedTuple
from uuid import UUID

from stepwatch.formats.calls import make_call
from stepwatch.model import events as ev
from stepwatch.model.calls import Action, Outcome
from stepwatch.model.run import Run

LENGTHS = (1, 2, 3, 4, 5)

_ROUNDS = 6
"""Five with no progress, after a first that may write something new."""
_NO_LOOP = re.compile(r"sleep|>>|\.(?:log|out)\b|\bcurl\b|\bps\b|COMPLETE_TASK")
"""Waiting, polling and appending, which may be repeated."""
_RED = "FAILED tests/test_planted.py::test_it - assert 1 == 2\n1 failed, 6 passed in {:.2f}s"
_Exchange = tuple[str, Outcome, str]


class Planted(NamedTuple):
    events: list[ev.Event]
    steps: range


def plant_loop(log: list[ev.Event], length: int, chance: random.Random) -> Planted | None:
    """Some of the run's own calls, over and over, with new times and ids in their outputs."""
    own = {
        command: (command, step.outcome, step.output)
        for step in Run.of(log).steps
        if (command := step.call.command) and not _NO_LOOP.search(command)
        if step.outcome in (Outcome.OK, Outcome.FAILED)
    }
    if len(own) < length:
        return None
    cycle = chance.sample([*own.values()], length) * _ROUNDS
    return _insert(log, [(c, o, f"{text}\n{_noise(chance)}") for c, o, text in cycle], chance)


def plant_returns(log: list[ev.Event], chance: random.Random) -> Planted:
    """A file goes back and forth between two states, with a look at something else each time."""
    exchanges: list[_Exchange] = []
    for n in range(10):
        exchanges += [_write(n % 2), (f"grep -rn name{n} .", Outcome.OK, f"a.py:{n}: name{n}")]
    return _insert(log, exchanges, chance)


def plant_same_failure(log: list[ev.Event], chance: random.Random) -> Planted:
    exchanges: list[_Exchange] = []
    for n in range(8):
        exchanges += [_write(n), ("pytest -q", Outcome.FAILED, _RED.format(chance.random()))]
    return _insert(log, exchanges, chance)


def _write(version: int) -> _Exchange:
    return f"cat > planted.py <<'EOF'\nlimit = {version}\nEOF", Outcome.OK, ""


def _noise(chance: random.Random) -> str:
    number, id = chance.randrange(10, 60), UUID(int=chance.getrandbits(128))
    return (
        f"2026-03-01T10:{number}:{chance.randrange(10, 60)}Z request {id} (pid {number}1) "
        f"<Job at 0x7f{chance.getrandbits(40):010x}> took {chance.random() * 20:.2f}s"
    )


def _insert(log: list[ev.Event], exchanges: list[_Exchange], chance: random.Random) -> Planted:
    place = 1 + chance.choice([n for n, event in enumerate(log) if isinstance(event, ev.CallEnded)])
    at, new = log[place - 1].at, list[ev.Event]()
    for n, (command, outcome, output) in enumerate(exchanges):
        id, arguments = f"planted {n}", {"command": command}
        call = make_call(id, "bash", Action.COMMAND, arguments, "", command=command)
        new += [ev.CallStarted(at, call), ev.CallEnded(at, id, outcome, output)]
    first = 1 + sum(isinstance(event, ev.CallStarted) for event in log[:place])
    return Planted([*log[:place], *new, *log[place:]], range(first, first + len(exchanges)))
