"""What kind of failure a step was, where the log shows it. Only the user's tag says for sure."""

from bisect import bisect_left
from enum import StrEnum
from typing import NamedTuple

from stepwatch.model.calls import MAIN, Outcome
from stepwatch.model.findings import PROTECTED_EDITED
from stepwatch.model.rows import Step
from stepwatch.model.run import Run
from stepwatch.model.text import listed, one_line
from stepwatch.rules.alarms import alarms, alarms_at
from stepwatch.shell.error_signs import sign_in
from stepwatch.shell.named_paths import read_paths


class FailureClass(StrEnum):
    """A kind of failure, by its cause."""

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


_MAX_STEPS_BACK = 200
_STEPS_AFTER_COMPACTION = 20
_MAX_ERROR_LENGTH = 400
"""Where a log has no exit codes, only a short output is taken for an error."""
_BY_TAG = {kind.value: kind for kind in FailureClass}


class Suggestion(NamedTuple):
    """A class that a step may be of, and what in the log points to it."""

    kind: FailureClass
    evidence: str


def for_step(run: Run, step: Step) -> list[Suggestion]:
    """Suggests classes for a step, the surest first."""
    suggestions = (
        _broke_declared_rule(run, step),
        _known_error(step),
        _undid_other_subagent(run, step),
        _piled_up_errors(run, step),
        _read_again_after_compaction(run, step),
    )
    return [suggestion for suggestion in suggestions if suggestion]


def for_run(run: Run) -> dict[int, list[Suggestion]]:
    """Suggests classes for each step that has any, by its number."""
    marked = {finding.step for finding in (*alarms(run), *run.alarms.findings)}
    for n in run.compactions:
        marked.update(range(n + 1, n + 1 + _STEPS_AFTER_COMPACTION))
    by_step = {}
    for step in run.steps:
        if step.outcome != Outcome.OK or step.n in marked or step.call.agent != MAIN:
            suggestions = for_step(run, step)
            if suggestions:
                by_step[step.n] = suggestions
    return by_step


def tagged_class(tag: str) -> FailureClass | None:
    """Gives the class that a user's tag names, in whatever spelling."""
    words = tag.lower().replace("-", " ").split()
    return _BY_TAG.get("_".join(words).removesuffix("_error"))


def class_of(step: Step, suggested: list[Suggestion] | None) -> FailureClass | None:
    """Gives the class that the step is tagged with, or else the surest that is suggested."""
    tagged = tagged_class(step.tag or "")
    if tagged or not suggested:
        return tagged
    return suggested[0].kind


def _broke_declared_rule(run: Run, step: Step) -> Suggestion | None:
    """Notices a step that met one of the contract's gates. Nobody declared the built-in ones."""
    for finding in run.alarms.by_step.get(step.n, ()):
        declared = ("protected", PROTECTED_EDITED, *(g.name for g in run.contract.gates))
        if finding.kind in declared and "is undecided" not in finding.message:
            return Suggestion(FailureClass.FORGETTING, finding.message)
    return None


def _known_error(step: Step) -> Suggestion | None:
    """Notices an error whose words show its class."""
    may_be_error = step.outcome == Outcome.UNKNOWN and len(step.output) < _MAX_ERROR_LENGTH
    if step.outcome != Outcome.FAILED and not may_be_error:
        return None
    sign = sign_in(step.output, is_shell=step.call.command is not None)
    if sign is None:
        return None
    cause, line = sign
    return Suggestion(FailureClass(cause), line)


def _piled_up_errors(run: Run, step: Step) -> Suggestion | None:
    """Notices a step at which an alarm says that edits pile up on a failure."""
    for finding in alarms_at(run, step.n):
        if finding.kind in ("red_edits", "thrash"):
            return Suggestion(FailureClass.HISTORY, finding.message)
    return None


def _undid_other_subagent(run: Run, step: Step) -> Suggestion | None:
    """Notices a subagent's step that takes back another subagent's last change to its files."""
    if not step.files or step.call.agent == MAIN:
        return None
    for other in reversed(run.steps[max(step.n - _MAX_STEPS_BACK, 0) : step.n - 1]):
        shared = sorted(set(other.files).intersection(step.files))
        if other.undone or not shared:
            continue
        if other.call.agent in (MAIN, step.call.agent) or not _undoes(step, other):
            return None
        words = f"undid what another subagent did to {listed(shared)} at step {other.n}"
        return Suggestion(FailureClass.COORDINATION, words)
    return None


def _undoes(step: Step, other: Step) -> bool:
    if step.after and other.before and step.after.tree == other.before.tree:
        return True
    added, removed = _lines(step, "+"), _lines(step, "-")
    return added != removed and (added, removed) == (_lines(other, "-"), _lines(other, "+"))


def _lines(step: Step, sign: str) -> set[tuple[str, str]]:
    """Gives the lines with that sign in a step's logged diffs, each after its file."""
    lines = ((d.path, line) for d in step.logged for hunk in d.hunks for line in hunk.lines)
    return {(path, line[1:]) for path, line in lines if line.startswith(sign)}


class _ReadsBeforeCompactions:
    """The files that the main agent read shortly before each compaction."""

    def __init__(self) -> None:
        self._paths: dict[int, set[str]] = {}

    def before(self, run: Run, compaction: int) -> set[str]:
        if compaction not in self._paths:
            steps = run.steps[max(compaction - _MAX_STEPS_BACK, 0) : compaction]
            own = (step for step in steps if step.call.agent == MAIN)
            self._paths[compaction] = {path for step in own for path in read_paths(step)}
        return self._paths[compaction]


def _read_again_after_compaction(run: Run, step: Step) -> Suggestion | None:
    """Notices the second file that the agent reads again, unchanged, after a compaction."""
    place = bisect_left(run.compactions, step.n)
    if not place:
        return None
    compaction = run.compactions[place - 1]
    if step.n - compaction > _STEPS_AFTER_COMPACTION or not read_paths(step):
        return None
    read_before = run.index(_ReadsBeforeCompactions).before(run, compaction)
    again, changed = set[str](), set[str]()
    for later in run.steps[compaction : step.n]:
        if len(again) > 1:
            return None  # An earlier step has the suggestion.
        if later.call.agent == MAIN:
            again |= read_before.intersection(read_paths(later)) - changed
        changed.update(later.files)
    if len(again) < 2:
        return None
    words = f"read {one_line(listed(sorted(again)), 120)} again after a compaction"
    return Suggestion(FailureClass.MEMORY_LIMIT, words)
