"""How often each rule fires on real runs, and whether loops that are planted in them are held.

    python -m benchmarks.alarms [CORPUS]

CORPUS has `outcomes/labels.json` and `sessions/manifest.json`. By default it is `../shared/corpus`.
"""

import json
import random
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from benchmarks.planting import LENGTHS, Planted, plant_loop, plant_returns, plant_same_failure
from benchmarks.results import Result, Skipped, table
from stepwatch.formats.registry import find_session
from stepwatch.model import events as ev
from stepwatch.model.calls import Action, Outcome
from stepwatch.model.findings import BUDGET, Finding, Level
from stepwatch.model.rows import RemarkKind, Step
from stepwatch.model.run import Run
from stepwatch.rules.alarms import alarms, meltdown_onset
from stepwatch.rules.findings import findings
from stepwatch.shell.actions import action_of

CORPUS = Path(__file__).parents[2] / "shared" / "corpus"
_SUPERVISED = ("claude-code", "codex")


def run(folder: Path, corpus: Path = CORPUS) -> list[Result]:
    """Its folder stays empty. What does not fit the table of results is printed."""
    if not (corpus / "outcomes/labels.json").is_file():
        raise Skipped(f"there is no corpus at {corpus}")
    labels = json.loads((corpus / "outcomes/labels.json").read_text())
    logs = [[*find_session(corpus / "outcomes" / each["path"]).events()] for each in labels]
    runs = [(each["resolved"], Run.of(log)) for each, log in zip(labels, logs, strict=True)]
    solved, failed = ([one for good, one in runs if good == wanted] for wanted in (True, False))
    print(*_rates(solved, failed), sep="\n", end="\n\n")
    held = sum(any(map(_holds, alarms(one))) for one in solved)
    return [
        Result("solved runs with a loop or thrash hold", held, len(solved), 0, "runs"),
        *_planted(logs),
        _interruptions(corpus / "sessions"),
    ]


def _holds(finding: Finding) -> bool:
    return finding.level == Level.HOLD


def _rates(solved: list[Run], failed: list[Run]) -> Iterator[str]:
    """In how many runs each rule fires."""
    sides = [Counter[tuple[str, str]]() for _ in range(2)]
    for side, runs in zip(sides, (solved, failed), strict=True):
        for one in runs:
            side.update({(finding.kind, finding.level) for finding in findings(one)})
            side["meltdown onset", "gauge"] += meltdown_onset(one) is not None
    always = {(kind, level) for kind in ("loop", "thrash") for level in (Level.WARN, Level.HOLD)}
    heads = f"of {len(solved)} solved", f"of {len(failed)} failed"
    yield f"{'rule':22} {'level':5} {heads[0]:>13} {heads[1]:>13}"
    for key in sorted({*always, *sides[0], *sides[1]}):
        yield f"{key[0]:22} {key[1]:5} {sides[0][key]:13} {sides[1][key]:13}"


def _planted(logs: list[list[ev.Event]]) -> list[Result]:
    chance = random.Random(0)
    loops = [plant_loop(log, length, chance) for log in logs for length in LENGTHS]
    thrash = [plant(log, chance) for log in logs for plant in (plant_returns, plant_same_failure)]
    return [_missed("loop", [*filter(None, loops)]), _missed("thrash", thrash)]


def _missed(kind: str, planted: list[Planted]) -> Result:
    missed = 0
    for events, steps in planted:
        holds = filter(_holds, alarms(Run.of(events)))
        missed += not any(hold.kind == kind and hold.step in steps for hold in holds)
    return Result(f"planted cases of {kind} that are not held", missed, len(planted), 0, "runs")


def _budget_at_worst(one: Run) -> Iterator[Finding]:
    """A session has no verdicts. These are the holds if none had been good."""
    most, changes = one.contract.limits.unverified, 0
    for row in one.rows:
        if not isinstance(row, Step):
            changes = 0 if row.kind == RemarkKind.PROMPT else changes
        elif row.files or (action_of(row.call) == Action.WRITE and row.outcome == Outcome.OK):
            changes += 1
            if changes == most:
                yield Finding(BUDGET, Level.HOLD, row.n, f"{most} changes, if none was verified")
                changes = 0


def _interruptions(sessions: Path) -> Result:
    holds = steps = count = 0
    for entry in json.loads((sessions / "manifest.json").read_text()):
        if entry["format"] in _SUPERVISED:
            one = Run.of(find_session(sessions / entry["path"]).events())
            steps, count = steps + len(one.steps), count + 1
            for hold in [*filter(_holds, findings(one)), *_budget_at_worst(one)]:
                holds += 1
                told = hold.message_with_step
                print(f"{entry['path']}, of {len(one.steps)} steps: {hold.kind} at {told}")
    print(f"{holds} holds in {steps:,} steps of {count} Claude Code and Codex sessions\n")
    return Result("holds / steps of Claude Code and Codex", holds, steps, 1 / 200, "runs")


if __name__ == "__main__":
    try:
        measured = run(Path(), *map(Path, sys.argv[1:2]))
    except Skipped as reason:
        sys.exit(f"skipped: {reason}")
    print(table(measured))
    sys.exit(any(result.missed for result in measured))
