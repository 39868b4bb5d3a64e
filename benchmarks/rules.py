"""What the rules cost for one more step, late in a run and early in it.

Both runs get the same steps, in turns. The time is the processor time of the fold and of each
rule that the supervisor and the screen ask at a step.
"""

import gc
import random
import time
from collections.abc import Iterator
from itertools import count, islice
from pathlib import Path

from benchmarks.results import Result, shuffled
from benchmarks.session_text import Texts
from stepwatch.formats.claude.tools import describe_call
from stepwatch.model import events as ev
from stepwatch.model.calls import Outcome
from stepwatch.model.checkpoints import Author, Checkpoint
from stepwatch.model.contract import Check, Contract
from stepwatch.model.run import Run
from stepwatch.model.states import Mode
from stepwatch.rules import limits
from stepwatch.rules.alarms import alarms, entropy, meltdown_onset, stall
from stepwatch.rules.findings import findings_at
from stepwatch.rules.gates.danger import dangers
from stepwatch.rules.gates.usual_places import places_of

EARLY, LATE = 100, 10_000
_STEPS, _ROUNDS = 50, 40
_RED = "FAILED tests/test_cart.py::test_total - assert {} == 2\n1 failed, 6 passed in 0.12s"
_Step = list[ev.Event]


def run(folder: Path) -> list[Result]:
    """Its folder stays empty: the runs are only in memory."""
    steps = _steps()
    late, costs = _after(LATE, steps), {EARLY: list[float](), LATE: list[float]()}
    for _ in range(_ROUNDS):
        runs, more = {EARLY: _after(EARLY, steps), LATE: late}, [*islice(steps, _STEPS)]
        spent = dict.fromkeys(runs, 0.0)
        gc.collect()
        for step in more:
            for side in shuffled(runs):  # The first one pays for parsing the command.
                began = time.thread_time()
                _take(runs[side], step)
                spent[side] += time.thread_time() - began
        for side, seconds in spent.items():
            costs[side].append(seconds / _STEPS)
    early_cost, late_cost = (sorted(each)[_ROUNDS // 2] for each in costs.values())
    return [Result(f"the rules at step {LATE:,} / at step {EARLY}", late_cost, early_cost, 1.5)]


def _after(length: int, steps: Iterator[_Step]) -> Run:
    one = Run()
    one.apply(ev.RunStarted(1, Mode.RUN, "claude-code", "/app"))
    one.apply(ev.ContractSet(1, Contract((Check("tests", "pytest"),))))
    one.apply(ev.Checkpointed(1, Checkpoint("start", ""), Author.USER))
    for step in islice(steps, length):
        _take(one, step)
    return one


def _take(one: Run, step: _Step) -> None:
    for event in step:
        one.apply(event)
    n = len(one.steps)
    alarms(one)
    findings_at(one, n)
    dangers(one.steps[-1].call, places_of(one))
    for rule in (limits.spent, limits.unchecked, limits.failures_are_falling):
        rule(one)
    limits.past_steps(one, one.usage.last_hand_over)
    limits.past_tokens(one, one.usage.last_hand_over)
    limits.past_minutes(one, one.usage.last_hand_over, one.last_active_at)
    stall(one, one.last_active_at)
    entropy(one, n)
    meltdown_onset(one)


def _steps() -> Iterator[_Step]:
    """One long turn, which no prompt cuts short: reads, searches, edits, commands and red tests."""
    chance = random.Random(0)
    texts, tree = Texts(chance), Checkpoint("start", "")
    for n in count(1):
        id, path, (command, output) = str(n), texts.path(), texts.command(600)
        tool, arguments, output = chance.choice(
            [
                ("Read", {"file_path": path}, texts.code(2000)),
                ("Grep", {"pattern": texts.name()}, texts.code(600)),
                ("Edit", {"file_path": path, "new_string": texts.code(500)}, "Updated"),
                ("Bash", {"command": command}, output),
                ("Bash", {"command": "pytest"}, _RED.format(n)),
            ]
        )
        outcome = Outcome.FAILED if output.startswith("FAILED") else Outcome.OK
        step: _Step = [
            ev.CallStarted(n, describe_call(id, tool, arguments, "/app")),
            ev.CallEnded(n, id, outcome, output),
        ]
        if tool == "Edit":
            before, tree = tree, Checkpoint(id, "")
            step += [ev.Checkpointed(n, tree, Author.STEP, (path,))]
            yield [*step, ev.StepSaved(n, id, before, (path,))]
        else:
            yield [*step, ev.StepSaved(n, id)]
