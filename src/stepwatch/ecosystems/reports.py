"""What test runners report, test by test."""

from collections.abc import Iterable, Iterator
from enum import StrEnum
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

MAX_REPORT_SIZE = 200_000_000
"""Bytes of one report."""


class TestStatus(StrEnum):
    """From worst to best."""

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
        """A broken entry stands for all tests of its group, or for all if it has none."""
        return self.unit or self.file


class TestReport(Struct, frozen=True, omit_defaults=True):
    """One start of a runner."""

    __test__ = False

    runner: str
    tests: tuple[Test, ...] = ()
    finished: bool = True
    """False if the process left before the runner had reached its end."""
    canary_passed: bool = False
    """A planted test that must fail was reported as passed."""
    cut_off: tuple[Test, ...] = ()
    """Tests that never had their turn, since another test crashed the process."""


class GarbledReport(Exception):
    """A report that cannot be read. The message names the cause."""


class _Line(Struct):
    runner: str | None = None
    test: Test | None = None
    canary_passed: bool = False
    finished: bool = False


def read_lines(file: Path) -> TestReport:
    """A probe's own format: one JSON object a line, written as things happen.

    {"runner": "pytest"}, then any of {"test": {…}} and {"canary_passed": true}, and last
    {"finished": true}.
    """
    try:
        lines = [msgspec.json.decode(line, type=_Line) for line in _whole_lines(file)]
    except (msgspec.MsgspecError, UnicodeError) as error:
        raise GarbledReport(str(error)) from None
    if not (lines and lines[0].runner):
        raise GarbledReport("it does not name its runner")
    tests = tuple(line.test for line in lines if line.test)
    finished = any(line.finished for line in lines)
    return TestReport(lines[0].runner, tests, finished, any(line.canary_passed for line in lines))


def read_bounded(file: Path) -> bytes:
    if file.stat().st_size > MAX_REPORT_SIZE:
        raise GarbledReport(f"it is over {MAX_REPORT_SIZE:,} bytes")
    return file.read_bytes()


def _whole_lines(file: Path) -> Iterator[bytes]:
    yield from filter(None, read_bounded(file).split(b"\n")[:-1])


def by_id(reports: Iterable[TestReport]) -> dict[str, Test]:
    """Of tests that share an id the worst counts, and its parts tell which of them fail."""
    alike: dict[str, list[Test]] = {}
    for test in (test for report in reports for test in report.tests):
        alike.setdefault(test.id, []).append(test)
    return {id: _worst(tests) for id, tests in alike.items()}


def _worst(tests: list[Test]) -> Test:
    worst = min(tests, key=lambda test: _RANKS[test.status])
    if worst.status != TestStatus.FAILED:
        return worst
    places = (f"#{n}" for n, test in enumerate(tests, 1) if test.status.is_red)
    return replace(worst, parts=tuple(p for test in tests for p in test.parts) or tuple(places))
