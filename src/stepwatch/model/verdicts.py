"""Verdicts, and the verifications that earn them."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import StrEnum

from msgspec import Struct

from stepwatch.model.contract import Check


class Verdict(StrEnum):
    """From worst to best."""

    FAIL = "fail"
    ERROR = "error"
    REVIEW = "review"
    NO_WORSE = "no_worse"
    PASS = "pass"

    @property
    def good(self) -> bool:
        return self in (Verdict.PASS, Verdict.NO_WORSE)


def worst(verdicts: Iterable[Verdict]) -> Verdict | None:
    return min(verdicts, key=list(Verdict).index, default=None)


class CheckResult(Struct, frozen=True, omit_defaults=True):
    name: str
    verdict: Verdict
    seconds: float = 0.0
    exit_code: int | None = None
    output: str = ""
    failed: tuple[str, ...] = ()
    """The failing tests that the output names. They never decide the verdict."""
    cause: str = ""
    """Why it could not run or did not finish, or the last error that it printed."""


@dataclass
class Verification:
    """One run of some checks on one tree."""

    id: str
    tree: str
    label: str
    checks: tuple[Check, ...]
    automatic: bool
    started: float
    running: bool = True
    isolation: str | None = None
    notes: tuple[str, ...] = ()
    output: dict[str, str] = field(default_factory=dict)
    """By check, for those that have started."""
    results: dict[str, CheckResult] = field(default_factory=dict)

    @property
    def verdict(self) -> Verdict | None:
        """None unless every check has a result: a stopped verification proves nothing."""
        if self.running or any(check.name not in self.results for check in self.checks):
            return None
        return worst(result.verdict for result in self.results.values())

    @property
    def score(self) -> float | None:
        """The weighted share of checks passed."""
        total = sum(check.weight for check in self.checks)
        if self.verdict is None or not total:
            return None
        return sum(c.weight for c in self.checks if self.results[c.name].verdict.good) / total
