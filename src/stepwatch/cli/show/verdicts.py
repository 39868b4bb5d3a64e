"""Prints verdicts and findings."""

import sys

from stepwatch.cli.output import report_error, say
from stepwatch.errors import NO_VERDICT, StepwatchError
from stepwatch.model.findings import CONTRACT_EDITED, Finding, Level
from stepwatch.model.text import without_escapes
from stepwatch.model.verdicts import CheckResult, Verdict, Verification
from stepwatch.model.words import VERDICT_SIGNS, failure_words, result_words

_COLOURS = {Verdict.PASS: "green", Verdict.FAIL: "red"}
_FAILURES_MOST = 20
_USUAL_HINT = 'see that it runs in this shell, or name another with --check "COMMAND"'
_HINTS = (
    ("guard = false", "with the guard off, the check could change your own files"),
    ("some tests need", "ignored files reach the copy only if they are of the present source"),
    ("timed out", "if it needs longer, give it a timeout in stepwatch.toml"),
    ("set-up command", "mend its `setup` in stepwatch.toml"),
    ("report cannot", "see that it writes a whole report, where its `junit` says"),
    ("takes the place", "take it out of their folder; `stepwatch verify --json` names it"),
    ("hidden tests", "the command has to run them all; `stepwatch verify --json` names the rest"),
)


def exit_code(verdict: Verdict | None) -> int:
    return {None: NO_VERDICT, Verdict.PASS: 0, Verdict.ERROR: 2}.get(verdict, 1)


def show_finding(finding: Finding) -> None:
    sign, colour = ("·", "dim") if finding.level == Level.HINT else ("!", "yellow")
    say(f"{sign} {finding.told}", colour)
    for line in finding.lines:
        say(f"    {line}", "green" if line.startswith("+") else "red")


def _show_result(result: CheckResult, command: str, baseline: str, lines: int) -> None:
    head = (
        f"{VERDICT_SIGNS[result.verdict]} {result.name}  {result.verdict}  {result_words(result)}"
    )
    say(f"{head}  ({command})", _COLOURS.get(result.verdict, "yellow"))
    if result.verdict in (Verdict.FAIL, Verdict.ERROR) and not result.hidden:
        for line in without_escapes(result.output).splitlines()[-lines:]:
            say(f"    {line}", "dim")
    marks = [] if result.hidden else failure_words(result, baseline)
    for mark, id in marks[:_FAILURES_MOST]:
        say(f"  {mark}: {id}")
    if result.hidden and result.failed:
        say("  `stepwatch verify --json` and the screen name them", "dim")
    if len(marks) > _FAILURES_MOST:
        say(f"  and {len(marks) - _FAILURES_MOST:,} more")
    if result.cause and result.verdict != Verdict.ERROR and not result.hidden:
        say(f"  {result.cause}")


def show_verification(verification: Verification, *, lines: int = 40) -> None:
    commands = {check.name: check.run for check in verification.checks}
    for result in verification.results.values():
        _show_result(result, commands[result.name], verification.baseline, lines)
    for finding in verification.findings:
        show_finding(finding)
    for note in verification.telling_notes:
        say(f"note: {note}", "dim")
    verdict = verification.verdict or "none, it was stopped"
    is_compared = verification.baseline not in ("", verification.label)
    against = f" against {verification.baseline}" * is_compared
    how = f", in a clean room ({verification.isolation})" if verification.isolation else ""
    say(f"verdict: {verdict}, on {verification.label}{against}{how}", "bold")
    edited = any(finding.kind == CONTRACT_EDITED for finding in verification.findings)
    if edited or verification.verdict == Verdict.REVIEW:
        say("If those changes are right, `stepwatch accept` takes them into the contract.")


def explain_errors(verification: Verification) -> None:
    for result in verification.results.values():
        if result.verdict == Verdict.ERROR:
            sys.stdout.flush()
            hint = next((hint for words, hint in _HINTS if words in result.cause), _USUAL_HINT)
            if any(c.name == result.name and c.fresh and not c.setup for c in verification.checks):
                hint = "a fresh room has no dependencies: give it a `setup` in stepwatch.toml"
            error = StepwatchError(f'check "{result.name}": {result.cause}', hint)
            report_error(error, as_json=False)


def explain_open_stage(why: str) -> None:
    sys.stdout.flush()
    hint = '`stepwatch rollback now -y -m ""` takes the run up again'
    report_error(StepwatchError(f"the task is not done: {why}", hint), as_json=False)
