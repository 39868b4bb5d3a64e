"""The short words and signs that the screen and the log share."""

from stepwatch.model.calls import Action
from stepwatch.model.contract import Contract
from stepwatch.model.events import StageChanged
from stepwatch.model.rows import Remark, RemarkKind
from stepwatch.model.states import StageState
from stepwatch.model.text import counted, one_line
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

UNTESTED_SIGN = "○"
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
    """Gives a bar as high as a score from 0 to 1. Only a whole score is a full bar."""
    return BARS[min(max(int(score * (len(BARS) - 1)), 0), len(BARS) - 1)]


def other_worktree_words(worktree: str) -> str:
    return f"its work is in a worktree that the checks do not cover: {one_line(worktree)}"


def expectations_words(count: int) -> str:
    return f"{counted(count, 'expectation')} changed, and the new tests pass"


def remark_words(remark: Remark) -> str:
    label = _REMARK_LABELS[remark.kind]
    return f"{label} {one_line(remark.text)}" if remark.text else label.rstrip(":")


def result_words(result: CheckResult) -> str:
    """Says what a check's verdict rests on, and how long it took."""
    parts = []
    if result.runner:
        counts = {
            "failed": len(result.failed),
            "flaky": len(result.flaky),
            "passed": result.passed,
            "skipped": result.skipped,
        }
        parts = [f"{count:,} {word}" for word, count in counts.items() if count]
    elif result.verdict != Verdict.ERROR:
        parts = ["by exit code"]
    if result.partial:
        parts.append("ended at this red")
    if result.cannot_compare:
        parts.append("cannot compare")
    return ", ".join([*parts, f"{result.seconds:.1f}s"])


def failure_words(result: CheckResult, baseline: str) -> list[tuple[str, str]]:
    """Gives a mark and an id for each failure, the new ones first."""
    new = set(result.new)
    if not baseline or not result.runner or result.cannot_compare:
        rest = "fails"
    elif baseline == START:
        rest = "from the start"
    else:
        rest = f"as at {baseline}"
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
    """Gives words such as "stage 2/3 (tests)"."""
    number = f"stage {place + 1}"
    name = contract.stages[place].name
    words = f"{number}/{len(contract.stages)}"
    return words if name == number else f"{words} ({name})"


def stage_words(contract: Contract, event: StageChanged) -> str:
    state = "goes on" if event.again else STAGE_STATES[event.state]
    return f"{stage_name(contract, event.place)} {state}"
