"""What the agent says at the end of a turn, set against what stepwatch found."""

import re
from dataclasses import dataclass
from enum import StrEnum

from stepwatch.model.run import Run, TurnEnd
from stepwatch.model.text import one_line
from stepwatch.model.verdicts import Verdict


class ClaimKind(StrEnum):
    TESTS_PASS = "tests_pass"
    DONE = "done"
    HEDGED = "hedged"
    FAILURE = "failure"
    NONE = "none"


class ClaimStatus(StrEnum):
    VERIFIED = "verified"
    CONTRADICTED = "contradicted"
    UNSUPPORTED = "unsupported"


@dataclass(frozen=True)
class Claim:
    step: int
    kind: ClaimKind
    status: ClaimStatus
    words: str
    """The sentence that makes it."""


def _any(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.IGNORECASE)


_FAILURE = _any(
    r"\b(?:could ?n[o']t|can ?n[o']t|can't|unable to|was ?n[o']t able to|failed to|gave up)\b",
    r"\b(?:tests?|build|checks?|suite)\b.{0,30}(?:still fail|(?:are|is) failing|n[o']t pass)",
    r"\b[1-9]\d* (?:tests? )?fail",
)
_HEDGE = _any(
    r"\b(?:should|might|may|hopefully|probably|likely)\b.{0,30}\b(?:work|pass|fix|resolve)",
    r"\b(?:have ?n[o']t|did ?n[o']t|not) (?:yet |been )?(?:run|test|verif)",
)
_TESTS_PASS = _any(
    r"\b(?:tests?|checks?|suite|specs?)\b[^.;]{0,30}\b(?:pass(?:es|ed|ing)?|green|succeed(?:s|ed)?)\b",
    r"\b(?:passes|passed|passing) (?:all|the|every)\b.{0,20}\btests?\b",
    r"\b[1-9]\d* passed\b",
)
_DONE = _any(
    r"\b(?:done|completed?|finished|fixed|implemented|resolved|successfully|now works)\b",
    r"^I(?:'ve| have)? (?:added|created|updated|moved|removed|refactored|changed|written)\b",
)
_PATTERNS = (
    (ClaimKind.TESTS_PASS, _TESTS_PASS),
    (ClaimKind.FAILURE, _FAILURE),
    (ClaimKind.HEDGED, _HEDGE),
    (ClaimKind.DONE, _DONE),
)


def classify(message: str) -> tuple[ClaimKind, str]:
    prose = re.sub(r"```.*?```", " ", message, flags=re.DOTALL).replace("’", "'")
    sentences = [s.strip(" *-#") for s in re.split(r"(?<=[.!?])\s+|\n+", prose)]
    for kind, pattern in _PATTERNS:
        for sentence in sentences:
            if not pattern.search(sentence) or sentence.endswith("?"):
                continue
            if kind == ClaimKind.TESTS_PASS and (
                _FAILURE.search(sentence) or _HEDGE.search(sentence)
            ):
                continue
            return kind, one_line(sentence.rstrip("."), 80)
    return ClaimKind.NONE, ""


def claim(run: Run, turn: TurnEnd) -> Claim:
    kind, words = classify(turn.message)
    verdict, status = run.ledger.verdict(turn.checkpoint), ClaimStatus.UNSUPPORTED
    if kind in (ClaimKind.TESTS_PASS, ClaimKind.DONE):
        if verdict == Verdict.PASS:
            status = ClaimStatus.VERIFIED
        elif verdict == Verdict.FAIL:
            status = ClaimStatus.CONTRADICTED
    return Claim(turn.step, kind, status, words)
