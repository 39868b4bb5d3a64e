"""Verdicts, and the verifications that earn them."""

from collections.abc import Collection, Iterable, MutableMapping
from enum import StrEnum

from msgspec import Struct, field
from msgspec.structs import replace

from stepwatch.model.contract import Check
from stepwatch.model.findings import UNTESTED, Finding, Level
from stepwatch.model.proof import Proof

NOT_IN_THE_COPY = "not in the copy"
OLDER_THAN_ITS_SOURCE = "older than its source"
LEFT_OUT = "left out, though the project declares them"
FOREIGN = "reached where the bundle was made, not here"
"""A verification's note, which opening a bundle adds."""
_LEFT_TO_REVIEW = "some changes to the tests are accepted, and others are not yet"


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
    partial: bool = False
    """It is a red that was confirmed before all tests had run."""
    lacks_proof: bool = False
    """It needs review only because the contract requires proof."""
    passes_once_accepted: bool = False
    """It needs review, and would be `pass` with no new run once the changes are accepted."""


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
    proof: Proof | None = None
    """None unless its tests pass, or fail no more than they did."""
    to_accept: tuple[str, ...] = ()
    """The files whose changes a `review` may rest on."""
    early_red: "Verification | None" = None
    """A red that it confirmed before it had ended, as a verification of that one check."""

    @property
    def is_partial(self) -> bool:
        """Whether it is an early red, which leaves the other tests and checks open."""
        return any(result.partial for result in self.results.values())

    @property
    def verdict(self) -> Verdict | None:
        """The worst of its checks' verdicts. None unless every check has a result."""
        if self.running or any(check.name not in self.results for check in self.checks):
            return None
        return worst(result.verdict for result in self.results.values())

    def once_accepted(self, paths: Collection[str], at: float) -> "Verification | None":
        """Gives what stands once these files, or with none all, are accepted. None takes a run."""
        in_review = [one for one in self.results.values() if one.verdict == Verdict.REVIEW]
        if self.verdict != Verdict.REVIEW or not all(one.passes_once_accepted for one in in_review):
            return None
        left = tuple(path for path in self.to_accept if paths and path not in paths)
        findings = self._findings_left(left)
        if left and not any(finding.path in left for finding in findings):
            return None  # No run has shown whether the other changes matter.
        results = dict(self.results)
        for result in in_review:
            masked = tuple(test for test in result.masked if left and test.file not in paths)
            results[result.name] = replace(result, masked=masked, cause=_LEFT_TO_REVIEW)
            if not left:
                results[result.name] = replace(result, verdict=Verdict.PASS, masked=(), cause="")
        return replace(
            self,
            id=f"{self.id}+",
            started=at,
            ended=at,
            findings=findings,
            results=results,
            to_accept=left,
        )

    def _findings_left(self, unaccepted: Collection[str]) -> tuple[Finding, ...]:
        """Gives the findings that stand. With no review left, an untested change is a warning."""
        left = [one for one in self.findings if one.path in unaccepted or not one.may_be_accepted]
        if unaccepted:
            return tuple(left)
        return tuple(
            replace(one, level=Level.WARN) if one.kind == UNTESTED else one for one in left
        )

    @property
    def is_foreign(self) -> bool:
        """Whether it came in a bundle."""
        return FOREIGN in self.notes

    @property
    def relevant_notes(self) -> tuple[str, ...]:
        """The notes that bear on the verdict."""
        return tuple(filter(self._bears_on_verdict, self.notes))

    def _bears_on_verdict(self, note: str) -> bool:
        """What the room lacks matters where tests fail, unless they passed without it before."""
        what, _, paths = note.partition(": ")
        if what == LEFT_OUT:
            return self.verdict not in (Verdict.FAIL, Verdict.ERROR)
        if what != NOT_IN_THE_COPY and not what.startswith(OLDER_THAN_ITS_SOURCE):
            return True
        names = [name.strip('"/') for name in paths.split(", ")]
        for result in self.results.values():
            has_failed = result.verdict in (Verdict.FAIL, Verdict.ERROR, Verdict.NO_WORSE)
            if has_failed and (not result.is_new or any(name in result.output for name in names)):
                return True
        return False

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
        if self.verdict is None or self.is_partial or not total:
            return None
        passed = (c for c in self.checks if self.results[c.name].verdict == Verdict.PASS)
        return sum(check.weight for check in passed) / total
