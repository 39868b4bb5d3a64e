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
    """The tests fail only with the baseline's tests put back."""
    silent: bool = False
    """The check exits with 0 and reports no tests."""
    errs: bool = False
    """The check cannot run at all."""
    unproven: bool = False
    """A goal that was red at the start, and may never have been green. Searched only on request."""

    @property
    def key(self) -> tuple[object, ...]:
        return self.check, frozenset(test.id for test in self.tests), self.masked, self.errs


class Culprit(Struct, frozen=True, omit_defaults=True):
    """The change that turned the checks red."""

    author: Author
    step: int
    """The step itself; for another author, the last step before the change."""
    before: Checkpoint
    after: Checkpoint
    at: float
    shared: bool = False


class Bisection(Struct):
    """One search for a culprit."""

    id: str
    tree: str
    symptom: Symptom
    arrival: float
    """When the work tree became that tree."""
    running: bool = True
    runs: int = 0
    culprit: Culprit | None = None
    cause: str = ""
    """Why there is no culprit. Empty if the search was stopped."""


def symptom_of(verification: Verification) -> Symptom | None:
    """Gives what a search should look for; None unless something may have been broken."""
    for find in _new_failure, _new_error, _masked_failure, _unmet_goal:
        if symptom := find(verification):
            return symptom
    return None


def _new_failure(verification: Verification) -> Symptom | None:
    """Finds a check that fails as it did not at the baseline. Hidden ones come last."""
    for check in sorted(verification.checks, key=lambda check: bool(check.hidden)):
        result = verification.results.get(check.name)
        if result and result.verdict == Verdict.FAIL and result.is_new:
            return Symptom(
                replace(check, lenient=result.lenient),
                tuple(failure.without_output for failure in result.failures if failure.new),
                silent=result.exit_code == 0 and not result.runner,
            )
    return None


def _new_error(verification: Verification) -> Symptom | None:
    """Finds a check that could run at the baseline and cannot now."""
    if verification.verdict != Verdict.ERROR:
        return None
    for check in verification.checks:
        result = verification.results[check.name]
        # A timeout has no exit code. It is not searched for, since each try would take as long.
        if result.is_new and result.exit_code is not None:
            return Symptom(check, errs=True)
    return None


def _masked_failure(verification: Verification) -> Symptom | None:
    """Finds tests that fail only when the baseline's are put back."""
    if verification.verdict != Verdict.REVIEW:
        return None
    for check in verification.checks:
        masked = verification.results[check.name].masked
        if tests := tuple(failure.without_output for failure in masked if failure.new):
            return Symptom(check, tests, masked=True)
    return None


def _unmet_goal(verification: Verification) -> Symptom | None:
    """Finds a check that must pass, and fails as it did at the baseline."""
    for check in verification.checks:
        result = verification.results[check.name]
        if check.is_required and result.verdict == Verdict.FAIL:
            tests = tuple(failure.without_output for failure in result.failures)
            return Symptom(check, tests, unproven=True)
    return None
