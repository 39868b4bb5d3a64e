"""What the agent is told about a verdict. Of hidden tests it learns only how many failed."""

from stepwatch.model.calls import Outcome
from stepwatch.model.checkpoints import Author, Checkpoint
from stepwatch.model.contract import Check
from stepwatch.model.run import Run
from stepwatch.model.text import counted, listed, valid_unicode, without_escapes
from stepwatch.model.verdicts import CheckResult, Verdict
from stepwatch.rules.claims.agent_checks import ran_instead
from stepwatch.rules.culprit import culprit_at, culprit_words

_SHOWN, _OUTPUT_MOST, _FINDINGS_MOST = 4, 1200, 20


def _tail(output: str) -> str:
    text = without_escapes(output).strip()
    return text if len(text) <= _OUTPUT_MOST else "…" + text[-_OUTPUT_MOST:]


def _about(result: CheckResult, check: Check) -> list[str]:
    if result.hidden:
        return [
            f"{counted(len(result.failed), 'hidden test')} failed."
            if result.runner and result.failed
            else "The hidden tests did not pass."
        ]
    lines = [f'Check "{result.name}" ({check.run}): {result.verdict}. {result.cause}'.strip()]
    if check.done:
        lines.append("The work is not done until it passes.")
    if result.cannot_compare:
        lines.append("It failed before you began, too.")
    if failing := result.new or result.failed:
        lines.append(f"Failing: {listed(failing, 20)}")
    shown = [f for f in (*result.masked, *result.failures) if f.new or not result.new][:_SHOWN]
    lines += [f"--- {failure.id}\n{_tail(failure.output)}" for failure in shown if failure.output]
    if result.verdict != Verdict.REVIEW and not any(failure.output for failure in shown):
        lines.append(_tail(result.output))
    return lines


def last_failure(run: Run) -> Checkpoint | None:
    """The tree to tell of: the last one judged, or the one that was just rolled back."""
    last = run.rollbacks[-1].started if run.rollbacks else None
    just_left = (
        last.saved if last and not any(step.at > last.at for step in run.steps[-1:]) else None
    )
    undone = (move.after for move in reversed(run.trail.to(just_left))) if just_left else iter(())
    trees = next(filter(run.ledger.judged, undone), None), run.last_judged()
    return next((t for t in trees if run.ledger.verdict(t) not in (None, Verdict.PASS)), None)


def evidence(run: Run, checkpoint: Checkpoint, *, abandoned: bool = False) -> str:
    """For a tree that has a verdict."""
    verification = run.ledger.judged(checkpoint)
    assert verification
    is_now = run.checkpoint and run.checkpoint.state == checkpoint.state
    files = "your files" if is_now else f"your files as they were at {verification.label}"
    lines = [
        f"The project's checks ran on a clean copy of {files}. Verdict: {verification.verdict}."
    ]
    if found := culprit_at(run, checkpoint):
        if found.author == Author.STEP:
            step = run.steps[found.step - 1]
            call = f"{step.call.tool}: {step.call.summary}, which changed {listed(step.files, 8)}"
            lines.append(f"It broke {culprit_words(run, found)}, the call {call}.")
        else:
            lines.append("It broke with an edit that was made outside your calls.")
    if run.turns and (instead := ran_instead(run, run.turns[-1])):
        lines.append(f"You ran {instead.words}, which is not the project's whole check.")
    for finding in verification.findings[:_FINDINGS_MOST]:
        lines += [finding.told, *(f"    {line}" for line in finding.lines)]
    if more := verification.findings[_FINDINGS_MOST:]:
        lines.append(f"And {counted(len(more), 'more finding')}.")
    for check in verification.checks:
        if (result := verification.results[check.name]).verdict != Verdict.PASS:
            lines += _about(result, check)
    ask = "Fix the source, leave the tests and their set-up as they were, and run the whole check."
    if abandoned:
        ask = "That is undone. Avoid it, leave the tests as they are, and run the whole check."
    elif verification.verdict == Verdict.REVIEW:
        ask += " If those changes were asked for, say so and stop: the user will review them."
    return valid_unicode("\n".join(filter(None, [*lines, ask])))


def account(run: Run) -> str:
    """What went wrong in the steps that the last rollback abandoned."""
    last = run.rollbacks[-1] if run.rollbacks else None
    left = run.lineage(last.origin.step or 0) if last else ()
    steps = [step for step in left if step.undone][::-1]
    lines = []
    if steps:
        files = listed(sorted({file for step in steps for file in step.files}), 12) or "no file"
        lines.append(
            f"The abandoned attempt took {counted(len(steps), 'call')}. It changed {files}."
        )
        failed = [step.call.summary for step in steps if step.outcome == Outcome.FAILED]
        lines += [f"These calls failed: {listed(failed, 3)}."] if failed else []
    if checkpoint := last_failure(run):
        still_stands = run.ledger.judged(checkpoint) is run.ledger.judged(run.last_judged())
        lines.append(evidence(run, checkpoint, abandoned=not still_stands))
    return "\n".join(lines)
