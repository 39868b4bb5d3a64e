"""Prints a run's rows, and its summary."""

from collections.abc import Iterable, Iterator
from typing import TextIO

from stepwatch.cli.output import say, say_all
from stepwatch.cli.show.verdicts import show_finding
from stepwatch.model.calls import MAIN, Outcome
from stepwatch.model.findings import Finding, Level
from stepwatch.model.rows import RemarkKind, Row, Step
from stepwatch.model.run import Run
from stepwatch.model.text import counted, listed, one_line
from stepwatch.model.words import ACTION_VERBS, VERDICT_SIGNS, remark_words
from stepwatch.rules.culprit import is_culprit
from stepwatch.rules.findings import findings, lacking_checks
from stepwatch.rules.headline import verdict_line
from stepwatch.shell.actions import action_of


def show_timeline(run: Run, of_gates: Iterable[Finding] | None = None) -> None:
    """Prints a heading, every row, the findings and the summary."""
    info = run.info
    name = f"run {info.id}" if info.id else "session"
    kind = info.agent if info.format == "stepwatch" else info.format
    say(" · ".join(filter(None, [name, one_line(kind), one_line(info.label)])), "bold")
    say_all(_lines(run, run.rows))
    for finding in findings(run, of_gates=of_gates):
        show_finding(finding)
    show_summary(run)


def show_row(run: Run, row: Row, stream: TextIO | None = None) -> None:
    say_all(_lines(run, [row]), stream)


def _lines(run: Run, rows: Iterable[Row]) -> Iterator[tuple[str, str | None]]:
    """Yields the line of each row, with its colour."""
    for row in rows:
        if isinstance(row, Step):
            yield _step_line(run, row), "dim" if row.undone else None
        elif row.kind != RemarkKind.START:
            yield f"        {remark_words(row)}", "dim"


def _step_line(run: Run, step: Step) -> str:
    verdict = run.verdicts.verdict(step.after) if step.after else None
    sign = VERDICT_SIGNS[verdict] if verdict else " "
    indent = "" if step.call.agent == MAIN else "  "
    verb = ACTION_VERBS[action_of(step.call)]
    line = f"{step.n:5} {sign} {indent}{verb:5} {one_line(step.call.summary, 100)}"
    tags = ", ".join(_tags(run, step))
    if tags:
        line += f"  [{tags}]"
    if step.files and step.files != step.call.paths:
        line += f"  → {listed(step.files)}"
    return line


def _tags(run: Run, step: Step) -> Iterator[str]:
    if step.outcome != Outcome.OK:
        yield step.outcome or "running"
    if step.undone:
        yield "undone"
    if step.shared:
        yield "shared"
    if step.files and is_culprit(run, step.n):
        yield "broke it"
    if step.call.worktree:
        yield f"worktree {step.call.worktree}"
    if step.unsaved:
        yield f"not saved: {step.unsaved}"
    if step.tag:
        yield f"tag: {one_line(step.tag)}"


def show_summary(run: Run) -> None:
    parts = [counted(len(run.steps), "step")]
    if run.tokens.total:
        parts.append(counted(run.tokens.total, "token"))
    if run.skipped:
        parts.append(f"{counted(run.skipped, 'damaged record')} skipped")
    if run.info.id and run.ended:
        parts.append(run.ended.reason)
    say(" · ".join([*parts, f"verdict: {run.verdict or 'not verified'}"]), "bold")
    if line := verdict_line(run):
        say(line)
    for finding in lacking_checks(run):
        if finding.level == Level.WARN:
            say(f"At step {finding.step} it {finding.message}.", "yellow")
