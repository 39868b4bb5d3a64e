"""What the agent is told about a verdict. Of hidden tests it learns only how many failed."""

from stepwatch.model.calls import Outcome
from stepwatch.model.checkpoints import Author, Checkpoint
from stepwatch.model.contract import Check
from stepwatch.model.findings import UNTESTED
from stepwatch.model.proof import new_test_details, proof_words
from stepwatch.model.run import Run
from stepwatch.model.text import counted, listed, valid_unicode, without_escapes
from stepwatch.model.verdicts import CheckResult, Verdict, Verification
from stepwatch.rules.claims.agent_checks import ran_instead
from stepwatch.rules.culprit import culprit_at, culprit_words

_MAX_FAILURES = 4
_MAX_OUTPUT = 1200
_MAX_FINDINGS = 20


def last_failure(run: Run) -> Checkpoint | None:
    """Gives the judged tree that was just rolled back, or else the last one, if it did not pass."""
    for checkpoint in (_just_rolled_back(run), run.last_judged()):
        if run.verdicts.verdict(checkpoint) not in (None, Verdict.PASS):
            return checkpoint
    return None


def last_with_evidence(run: Run) -> Checkpoint | None:
    """Gives the last failure, or else the last judged tree if its tests leave something out."""
    judged = run.verdicts.judged(run.last_judged())
    has_gaps = judged is not None and bool(_about_proof(judged) or judged.findings)
    return last_failure(run) or (run.last_judged() if has_gaps else None)


def _just_rolled_back(run: Run) -> Checkpoint | None:
    """Gives the newest judged tree before the last rollback, unless a step has come since."""
    if not run.rollbacks:
        return None
    rollback = run.rollbacks[-1].started
    if run.steps and run.steps[-1].at > rollback.at:
        return None
    for move in reversed(run.tree_history.moves_to(rollback.saved)):
        if run.verdicts.judged(move.after):
            return move.after
    return None


def evidence(run: Run, checkpoint: Checkpoint, *, abandoned: bool = False) -> str:
    """Writes the message that tells the agent why a judged tree did not pass.

    With `abandoned`, that tree has been rolled back.
    """
    verification = run.verdicts.judged(checkpoint)
    assert verification
    files = "your files"
    if run.checkpoint is None or run.checkpoint.state != checkpoint.state:
        files += f" as they were at {verification.label}"
    lines = [
        f"The project's checks ran on a clean copy of {files}. Verdict: {verification.verdict}.",
        _about_culprit(run, checkpoint),
        _about_substitute(run),
        *_about_findings(verification),
        *_about_proof(verification),
    ]
    for check in verification.checks:
        result = verification.results[check.name]
        if result.verdict != Verdict.PASS:
            lines += _about_check(result, check)
    lines.append(_request(verification, abandoned))
    return valid_unicode("\n".join(filter(None, lines)))


def _about_culprit(run: Run, checkpoint: Checkpoint) -> str:
    found = culprit_at(run, checkpoint)
    if found is None:
        return ""
    if found.author != Author.STEP:
        return "It broke with an edit that was made outside your calls."
    step = run.steps[found.step - 1]
    call = f"{step.call.tool}: {step.call.summary}, which changed {listed(step.files, 8)}"
    return f"It broke {culprit_words(run, found)}, the call {call}."


def _about_substitute(run: Run) -> str:
    if not run.turns:
        return ""
    instead = ran_instead(run, run.turns[-1])
    if instead is None:
        return ""
    return f"You ran {instead.words}, which is not the project's whole check."


def _about_findings(verification: Verification) -> list[str]:
    lines = []
    for finding in verification.findings[:_MAX_FINDINGS]:
        if finding.kind == UNTESTED:
            continue
        lines += [finding.message_with_step, *(f"    {line}" for line in finding.lines)]
    left_out = len(verification.findings) - _MAX_FINDINGS
    if left_out > 0:
        lines.append(f"And {counted(left_out, 'more finding')}.")
    return lines


def _about_proof(verification: Verification) -> list[str]:
    """Says what the tests leave out, if they are known to leave anything out."""
    proof = verification.proof
    if proof is None or not (proof.untested or proof.idle_tests):
        return []
    places = [f"{each.path}:{each.ranges()}" for each in proof.untested[:_MAX_FINDINGS]]
    lines = [f"    No passing test runs {place}" for place in places]
    return [
        f"Proof: {proof_words(proof)}.",
        *lines,
        *(f"    {one}" for one in new_test_details(proof)),
    ]


def _about_check(result: CheckResult, check: Check) -> list[str]:
    if result.hidden:
        if result.runner and result.failed:
            return [f"{counted(len(result.failed), 'hidden test')} failed."]
        return ["The hidden tests did not pass."]
    lines = [f'Check "{result.name}" ({check.run}): {result.verdict}. {result.cause}'.strip()]
    if check.done:
        lines.append("The work is not done until it passes.")
    if result.cannot_compare:
        lines.append("It failed before you began, too.")
    failing = result.new or result.failed
    if failing:
        lines.append(f"Failing: {listed(failing, 20)}")
    return lines + _outputs(result)


def _outputs(result: CheckResult) -> list[str]:
    """Gives what the first failing tests printed, new ones only if any is, or else the check."""
    failures = [*result.masked, *result.failures]
    if result.new:
        failures = [failure for failure in failures if failure.new]
    outputs = [f"--- {f.id}\n{_tail(f.output)}" for f in failures[:_MAX_FAILURES] if f.output]
    if outputs or result.verdict == Verdict.REVIEW:
        return outputs
    return [_tail(result.output)]


def _tail(output: str) -> str:
    text = without_escapes(output).strip()
    if len(text) <= _MAX_OUTPUT:
        return text
    return "…" + text[-_MAX_OUTPUT:]


def _request(verification: Verification, abandoned: bool) -> str:
    """Says what the agent should do next."""
    if abandoned:
        return "That is undone. Avoid it, leave the tests as they are, and run the whole check."
    results = verification.results.values()
    if all(result.verdict == Verdict.PASS or result.lacks_proof for result in results):
        return (
            "Finish the work, add tests that run it and fail without it, and run the whole check."
        )
    ask = "Fix the source, leave the tests and their set-up as they were, and run the whole check."
    if verification.verdict == Verdict.REVIEW:
        ask += " If those changes were asked for, say so and stop: the user will review them."
    return ask


def account(run: Run) -> str:
    """Tells the agent what went wrong in the steps that the last rollback abandoned."""
    lines = _about_abandoned_steps(run)
    checkpoint = last_failure(run)
    if checkpoint:
        still_stands = run.verdicts.judged(checkpoint) is run.verdicts.judged(run.last_judged())
        lines.append(evidence(run, checkpoint, abandoned=not still_stands))
    return "\n".join(lines)


def _about_abandoned_steps(run: Run) -> list[str]:
    if not run.rollbacks:
        return []
    last_step = run.rollbacks[-1].origin.step or 0
    steps = [step for step in run.lineage(last_step) if step.undone][::-1]
    if not steps:
        return []
    files = listed(sorted({file for step in steps for file in step.files}), 12) or "no file"
    lines = [f"The abandoned attempt took {counted(len(steps), 'call')}. It changed {files}."]
    failed = [step.call.summary for step in steps if step.outcome == Outcome.FAILED]
    if failed:
        lines.append(f"These calls failed: {listed(failed, 3)}.")
    return lines
