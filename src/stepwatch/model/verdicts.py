"""Verdicts, and the verifications that earn them."""

from collections.abc import Iterable, MutableMapping
from enum import StrEnum

from msgspec import Struct, field

from stepwatch.model.contract import Check
from stepwatch.model.findings import Finding

NOT_IN_THE_COPY = "not in the copy"
FOREIGN = "reached where the bundle was made, not here"
"""A verification's note, which opening a bundle adds."""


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


class Failure(Struct, frozen=True, omit_defaults=True):
    """A failing test, or a file of tests that does not load."""

    id: str
    new: bool = False
    """It did not fail at the baseline."""
    file: str = ""
    name: str = ""
    unit: str = ""
    broken: bool = False
    output: str = ""

    @property
    def without_output(self) -> "Failure":
        return Failure(self.id, self.new, self.file, self.name, self.unit, self.broken)


class CheckResult(Struct, frozen=True, omit_defaults=True):
    name: str
    verdict: Verdict
    seconds: float = 0.0
    exit_code: int | None = None
    output: str = ""
    failed: tuple[str, ...] = ()
    """With no `runner`, these are only what the output seems to name."""
    cause: str = ""
    """Why it could not run, why it needs review, or the last error that it printed."""
    runner: str = ""
    """Those that gave per-test results. Empty if it goes by its exit code."""
    passed: int = 0
    skipped: int = 0
    new: tuple[str, ...] = ()
    """Those of `failed` that did not fail at the baseline."""
    flaky: tuple[str, ...] = ()
    failures: tuple[Failure, ...] = ()
    """The first of `failed` in full, the new ones in front."""
    masked: tuple[Failure, ...] = ()
    """They fail with the baseline's tests and set-up put back, and not as the tree stands."""
    is_new: bool = False
    """It fails in a way that it did not at the baseline."""
    cannot_compare: bool = False
    """It was red at the baseline too, and nothing tells whether it has got worse."""
    lenient: bool = False
    """It fails in a stage that old failures kept from running."""
    hidden: bool = False
    """The agent may learn how many failed, and nothing else."""


class Verification(Struct):
    """One run of some checks on one tree."""

    id: str
    tree: str
    label: str
    checks: tuple[Check, ...]
    automatic: bool
    started: float
    baseline: str = ""
    aside: bool = False
    """It has a baseline of its own, so it is not the run's verdict on that tree."""
    running: bool = True
    ended: float = 0.0
    phase: str = ""
    """What it is doing, once the checks have run on the tree itself."""
    findings: tuple[Finding, ...] = ()
    isolation: str | None = None
    notes: tuple[str, ...] = ()
    output: MutableMapping[str, str] = field(default_factory=dict)
    """By check, for those that have started."""
    results: dict[str, CheckResult] = field(default_factory=dict)

    @property
    def verdict(self) -> Verdict | None:
        """The worst of its checks' verdicts. None unless every check has a result."""
        if self.running or any(check.name not in self.results for check in self.checks):
            return None
        return worst(result.verdict for result in self.results.values())

    @property
    def is_foreign(self) -> bool:
        """Whether it came in a bundle."""
        return FOREIGN in self.notes

    @property
    def relevant_notes(self) -> tuple[str, ...]:
        """The notes to show: what the room lacks matters only where something went wrong."""
        if self.verdict != Verdict.PASS:
            return self.notes
        return tuple(note for note in self.notes if not note.startswith(NOT_IN_THE_COPY))

    @property
    def confirmed(self) -> tuple[tuple[str, str], ...]:
        """Each check and test that has failed twice. A check that fails as a whole has no test."""
        found = []
        for result in self.results.values():
            tests = [*result.new, *(failure.id for failure in result.masked)]
            if result.is_new and not tests:
                tests = [""]
            found += [(result.name, test) for test in tests]
        return tuple(found)

    @property
    def score(self) -> float | None:
        """The weighted share of checks passed."""
        total = sum(check.weight for check in self.checks)
        if self.verdict is None or not total:
            return None
        passed = (c for c in self.checks if self.results[c.name].verdict == Verdict.PASS)
        return sum(check.weight for check in passed) / total
