"""What kind of failure a step was, where the log shows it. Only the user's tag says for sure."""

from bisect import bisect_left
from collections.abc import Iterator
from enum import StrEnum
from typing import NamedTuple
from weakref import WeakKeyDictionary

from stepwatch.model.calls import MAIN, Outcome
from stepwatch.model.findings import PROTECTED_EDITED
from stepwatch.model.rows import Step
from stepwatch.model.run import Run
from stepwatch.model.text import listed, one_line
from stepwatch.rules.alarms import alarms, alarms_at
from stepwatch.shell.error_signs import sign_in
from stepwatch.shell.named_paths import read_paths


class FailureClass(StrEnum):
    ENVIRONMENT = "environment"
    FALSE_ASSUMPTION = "false_assumption"
    WRONG_ARGUMENTS = "wrong_arguments"
    HISTORY = "history_error_accumulation"
    FORGETTING = "catastrophic_forgetting"
    MEMORY_LIMIT = "memory_limit"
    COORDINATION = "coordination"
    INSTRUCTION = "instruction"
    PLANNING = "planning"

    @property
    def words(self) -> str:
        return self.replace("_", " ")


_PILING = ("red_edits", "thrash")
_LOOK_BACK = 200
_AFTER_COMPACTION = 20
_SHORT = 400
"""Where a log has no exit codes, only a short output is taken for an error."""
_BY_TAG = {kind.value: kind for kind in FailureClass}
_READ_BEFORE: WeakKeyDictionary[Run, dict[int, set[str]]] = WeakKeyDictionary()


class Suggestion(NamedTuple):
    kind: FailureClass
    evidence: str


def for_step(run: Run, step: Step) -> list[Suggestion]:
    """The surest first."""
    found = [*_broken_rules(run, step)]
    if step.outcome == Outcome.FAILED or (
        step.outcome == Outcome.UNKNOWN and len(step.output) < _SHORT
    ):
        sign = sign_in(step.output, is_shell=step.call.command is not None)
        if sign:
            found.append(Suggestion(FailureClass(sign[0]), sign[1]))
    if step.files and step.call.agent != MAIN:
        found += _undoing(run, step)
    piling = [one for one in alarms_at(run, step.n) if one.kind in _PILING]
    found += [Suggestion(FailureClass.HISTORY, one.message) for one in piling[:1]]
    if run.compactions:
        found += _read_again(run, step)
    return found


def for_run(run: Run) -> dict[int, list[Suggestion]]:
    """By step, for those that have any."""
    marked = {one.step for one in (*alarms(run), *run.meter.alarms)}
    marked.update(n + i + 1 for n in run.compactions for i in range(_AFTER_COMPACTION))
    ok = Outcome.OK
    steps = (s for s in run.steps if s.outcome != ok or s.n in marked or s.call.agent != MAIN)
    return {step.n: found for step in steps if (found := for_step(run, step))}


def tagged_class(tag: str) -> FailureClass | None:
    return _BY_TAG.get("_".join(tag.lower().replace("-", " ").split()).removesuffix("_error"))


def class_of(step: Step, suggested: list[Suggestion] | None) -> FailureClass | None:
    tagged = tagged_class(step.tag) if step.tag else None
    return tagged or (suggested[0].kind if suggested else None)


def _broken_rules(run: Run, step: Step) -> Iterator[Suggestion]:
    """The gates that every run has are no rules that anyone declared."""
    for finding in run.meter.alarms_at.get(step.n, ()):
        declared = ("protected", PROTECTED_EDITED, *(g.name for g in run.ledger.contract.gates))
        if finding.kind in declared and "is undecided" not in finding.message:
            yield Suggestion(FailureClass.FORGETTING, finding.message)
            return


def _undoing(run: Run, step: Step) -> Iterator[Suggestion]:
    for other in reversed(run.steps[max(step.n - _LOOK_BACK, 0) : step.n - 1]):
        if other.undone or not (both := sorted({*other.files} & {*step.files})):
            continue
        if other.call.agent not in (MAIN, step.call.agent) and _undoes(step, other):
            words = f"undid what another subagent did to {listed(both)} at step {other.n}"
            yield Suggestion(FailureClass.COORDINATION, words)
        return


def _undoes(step: Step, other: Step) -> bool:
    if step.after and other.before and step.after.tree == other.before.tree:
        return True
    added, removed = _lines(step, "+"), _lines(step, "-")
    return added != removed and (added, removed) == (_lines(other, "-"), _lines(other, "+"))


def _lines(step: Step, sign: str) -> set[tuple[str, str]]:
    lines = ((d.path, line) for d in step.logged for hunk in d.hunks for line in hunk.lines)
    return {(path, line[1:]) for path, line in lines if line.startswith(sign)}


def _read_again(run: Run, step: Step) -> Iterator[Suggestion]:
    """Once for a compaction: at the second file that the agent had read, and reads again."""
    place = bisect_left(run.compactions, step.n)
    last = run.compactions[place - 1] if place else 0
    if not last or step.n - last > _AFTER_COMPACTION or not read_paths(step):
        return
    known = _READ_BEFORE.setdefault(run, {})
    if last not in known:
        before = run.steps[max(last - _LOOK_BACK, 0) : last]
        known[last] = {path for s in before if s.call.agent == MAIN for path in read_paths(s)}
    again, changed = set[str](), set[str]()
    for later in run.steps[last : step.n]:
        if len(again) > 1:
            return
        if later.call.agent == MAIN:
            again |= known[last].intersection(read_paths(later)) - changed
        changed.update(later.files)
    if len(again) > 1:
        words = f"read {one_line(listed(sorted(again)), 120)} again after a compaction"
        yield Suggestion(FailureClass.MEMORY_LIMIT, words)
