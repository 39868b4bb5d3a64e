"""The search for the change that broke the checks, and what it found."""

from msgspec import Struct
from msgspec.structs import replace

from stepwatch.model.checkpoints import Author, Checkpoint
from stepwatch.model.contract import Check
from stepwatch.model.verdicts import Failure, Verdict, Verification


class Symptom(Struct, frozen=True, omit_defaults=True):
    """What makes a tree red, for one search."""

    check: Check
    tests: tuple[Failure, ...] = ()
    """Any of these failing. With none, the check failing as a whole."""
    masked: bool = False
    """They fail only with the baseline's tests put back."""
    silent: bool = False
    """It exits with 0 and reports no tests."""
    errs: bool = False
    """It cannot run at all."""
    unproven: bool = False
    """A goal that was red at the start, and may never have been green. Searched only on request."""

    @property
    def key(self) -> tuple[object, ...]:
        return self.check, frozenset(test.id for test in self.tests), self.masked, self.errs


class Culprit(Struct, frozen=True, omit_defaults=True):
    author: Author
    step: int
    """The step itself; for another author, the last step before the change."""
    before: Checkpoint
    after: Checkpoint
    at: float
    shared: bool = False


class Bisection(Struct):
    id: str
    tree: str
    symptom: Symptom
    arrival: float
    running: bool = True
    runs: int = 0
    culprit: Culprit | None = None
    cause: str = ""
    """Why there is no culprit. Empty if the search was stopped."""


def symptom_of(verification: Verification) -> Symptom | None:
    """None unless something may have been broken since the baseline."""
    for check in sorted(verification.checks, key=lambda check: bool(check.hidden)):
        result = verification.results.get(check.name)
        if result and result.verdict == Verdict.FAIL and result.is_new:
            tests = tuple(failure.bare for failure in result.failures if failure.new)
            return Symptom(
                replace(check, lenient=result.lenient),
                tests,
                silent=result.exit_code == 0 and not result.runner,
            )
    for check in verification.checks if verification.verdict == Verdict.ERROR else ():
        result = verification.results[check.name]
        if result.is_new and result.exit_code is not None:  # Each try of a timeout would be one.
            return Symptom(check, errs=True)
    for check in verification.checks if verification.verdict == Verdict.REVIEW else ():
        if masked := tuple(f.bare for f in verification.results[check.name].masked if f.new):
            return Symptom(check, masked, masked=True)
    for check in verification.checks:
        if (
            check.is_required
            and (result := verification.results[check.name]).verdict == Verdict.FAIL
        ):
            return Symptom(check, tuple(f.bare for f in result.failures), unproven=True)
    return None
