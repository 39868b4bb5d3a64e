"""The short words and signs that the screen and the log share."""

from stepwatch.model.calls import Action
from stepwatch.model.rows import Kind, Remark
from stepwatch.model.text import one_line
from stepwatch.model.verdicts import Verdict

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
