"""The short words and signs that the screen and the log share."""

from stepwatch.model.calls import Action
from stepwatch.model.rows import Kind, Remark
from stepwatch.model.text import one_line
from stepwatch.model.verdicts import CheckResult, Verdict

START = "the start"
"""The name of a baseline that has taken nothing in."""

VERBS = {
    Action.READ: "read",
    Action.WRITE: "write",
    Action.SEARCH: "find",
    Action.COMMAND: "run",
    Action.SPAWN: "spawn",
    Action.PLAN: "plan",
    Action.NAVIGATE: "go",
    Action.FETCH: "fetch",
    Action.REASON: "think",
}
VERDICT_SIGNS = {
    Verdict.FAIL: "✗",
    Verdict.ERROR: "!",
    Verdict.REVIEW: "?",
    Verdict.NO_WORSE: "=",
    Verdict.PASS: "✓",
}
_REMARK_LABELS = {
    Kind.START: "○",
    Kind.PROMPT: "you:",
    Kind.MESSAGE: "agent:",
    Kind.NOTE: "handed back:",
    Kind.EVIDENCE: "sent back:",
    Kind.USER_EDIT: "you edited",
    Kind.OUTSIDE_EDIT: "changed between steps:",
    Kind.NAME: "checkpoint",
    Kind.ROLLBACK: "↶",
    Kind.NOTICE: "·",
}


def remark_words(remark: Remark) -> str:
    label = _REMARK_LABELS[remark.kind]
    return f"{label} {one_line(remark.text)}" if remark.text else label.rstrip(":")


def result_words(result: CheckResult) -> str:
    """What a check's verdict rests on."""
    counts = (len(result.failed), "failed"), (len(result.flaky), "flaky"), (result.passed, "passed")
    tally = [f"{n:,} {word}" for n, word in (*counts, (result.skipped, "skipped")) if n]
    parts = tally if result.runner else ["by exit code"] * (result.verdict != Verdict.ERROR)
    parts += ["cannot compare"] * result.cannot_compare
    return ", ".join([*parts, f"{result.seconds:.1f}s"])


def failure_words(result: CheckResult, baseline: str) -> list[tuple[str, str]]:
    """A mark and an id for each failure, the new ones first."""
    new = set(result.new)
    told = baseline and result.runner and not result.cannot_compare
    rest = ("from the start" if baseline == START else f"as at {baseline}") if told else "fails"
    return [
        *(("new", id) for id in result.new),
        *(("masked", failure.id) for failure in result.masked),
        *((rest, id) for id in result.failed if id not in new),
        *(("flaky", id) for id in result.flaky),
    ]
