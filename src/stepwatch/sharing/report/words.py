"""Puts a report's facts into short phrases."""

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
_WHY_NO_VERDICT = {
    Standing.STALE: "the last one is stale",
    Standing.NONE: "nothing was verified",
    Standing.SESSION: "a session has no checks",
}


def claim_words(report: Report) -> tuple[str, str]:
    """Returns what the agent says, and when it said so and what became of that."""
    claim = report.claim
    if claim is None:
        return "No claim", "no turn has ended"
    when = f"after step {claim.step}" if claim.step else "before any step"
    if claim.kind in (ClaimKind.FAILURE, ClaimKind.NONE):
        return _CLAIMS[claim.kind], when
    status = _STATUSES[claim.status]
    if claim.status == ClaimStatus.VERIFIED:
        if report.standing == Standing.FOREIGN:
            status = "not verified here"
        elif not report.is_trusted:
            status = "for older files"
        if _stages_passed(report) < len(report.stages):
            status += " for its own stage"
    return _CLAIMS[claim.kind], f"{when}, {status}"


def verdict_words(report: Report) -> tuple[str, str]:
    """Returns what stepwatch found, and a detail such as the score, which may be empty."""
    if report.verdict is None:
        return "No verdict", _WHY_NO_VERDICT[report.standing]
    name, passed = verdict_name(report.verdict), _stages_passed(report)
    details = []
    if report.verdict.good and passed < len(report.stages):
        details.append(f"so far: {passed} of {len(report.stages)} stages have passed")
    elif report.score is not None:
        details.append(f"score {percent(report.score)}")
    if report.standing == Standing.FOREIGN:
        return "Not verified here", ", ".join([f"recorded as {name}", *details])
    return name.capitalize(), ", ".join(details)


def _stages_passed(report: Report) -> int:
    return sum(stage.state == StageState.PASSED for stage in report.stages)


def verdict_name(verdict: Verdict | None) -> str:
    return verdict.replace("_", " ") if verdict else "not run"


def check_words(report: Report, verdict: Verdict | None) -> str:
    """Names a check's verdict, and says so if it is stale or was recorded elsewhere."""
    name = verdict_name(verdict)
    if verdict is None or report.is_trusted:
        return name
    if report.standing == Standing.STALE:
        return f"was {name}"
    return f"recorded as {name}"


def chart_title(report: Report) -> str:
    return "Score over steps" if report.scores else "Steps"


def size_words(report: Report) -> list[str]:
    """Returns the run's steps, and its time and tokens where they are known."""
    parts = [counted(len(report.steps), "step")]
    undone = sum(step.undone for step in report.steps)
    if undone:
        parts[0] += f" ({undone:,} undone)"
    if report.seconds is not None:
        parts.append(_duration(report.seconds))
    tokens = sum(report.tokens.values())
    if tokens:
        parts.append(counted(tokens, "token"))
    return parts


def _duration(seconds: int) -> str:
    minutes, seconds = divmod(seconds, 60)
    hours, minutes = divmod(minutes, 60)
    if hours:
        return f"{hours}h{minutes:02}m"
    if minutes:
        return f"{minutes}m{seconds:02}s"
    return f"{seconds}s"


def shortened(line: str, limit: int) -> str:
    return line if len(line) <= limit else line[: limit - 1] + "…"


def file_name(file: FileFacts) -> str:
    """Names a file on one line, with its old name if it was moved."""
    name = f"{file.old_path} → {file.path}" if file.old_path else file.path
    return name.replace("\n", " ")


def file_tally(files: tuple[FileFacts, ...]) -> str:
    added, removed = sum(file.added for file in files), sum(file.removed for file in files)
    return f"{counted(len(files), 'file')}, +{added:,} −{removed:,}"


def stage_words(stage: StageFacts) -> str:
    state = stage.state.replace("_", " ").replace("sign off", "sign-off")
    if stage.attempts > 1:
        return f"{state}, {counted(stage.attempts, 'attempt')}"
    return state


def when_words(intervention: Intervention) -> str:
    if intervention.kind == "denial":
        return f"step {intervention.step}"
    return f"after step {intervention.step}" if intervention.step else "at the start"


def redaction_words(report: Report) -> str:
    if report.redacted is None:
        return "Secrets were not redacted."
    if not report.redacted:
        return "No secrets were found to redact."
    return f"Redacted {counted(len(report.redacted), 'secret')}."
