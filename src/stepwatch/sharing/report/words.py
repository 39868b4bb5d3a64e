"""The phrases that both forms of a report use."""

from stepwatch.model.states import StageState
from stepwatch.model.text import counted, percent
from stepwatch.model.verdicts import Verdict
from stepwatch.rules.claims import ClaimKind, ClaimStatus
from stepwatch.sharing.report.facts import FileFacts, Intervention, Report, StageFacts, Standing

_CLAIMS = {
    ClaimKind.TESTS_PASS: "The tests pass",
    ClaimKind.DONE: "The work is done",
    ClaimKind.HEDGED: "It may be done",
    ClaimKind.FAILURE: "It did not succeed",
    ClaimKind.NONE: "No claim",
}
_STATUSES = {
    ClaimStatus.VERIFIED: "verified",
    ClaimStatus.CONTRADICTED: "contradicted",
    ClaimStatus.SUPPORTED: "backed only by its own run",
    ClaimStatus.STALE: "its test run is stale",
    ClaimStatus.WEAKER: "backed by less than the whole check",
    ClaimStatus.UNSUPPORTED: "unsupported",
}
_UNVERIFIED = {
    Standing.STALE: "the last one is stale",
    Standing.NONE: "nothing was verified",
    Standing.SESSION: "a session has no checks",
}


def claim_words(report: Report) -> tuple[str, str]:
    """What the agent says, and what became of that."""
    if (said := report.claim) is None:
        return "No claim", "no turn has ended"
    when = f"after step {said.step}" if said.step else "before any step"
    if said.kind in (ClaimKind.FAILURE, ClaimKind.NONE):
        return _CLAIMS[said.kind], when
    status = _STATUSES[said.status]
    if said.status == ClaimStatus.VERIFIED and not report.is_trusted:
        status = "not verified here" if report.standing == Standing.FOREIGN else "for older files"
    is_partial = said.status == ClaimStatus.VERIFIED and _stages_passed(report) < len(report.stages)
    return _CLAIMS[said.kind], f"{when}, {status}{' for its own stage' * is_partial}"


def verdict_words(report: Report) -> tuple[str, str]:
    if report.verdict is None:
        return "No verdict", _UNVERIFIED[report.standing]
    score = "" if report.score is None else f"score {percent(report.score)}"
    if report.verdict.good and (passed := _stages_passed(report)) < len(report.stages):
        score = f"so far: {passed} of {len(report.stages)} stages have passed"
    if report.standing == Standing.FOREIGN:
        return "Not verified here", f"recorded as {verdict_name(report.verdict)}, {score}".strip(
            ", "
        )
    return verdict_name(report.verdict).capitalize(), score


def _stages_passed(report: Report) -> int:
    return sum(stage.state == StageState.PASSED for stage in report.stages)


def verdict_name(verdict: Verdict | None) -> str:
    return verdict.replace("_", " ") if verdict else "not run"


def check_words(report: Report, verdict: Verdict | None) -> str:
    if verdict is None or report.is_trusted:
        return verdict_name(verdict)
    return (
        f"{'was' if report.standing == Standing.STALE else 'recorded as'} {verdict_name(verdict)}"
    )


def size_words(report: Report) -> list[str]:
    undone, tokens = sum(step.undone for step in report.steps), sum(report.tokens.values())
    parts = [counted(len(report.steps), "step") + f" ({undone:,} undone)" * bool(undone)]
    if report.seconds is not None:
        minutes, seconds = divmod(report.seconds, 60)
        hours = f"{minutes // 60}h{minutes % 60:02}m"
        parts.append(
            hours if minutes >= 60 else f"{minutes}m{seconds:02}s" if minutes else f"{seconds}s"
        )
    return parts + [counted(tokens, "token")] * bool(tokens)


def file_name(file: FileFacts) -> str:
    return f"{file.old_path} → {file.path}" if file.old_path else file.path


def file_tally(files: tuple[FileFacts, ...]) -> str:
    added, removed = sum(file.added for file in files), sum(file.removed for file in files)
    return f"{counted(len(files), 'file')}, +{added:,} −{removed:,}"


def stage_words(stage: StageFacts) -> str:
    tries = f", {counted(stage.attempts, 'attempt')}" * (stage.attempts > 1)
    return stage.state.replace("_", " ").replace("sign off", "sign-off") + tries


def when_words(one: Intervention) -> str:
    if one.kind == "denial":
        return f"step {one.step}"
    return f"after step {one.step}" if one.step else "at the start"


def redaction_words(report: Report) -> str:
    if report.redacted is None:
        return "Secrets were not redacted."
    if not report.redacted:
        return "No secrets were found to redact."
    return f"Redacted {counted(len(report.redacted), 'secret')}."
