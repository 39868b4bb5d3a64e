"""The short words and signs that the screen and the log share."""

from stepwatch.model.calls import Action
from stepwatch.model.contract import Contract
from stepwatch.model.events import StageChanged
from stepwatch.model.rows import Remark, RemarkKind
from stepwatch.model.states import StageState
from stepwatch.model.text import one_line
from stepwatch.model.verdicts import CheckResult, Verdict

START = "the start"
"""The name of a baseline that has taken nothing in."""

NO_HOOKS = "No hooks: step boundaries are approximate, and a long stop can lose a model reply."
PAUSED_BY_USER = "paused by you"
PAUSED_FOR_ROLLBACK = "paused for a rollback"
STOPPED_BY_USER = "stopped by you"
EXPORTED_EARLY = "it was exported before its end"
NEEDS_REVIEW = "needs your review"
"""How a run with no checks ends."""

PREFIX = "[stepwatch]"
"""How all that stepwatch says to an agent begins."""

NOT_RUN, DENIED_BY_GATE = "Not run: ", "Denied: "
DENIED_BY_USER, NOT_APPROVED = "Denied by you", "Not approved by you"
"""How a refused call's output begins. Journals hold these and the ends above: none may change."""

DENIED_A_CALL, RAN_A_CALL = "denied a call that ", "could not stop a call that "
"""How a gate's finding begins, and how it does once the call is known to have run."""

COMPACTED, INTERRUPTED = "conversation compacted", "interrupted"
ACCEPTED = "you accepted the changed tests and set-up"
"""Notices that exports and reports look for."""

BARS = "▁▂▃▄▅▆▇█"
ACTION_VERBS = {
    Action.READ: "read",
    Action.WRITE: "write",
    Action.SEARCH: "find",
    Action.COMMAND: "run",
    Action.SPAWN: "spawn",
    Action.PLAN: "plan",
    Action.NAVIGATE: "look",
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
    RemarkKind.START: "○",
    RemarkKind.PROMPT: "you:",
    RemarkKind.MESSAGE: "agent:",
    RemarkKind.NOTE: "handed back:",
    RemarkKind.EVIDENCE: "sent back:",
    RemarkKind.USER_EDIT: "you edited",
    RemarkKind.OUTSIDE_EDIT: "changed between steps:",
    RemarkKind.NAME: "checkpoint",
    RemarkKind.ROLLBACK: "↶",
    RemarkKind.NOTICE: "·",
    RemarkKind.ALARM: "‖",
    RemarkKind.STAGE: "◆",
}


def score_bar(score: float) -> str:
    """Only a whole score is a full bar."""
    return BARS[min(max(int(score * (len(BARS) - 1)), 0), len(BARS) - 1)]


def away_words(worktree: str) -> str:
    return f"its work is in a worktree that the checks do not cover: {one_line(worktree)}"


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


STAGE_STATES = {
    StageState.WAITING: "waits",
    StageState.ACTIVE: "begins",
    StageState.RETRYING: "is tried again",
    StageState.AWAITS_SIGN_OFF: "awaits your sign-off",
    StageState.PASSED: "has passed",
    StageState.FAILED: "has failed",
}


def stage_name(contract: Contract, place: int) -> str:
    name, number = contract.stages[place].name, f"stage {place + 1}"
    return f"{number}/{len(contract.stages)}" + f" ({name})" * (name != number)


def stage_words(contract: Contract, event: StageChanged) -> str:
    state = "goes on" if event.again else STAGE_STATES[event.state]
    return f"{stage_name(contract, event.place)} {state}"
