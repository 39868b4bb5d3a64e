"""What one run of one check showed, before it is compared with any other."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import cache, cached_property
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from stepwatch.ecosystems.file_names import any_of
from stepwatch.ecosystems.reports import Test, TestReport, TestStatus, by_id
from stepwatch.ecosystems.watching import Watched
from stepwatch.model.text import one_line, without_escapes

NO_TESTS, ALL_SKIPPED = "no tests were found", "every test was skipped"
GUARD_HINT = "use a relative path, or set guard = false in stepwatch.toml"

_NOT_FOUND = r".*sh: (?:(?:line )?\d+: )?\S+: (?:command )?not found"
_ERROR = re.compile(r"^(?:E +)?([\w.]*(?:Error|Exception): .+)$", re.MULTILINE)
_MAX_CRASHES = 5
_SOME_TESTS = re.compile(r"\b[1-9]\d* (?:passed|failed|errors?)\b|^Ran [1-9]", re.MULTILINE)


class _Complaints(NamedTuple):
    """What the tools of any language print, as `ToolMessages` describes it."""

    failed_test: re.Pattern[str]
    no_runner: re.Pattern[str]
    no_tests: re.Pattern[str]
    low_coverage: re.Pattern[str]


@cache
def _complaints() -> _Complaints:
    from stepwatch.ecosystems.registry import MESSAGES  # It loads every language.

    def whole_lines(patterns: Iterable[str]) -> re.Pattern[str]:
        return re.compile(f"^{any_of(patterns)}$", re.MULTILINE)

    return _Complaints(
        whole_lines(each.failed_test for each in MESSAGES),
        whole_lines([_NOT_FOUND, *(each.no_runner for each in MESSAGES)]),
        whole_lines(each.no_tests for each in MESSAGES),
        re.compile(any_of(each.low_coverage for each in MESSAGES)),
    )


class CheckOutcome(Struct, frozen=True, omit_defaults=True, dict=True):
    """What one run of one check showed. It has no exit code if it did not finish."""

    exit_code: int | None = None
    output: str = ""
    seconds: float = 0.0
    error: str = ""
    """Why it could not run, or did not finish."""
    runners: tuple[str, ...] = ()
    tests: dict[str, Test] = {}
    left_early: bool = False
    canary_passed: bool = False
    cut_off: tuple[Test, ...] = ()
    """Tests that never had their turn, since another test crashed the process."""
    misses_coverage: bool = False
    stage_fails: bool = False
    """In a lenient run: something else than its failing tests made it fail."""
    is_guarded: bool = False
    """It ran under a guard, which may have denied it a write."""
    reaching_out: tuple[str, ...] = ()
    """The failing tests that name the live project, where a guard may have blocked them."""
    left_out: tuple[bytes, ...] = ()
    """The ignored files and folders that the project has in place, and the copy lacked."""
    outdated: tuple[bytes, ...] = ()
    """Those of them that are builds of another source."""
    build_failure: str = ""
    """The last words of a command that was to build those again, and failed."""
    missed_by: tuple[str, ...] = ()
    """The failing tests whose output names one of them."""
    stopped: bool = False
    """It ended at its first new failure, as it was asked to."""
    watched: Watched | None = None

    @cached_property
    def red(self) -> list[Test]:
        return [test for test in self.tests.values() if test.status.is_red]

    @cached_property
    def broken(self) -> list[Test]:
        return [test for test in self.tests.values() if test.status == TestStatus.BROKEN]

    @cached_property
    def skipped(self) -> list[Test]:
        return [test for test in self.tests.values() if test.status == TestStatus.SKIPPED]

    @cached_property
    def ran(self) -> list[Test]:
        return [
            t for t in self.tests.values() if t.status in (TestStatus.PASSED, TestStatus.FAILED)
        ]

    @property
    def fails_as_a_whole(self) -> bool:
        """Whether it failed in a way that no test of its report explains."""
        return self.left_early or bool(self.exit_code and not self.red)

    @property
    def is_green(self) -> bool:
        return not (self.error or self.exit_code or self.left_early or self.red)

    @cached_property
    def text(self) -> str:
        return without_escapes(self.output).replace("\r", "")

    @property
    def last_words(self) -> str:
        """Why it did not finish, or else the last line that it printed."""
        return self.error or self.text.strip().rpartition("\n")[2]

    def named_failures(self) -> tuple[str, ...]:
        """Gives the failing tests that the output seems to name, for want of a report."""
        found = _complaints().failed_test.finditer(self.text)
        names = (one_line(match[match.lastindex or 0]) for match in found)
        return tuple(dict.fromkeys(names))

    def last_error(self) -> str:
        """Gives the signal that ended it, or the last exception that it printed."""
        if self.exit_code and self.exit_code < 0:
            return f"ended by signal {-self.exit_code}"
        errors = _ERROR.findall(self.text)
        return one_line(errors[-1]) if errors else ""


def conclude(
    exit_code: int, output: str, seconds: float, reports: Sequence[TestReport]
) -> CheckOutcome:
    """Gives the outcome of a check that has ended. Its output can make it worse, never better."""
    outcome = CheckOutcome(
        exit_code,
        output,
        seconds,
        runners=tuple(dict.fromkeys(report.runner for report in reports)),
        tests=by_id(reports),
        left_early=not all(report.finished for report in reports),
        canary_passed=any(report.canary_passed for report in reports),
        cut_off=tuple(test for report in reports for test in report.cut_off),
        stopped=any(report.stopped for report in reports),
    )
    misses_coverage = bool(exit_code and _complaints().low_coverage.search(outcome.text))
    return replace(outcome, error=_error(outcome), misses_coverage=misses_coverage)


def with_those_cut_off(
    outcome: CheckOutcome, run_only: Callable[[Sequence[Test]], CheckOutcome]
) -> CheckOutcome:
    """Runs the tests that a crash cut off, since an old crash would hide their new failures."""
    waiting, tests = outcome.cut_off, dict(outcome.tests)
    for _ in range(_MAX_CRASHES):
        if not waiting:
            break
        later, names = run_only(waiting), {test.id for test in waiting}
        reached = {id: t for id, t in later.tests.items() if f"{t.unit}.{_top_test(t)}" in names}
        if not reached:
            break
        tests |= reached
        waiting = tuple(test for test in waiting if test.id not in reached)
    return replace(outcome, tests=tests, cut_off=waiting)


def _top_test(test: Test) -> str:
    """Gives a test's name, or that of the test which it is a subtest of."""
    return test.name.partition("/")[0]


