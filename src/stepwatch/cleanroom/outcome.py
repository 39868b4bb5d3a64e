"""What one run of one check showed, before it is compared with any other."""

import re
from collections.abc import Callable, Sequence
from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

from stepwatch.ecosystems.reports import Test, TestReport, TestStatus, by_id
from stepwatch.model.text import one_line, without_escapes

NO_TESTS, ALL_SKIPPED = "no tests were found", "every test was skipped"
GUARD_HINT = "use a relative path, or set guard = false in stepwatch.toml"

_FAILED = re.compile(
    r"^(?:(?:FAILED|ERROR) (\S+\.py(?:::.+?)?)(?: - .*)?"  # pytest
    r"|(?:FAIL|ERROR): [\w.]+ \(([\w.]+)\).*"  # unittest
    r"|\s*--- FAIL: (\S+).*"  # go test
    r"|test (\S+) \.\.\. FAILED"  # cargo test
    r"|\s*FAIL +(\S+\.[cm]?[jt]sx?).*"  # jest, vitest
    r"|\s*not ok \d+ - (.+))$",  # node --test
    re.MULTILINE,
)
_NO_RUNNER = re.compile(
    r"^(?:\S*python[\d.]*: No module named \w+"
    r"|.*sh: (?:(?:line )?\d+: )?\S+: (?:command )?not found"
    r"|make(?:\[\d+\])?: \S+: (?:No such file or directory|Command not found)"
    r"|make: \*\*\* No rule to make target [`'][^']+'\.  Stop\.)$",
    re.MULTILINE,
)
_ERROR = re.compile(r"^(?:E +)?([\w.]*(?:Error|Exception): .+)$", re.MULTILINE)
_NO_TESTS = re.compile(
    r"^(?:=* ?(?:no tests ran|\d+ deselected) in .*|Ran 0 tests in .*"
    r"|(?:Error: )?No tests? (?:files )?found.*)$",
    re.MULTILINE,
)
_COVERAGE_GATE = re.compile(
    r"Required test coverage .* not reached|Coverage failure: |coverage threshold .* not met"
    r"|Coverage for .* does not meet"
)
_CRASHES_MOST = 5
_SOME_TESTS = re.compile(r"\b[1-9]\d* (?:passed|failed|errors?)\b|^Ran [1-9]", re.MULTILINE)


class CheckOutcome(Struct, frozen=True, omit_defaults=True, dict=True):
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
        """In a way that no test of its report explains."""
        return self.left_early or bool(self.exit_code and not self.red)

    @property
    def is_green(self) -> bool:
        return not (self.error or self.exit_code or self.left_early or self.red)

    @cached_property
    def text(self) -> str:
        return without_escapes(self.output).replace("\r", "")

    def named_failures(self) -> tuple[str, ...]:
        """With no report: what the output seems to name."""
        names = (one_line(match[match.lastindex or 0]) for match in _FAILED.finditer(self.text))
        return tuple(dict.fromkeys(n.removeprefix("unittest.loader._FailedTest.") for n in names))

    def last_error(self) -> str:
        if self.exit_code and self.exit_code < 0:
            return f"ended by signal {-self.exit_code}"
        errors = _ERROR.findall(self.text)
        return one_line(errors[-1]) if errors else ""


def conclude(
    exit_code: int, output: str, seconds: float, reports: Sequence[TestReport]
) -> CheckOutcome:
    """The output can make an outcome worse, never better."""
    outcome = CheckOutcome(
        exit_code,
        output,
        seconds,
        runners=tuple(dict.fromkeys(report.runner for report in reports)),
        tests=by_id(reports),
        left_early=not all(report.finished for report in reports),
        canary_passed=any(report.canary_passed for report in reports),
        cut_off=tuple(test for report in reports for test in report.cut_off),
    )
    misses_coverage = bool(exit_code and _COVERAGE_GATE.search(outcome.text))
    return replace(outcome, error=_error(outcome), misses_coverage=misses_coverage)


def with_those_cut_off(
    outcome: CheckOutcome, run_only: Callable[[Sequence[Test]], CheckOutcome]
) -> CheckOutcome:
    """Runs the tests that a crash cut off, since an old crash would hide their new failures."""
    waiting, tests = outcome.cut_off, dict(outcome.tests)
    for _ in range(_CRASHES_MOST):
        if not waiting:
            break
        later, names = run_only(waiting), {test.id for test in waiting}
        reached = {id: t for id, t in later.tests.items() if f"{t.unit}.{_top(t)}" in names}
        if not reached:
            break
        tests |= reached
        waiting = tuple(test for test in waiting if test.id not in reached)
    return replace(outcome, tests=tests, cut_off=waiting)


def _top(test: Test) -> str:
    return test.name.partition("/")[0]


def as_if_strict(lenient: CheckOutcome) -> CheckOutcome:
    if not lenient.red:
        return lenient
    return replace(lenient, exit_code=lenient.exit_code or 1, stage_fails=bool(lenient.exit_code))


def _error(outcome: CheckOutcome) -> str:
    text, code = outcome.text, outcome.exit_code
    if outcome.red or outcome.left_early:
        return ""
    missing = _NO_RUNNER.search(text[-1500:]) if not outcome.named_failures() else None
    # Behind a pipe the exit code is 0, and then the complaint is the last thing printed.
    missing = missing if code or (missing and text.rstrip().endswith(missing[0])) else None
    if code in (126, 127) or (missing and not _SOME_TESTS.search(text)):
        last = missing[0] if missing else text.strip().rpartition("\n")[2]
        return f"cannot start: {one_line(last) or f'exit {code}'}"
    if outcome.tests and not outcome.ran:
        return ALL_SKIPPED
    says_none = _NO_TESTS.search(text) and not _SOME_TESTS.search(text)
    if not outcome.tests and (says_none or (outcome.runners and not code)):
        return NO_TESTS
    return ""
