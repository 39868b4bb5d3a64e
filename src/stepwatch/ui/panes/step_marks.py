"""The signs that mark a step's row, and what they mean."""

from collections.abc import Iterator
from typing import NamedTuple

from stepwatch.model.findings import Level
from stepwatch.model.rows import Step
from stepwatch.model.run import Run
from stepwatch.rules.alarms import meltdown_onset
from stepwatch.rules.failure_classes import for_step, tagged_class
from stepwatch.rules.findings import findings_at

ONSET = "▲"
_TAGGED = "#"
_LEVEL_SIGNS = {Level.HINT: ("∘", "muted"), Level.WARN: ("⚠", "warn"), Level.HOLD: ("■", "bad")}


class StepMark(NamedTuple):
    sign: str
    colour: str
    words: str = ""


def row_marks(run: Run, step: Step) -> list[StepMark]:
    """The marks in the step's row. Of its findings, only the worst level has one."""
    levels = {finding.level for finding in findings_at(run, step.n)}
    marks = [StepMark(*sign) for level, sign in _LEVEL_SIGNS.items() if level in levels][-1:]
    if meltdown_onset(run) == step.n:
        marks.append(StepMark(ONSET, "muted"))
    if step.tag:
        marks.append(StepMark(_TAGGED, "accent"))
    return marks


def explained_marks(run: Run, step: Step) -> Iterator[StepMark]:
    """Yields every mark of the step with its words, and then the suggested failure classes."""
    findings = findings_at(run, step.n)
    for finding in findings:
        yield StepMark(*_LEVEL_SIGNS[finding.level], f"{finding.level}: {finding.message}")
    if meltdown_onset(run) == step.n:
        yield StepMark(ONSET, "muted", "meltdown onset: tool entropy first ran high here")
    if step.tag:
        yield StepMark(_TAGGED, "accent", f"tagged: {step.tag}")
    messages = {finding.message for finding in findings}
    for kind, evidence in for_step(run, step):
        if kind == tagged_class(step.tag):
            continue
        words = f"suggested: {kind.words}"
        if evidence not in messages:
            words += f" ({evidence})"
        yield StepMark("?", "muted", words)