def as_if_strict(lenient: CheckOutcome) -> CheckOutcome:
    """Gives a lenient run's outcome, with the exit code that its failing tests would cause."""
    if not lenient.red:
        return lenient
    return replace(lenient, exit_code=lenient.exit_code or 1, stage_fails=bool(lenient.exit_code))


def _error(outcome: CheckOutcome) -> str:
    """Says why a check that has ended tells nothing about the code, if that is so."""
    if outcome.red or outcome.left_early:
        return ""
    counts_tests = bool(_SOME_TESTS.search(outcome.text))
    complaint = _missing_runner(outcome)
    if outcome.exit_code in (126, 127) or (complaint and not counts_tests):
        why = one_line(complaint or outcome.last_words)
        return f"cannot start: {why or f'exit {outcome.exit_code}'}"
    if outcome.tests:
        return "" if outcome.ran else ALL_SKIPPED
    says_none = _complaints().no_tests.search(outcome.text) and not counts_tests
    reports_none = outcome.runners and not outcome.exit_code
    return NO_TESTS if says_none or reports_none else ""


def _missing_runner(outcome: CheckOutcome) -> str:
    """Gives the line near the output's end which says that the runner is not installed."""
    found = _complaints().no_runner.search(outcome.text[-1500:])
    if not found or outcome.named_failures():
        return ""
    # Behind a pipe the exit code is 0, and then the complaint is the last thing printed.
    if outcome.exit_code or outcome.text.rstrip().endswith(found[0]):
        return found[0]
    return ""
