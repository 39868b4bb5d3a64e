"""Reads the JUnit files that a check has written, whatever its runner."""

import os
import re
import stat
from collections.abc import Iterable, Iterator

from stepwatch.ecosystems.junit.places import candidates, matching
from stepwatch.ecosystems.junit.xml_file import decoded, read_xml
from stepwatch.ecosystems.reports import (
    GarbledReport,
    Test,
    TestReport,
    Traces,
    by_id,
    read_report_file,
)
from stepwatch.model.text import listed

PRELUDE = "sleep 0.01 2>/dev/null"
"""Files are dated by a clock that lags by up to a tick, which would make a quick report stale."""
_NAMED_AS_ONE = re.compile(r"(?:^|/)(?:TEST-|(?i:[^/]*junit))[^/]*$")
_OUTPUT_FOLDER = re.compile(
    r"(?:^|/)(?:target|build|test-results|test-reports|reports)/.*|/?[^/]*$"
)


def read_junit(traces: Traces, modules: Iterable[str]) -> Iterator[TestReport]:
    """Yields one report of the JUnit files that a check wrote. `modules` may each have some.

    Unless the contract names them, they count only if no probe has reported.
    """
    if traces.junit:
        paths = matching(traces.root, traces.junit)
    elif any(file.suffix in (".jsonl", ".out") for file in traces.reports.iterdir()):
        return
    else:
        paths = list(candidates(traces.root, traces.command, modules))
    fresh = _fresh(traces, paths)
    read = (_tests(traces, path) for path in fresh)
    reports = [TestReport("junit", tuple(tests)) for tests in read if tests is not None]
    if reports:
        yield TestReport("junit", tuple(by_id(reports).values()))
    elif traces.junit and fresh:
        raise GarbledReport(f"{listed(fresh)}: not a JUnit report")
    elif traces.junit:
        stale = f"; {listed(paths)} was there before it ran" if paths else ""
        raise GarbledReport(f"the check wrote no file that matches {traces.junit}{stale}")


def _fresh(traces: Traces, paths: Iterable[str]) -> list[str]:
    """Gives the files written since the start. The room may have been filled a moment before."""
    found: dict[tuple[int, int], str] = {}
    for path in paths:
        try:
            info = os.stat(traces.root / path)
        except (OSError, ValueError):
            continue
        # A copy can keep a date from the future, but not its time of change.
        if stat.S_ISREG(info.st_mode) and min(info.st_mtime, info.st_ctime) > traces.started:
            found.setdefault((info.st_dev, info.st_ino), os.path.normpath(path))
    return sorted(found.values())


def _tests(traces: Traces, path: str) -> list[Test] | None:
    """Reads one file. It gives None for one that is not meant as a report."""
    text = ""
    try:
        text = decoded(read_report_file(traces.root / path))
        return read_xml(text, traces.root, _OUTPUT_FOLDER.sub("", path, count=1))
    except (GarbledReport, OSError) as error:
        if traces.junit or _NAMED_AS_ONE.search(path) or "<testsuite" in text:
            cause = error.strerror if isinstance(error, OSError) else error
            raise GarbledReport(f"{path}: {cause}") from None
        return None
