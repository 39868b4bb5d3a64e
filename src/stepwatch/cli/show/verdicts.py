"""Prints verdicts and findings."""

import sys

from stepwatch.cli.output import report_error, say
from stepwatch.errors import NO_VERDICT, StepwatchError
from stepwatch.model.findings import CONTRACT_EDITED, UNTESTED, Finding, Level
from stepwatch.model.proof import Proof, ProofStatus, proof_details, proof_words
from stepwatch.model.run import Run
from stepwatch.model.text import listed, without_escapes
from stepwatch.model.verdicts import CheckResult, Verdict, Verification
from stepwatch.model.words import VERDICT_SIGNS, failure_words, result_words
from stepwatch.rules.stages import is_unfinished

_COLOURS = {Verdict.PASS: "green", Verdict.FAIL: "red"}
_MAX_FAILURES = 20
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


def run_exit_code(run: Run) -> int:
    """Gives the exit code of a run's verdict, unless the run cannot vouch for that."""
    if run.was_uncontrolled or (run.ended and run.ended.failed):
        return NO_VERDICT
    if run.verdict and run.verdict.good and is_unfinished(run):
        return NO_VERDICT
    return exit_code(run.verdict)


def show_finding(finding: Finding) -> None:
    if finding.level == Level.HINT:
        say(f"· {finding.message_with_step}", "dim")
    else:
        say(f"! {finding.message_with_step}", "yellow")
    for line in finding.lines:
        say(f"    {line}", "green" if line.startswith("+") else "red")


def _show_result(result: CheckResult, command: str, baseline: str, lines: int) -> None:
    """Prints one check's verdict and failures, with the last lines of a failing output."""
    head = f"{VERDICT_SIGNS[result.verdict]} {result.name}  {result.verdict}"
    say(f"{head}  {result_words(result)}  ({command})", _COLOURS.get(result.verdict, "yellow"))
    if result.hidden:
        if result.failed:
            say("  `stepwatch verify --json` and the screen name them", "dim")
        return
    if result.verdict in (Verdict.FAIL, Verdict.ERROR):
        for line in without_escapes(result.output).splitlines()[-lines:]:
            say(f"    {line}", "dim")
    failures = failure_words(result, baseline)
    for mark, test in failures[:_MAX_FAILURES]:
        say(f"  {mark}: {test}")
    if len(failures) > _MAX_FAILURES:
        say(f"  and {len(failures) - _MAX_FAILURES:,} more")
    if result.cause and result.verdict != Verdict.ERROR:
        say(f"  {result.cause}")


def show_early_red(result: CheckResult) -> None:
    """Prints a confirmed failure on standard error, while the other tests go on."""
    say(f"✗ {result.name}: {listed(result.new)} newly fails; running the rest", "red", sys.stderr)


def _show_proof(proof: Proof) -> None:
    colour = "yellow" if proof.status == ProofStatus.UNTESTED else None
    say(f"proof: {proof_words(proof)}", colour)
    for words in proof_details(proof):
        say(f"  {words}", "dim")


def show_verification(verification: Verification, *, lines: int = 40) -> None:
    commands = {check.name: check.run for check in verification.checks}
    for result in verification.results.values():
        _show_result(result, commands[result.name], verification.baseline, lines)
    for finding in verification.findings:
        if finding.kind != UNTESTED:
            show_finding(finding)
    if verification.proof:
        _show_proof(verification.proof)
    for note in verification.relevant_notes:
        say(f"note: {note}", "dim")
    verdict = verification.verdict or "none, it was stopped"
    line = f"verdict: {verdict}, on {verification.label}"
    if verification.baseline not in ("", verification.label):
        line += f" against {verification.baseline}"
    if verification.isolation:
        line += f", in a clean room ({verification.isolation})"
    say(line, "bold")
    edited = any(finding.kind == CONTRACT_EDITED for finding in verification.findings)
    in_review = [one for one in verification.results.values() if one.verdict == Verdict.REVIEW]
    if in_review and all(result.lacks_proof for result in in_review):
        say("Add tests for the change, or take it as it is with `stepwatch accept`.")
    elif edited or verification.verdict == Verdict.REVIEW:
        say("If those changes are right, `stepwatch accept` takes them into the contract.")


def explain_errors(verification: Verification) -> None:
    """Prints an error with a hint for each check that could not run."""
    for result in verification.results.values():
        if result.verdict == Verdict.ERROR:
            sys.stdout.flush()
            cause = f'check "{result.name}": {result.cause}'
            report_error(StepwatchError(cause, _hint_for(result, verification)), as_json=False)


def _hint_for(result: CheckResult, verification: Verification) -> str:
    for check in verification.checks:
        if check.name == result.name and check.fresh and not check.setup:
            return "a fresh room has no dependencies: give it a `setup` in stepwatch.toml"
    for words, hint in _HINTS:
        if words in result.cause:
            return hint
    return _USUAL_HINT


def explain_open_stage(why: str) -> None:
    sys.stdout.flush()
    hint = '`stepwatch rollback now -y -m ""` takes the run up again'
    report_error(StepwatchError(f"the task is not done: {why}", hint), as_json=False)
