"""`stepwatch log`"""

from argparse import Namespace
from typing import TextIO

from stepwatch.cli.here import this_project
from stepwatch.cli.output import print_json, say
from stepwatch.cli.verdicts import show_finding
from stepwatch.model.calls import MAIN, Outcome
from stepwatch.model.findings import Level
from stepwatch.model.rows import Kind, Row, Step
from stepwatch.model.run import Run
from stepwatch.model.text import counted, listed, one_line
from stepwatch.model.words import VERBS, VERDICT_SIGNS, remark_words
from stepwatch.rules.culprit import is_culprit
from stepwatch.rules.findings import findings, lacking_checks
from stepwatch.rules.headline import verdict_line
from stepwatch.supervisor.documents import log_document
from stepwatch.supervisor.history import open_latest, open_source


def main(args: Namespace) -> int:
    run = (open_source(args.source) if args.source else open_latest(this_project())).run
    if args.json:
        print_json(log_document(run))
        return 0
    name = f"run {run.info.id}" if run.info.id else "session"
    say(" · ".join(filter(None, [name, run.info.format, one_line(run.info.label)])), "bold")
    for row in run.rows:
        show_row(run, row)
    for finding in findings(run):
        show_finding(finding)
    show_summary(run)
    return 0


def show_row(run: Run, row: Row, stream: TextIO | None = None) -> None:
    if not isinstance(row, Step):
        if row.kind != Kind.START:
            say(f"{'':8}{remark_words(row)}", "dim", stream)
        return
    verdict = run.ledger.verdict(row.after)
    sign = VERDICT_SIGNS[verdict] if verdict else " "
    tags = [str(row.outcome or "running")] if row.outcome != Outcome.OK else []
    tags += [tag for tag, holds in (("undone", row.undone), ("shared", row.shared)) if holds]
    tags += ["broke it"] if row.files and is_culprit(run, row.n) else []
    tags += [f"worktree {row.call.worktree}"] if row.call.worktree else []
    tags += [f"not saved: {row.unsaved}"] if row.unsaved else []
    line = f"{row.n:5} {sign} {'' if row.call.agent == MAIN else '  '}{VERBS[row.call.action]:5} "
    line += one_line(row.call.summary, 100) + (f"  [{', '.join(tags)}]" if tags else "")
    if row.files and row.files != row.call.paths:
        line += f"  → {listed(row.files)}"
    say(line, "dim" if row.undone else None, stream)


def show_summary(run: Run) -> None:
    parts = [counted(len(run.steps), "step")]
    if tokens := run.input_tokens + run.output_tokens:
        parts.append(counted(tokens, "token"))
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
