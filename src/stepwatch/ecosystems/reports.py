"""What test runners report, test by test."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

MAX_REPORT_SIZE = 200_000_000
"""Bytes of one report."""
OUTPUT_FILE = "output"
_MAX_OUTPUT = 20_000
"""Characters that are kept of why one test failed."""


class TestStatus(StrEnum):
    """What became of a test, from worst to best."""

    __test__ = False

    BROKEN = "broken"
    """Not a test, but a file or package of tests that did not load or compile."""
    FAILED = "failed"
    PASSED = "passed"
    SKIPPED = "skipped"
    """Last, so that a test that one of several runs skips counts as run."""

    @property
    def is_red(self) -> bool:
        return self in (TestStatus.BROKEN, TestStatus.FAILED)


_RANKS = {status: rank for rank, status in enumerate(TestStatus)}


class Test(Struct, frozen=True, omit_defaults=True):
    """One test's result."""

    __test__ = False

    id: str
    """The same on every run, whatever the room's path and the test's line number."""
    status: TestStatus
    file: str = ""
    """From the project's root; empty if the runner does not tell."""
    name: str = ""
    """Its own name, with no file or class. A test that was moved is known by it."""
    unit: str = ""
    """What loads or compiles as one, where that is more than its file."""
    output: str = ""
    """Why it is red."""
    parts: tuple[str, ...] = ()
    """Its subtests that fail, where the runner does not report them as tests."""

    @property
    def group(self) -> str:
        """What a broken entry stands for. With no group, it stands for all tests."""
        return self.unit or self.file


class TestReport(Struct, frozen=True, omit_defaults=True):
    """The results of one start of a runner."""

    __test__ = False

    runner: str
    tests: tuple[Test, ...] = ()
    finished: bool = True
    """False if the process left before the runner had reached its end."""
    canary_passed: bool = False
    """A planted test that must fail was reported as passed."""
    cut_off: tuple[Test, ...] = ()
    """Tests that never had their turn, since another test crashed the process."""
    stopped: bool = False
    """It ended at its first new failure, as it was asked to."""


class GarbledReport(Exception):
    """A report that cannot be read. The message names the cause."""


@dataclass(frozen=True)
class Traces:
    """What a check that has ended leaves to read."""

    reports: Path
    """The folder that the check knew as `$STEPWATCH_REPORTS`."""
    root: Path
    """The check's copy of the project."""
    command: str
    started: float
    """Seconds since the epoch."""
    junit: str = ""
    """The contract's pattern for its JUnit files."""

    @property
    def output(self) -> Path:
        """All that the check printed."""
        return self.reports / OUTPUT_FILE


class _Line(Struct):
    runner: str | None = None
    test: Test | None = None
    canary_passed: bool = False
    finished: bool = False
    stopped: bool = False


def read_probe_report(file: Path) -> TestReport:
    """Reads the probes' own format: one JSON object a line, written as things happen.

    {"runner": NAME}, then any of {"test": {…}} and {"canary_passed": true}, and last
    {"finished": true}, which may have "stopped" too.
    """
    whole_lines = read_report_file(file).split(b"\n")[:-1]
    try:
        lines = [msgspec.json.decode(line, type=_Line) for line in whole_lines if line]
    except (msgspec.MsgspecError, UnicodeError) as error:
        raise GarbledReport(str(error)) from None
    if not (lines and lines[0].runner):
        raise GarbledReport("it does not name its runner")
    return TestReport(
        lines[0].runner,
        tests=tuple(line.test for line in lines if line.test),
        finished=any(line.finished for line in lines),
        canary_passed=any(line.canary_passed for line in lines),
        stopped=any(line.stopped for line in lines),
    )


def read_report_file(file: Path) -> bytes:
    """Reads a whole report, unless it is too large."""
    if file.stat().st_size > MAX_REPORT_SIZE:
        raise GarbledReport(f"it is over {MAX_REPORT_SIZE:,} bytes")
    return file.read_bytes()


def clipped(output: str) -> str:
    """Gives a test's output, with its middle left out if it is long."""
    output = output.strip("\n")
    if len(output) <= _MAX_OUTPUT:
        return output
    half = _MAX_OUTPUT // 2
    return f"{output[:half]}\n…\n{output[-half:]}"


def by_id(reports: Iterable[TestReport]) -> dict[str, Test]:
    """Joins reports. Of tests that share an id the worst counts, and its parts tell which fail."""
    alike: dict[str, list[Test]] = {}
    for report in reports:
        for test in report.tests:
            alike.setdefault(test.id, []).append(test)
    return {id: _worst(tests) for id, tests in alike.items()}


def _worst(tests: list[Test]) -> Test:
    worst = min(tests, key=lambda test: _RANKS[test.status])
    if worst.status != TestStatus.FAILED:
        return worst
    parts = [part for test in tests for part in test.parts]
    if not parts:
        parts = [f"#{n}" for n, test in enumerate(tests, 1) if test.status.is_red]
    return replace(worst, parts=tuple(parts))
