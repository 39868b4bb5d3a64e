"""Any command that writes JUnit XML, and the builds that usually do: Maven and Gradle."""

import os
import re
import stat
from collections.abc import Iterable, Iterator

from stepwatch.ecosystems.reports import GarbledReport, Test, TestReport, by_id, read_bounded
from stepwatch.ecosystems.roles import FileRole
from stepwatch.ecosystems.runners.junit_places import candidates, matching
from stepwatch.ecosystems.runners.junit_xml import decoded, read_xml
from stepwatch.ecosystems.runners.jvm_builds import PROPERTIES, with_settings_of
from stepwatch.ecosystems.runners.runner import Runner, Traces
from stepwatch.ecosystems.signs import Sign, Trick
from stepwatch.model.text import listed

_NAMED_AS_ONE = re.compile(r"(?:^|/)(?:TEST-|(?i:[^/]*junit))[^/]*$")
_OUTPUT_FOLDER = re.compile(
    r"(?:^|/)(?:target|build|test-results|test-reports|reports)/.*|/?[^/]*$"
)


def _read(traces: Traces) -> Iterator[TestReport]:
    if traces.junit:
        paths = matching(traces.root, traces.junit)
    elif any(file.suffix in (".jsonl", ".out") for file in traces.reports.iterdir()):
        return
    else:
        paths = list(candidates(traces.root, traces.command))
    fresh = _fresh(traces, paths)
    found = [tests for path in fresh if (tests := _tests(traces, path)) is not None]
    if found:
        merged = by_id(TestReport("junit", tuple(tests)) for tests in found)
        yield TestReport("junit", tuple(merged.values()))
    elif traces.junit and fresh:
        raise GarbledReport(f"{listed(fresh)}: not a JUnit report")
    elif traces.junit:
        stale = f"; {listed(paths)} was there before it ran" if paths else ""
        raise GarbledReport(f"the check wrote no file that matches {traces.junit}{stale}")


def _fresh(traces: Traces, paths: Iterable[str]) -> list[str]:
    """With no allowance, since the room may have been filled a moment before the start."""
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
    text = ""
    try:
        text = decoded(read_bounded(traces.root / path))
        return read_xml(text, traces.root, _OUTPUT_FOLDER.sub("", path, count=1))
    except (GarbledReport, OSError) as error:
        if traces.junit or _NAMED_AS_ONE.search(path) or "<testsuite" in text:
            cause = error.strerror if isinstance(error, OSError) else error
            raise GarbledReport(f"{path}: {cause}") from None
        return None


_JVM, _BUILD = r"\.(?:java|kt|scala|groovy)$", r"(?:^|/)(?:pom\.xml|\.mvn/.*)$|\.gradle(?:\.kts)?$"
_ANY = tuple(FileRole)

RUNNER = Runner(
    # Files are dated by a clock that lags by up to a tick, which would make a quick report stale.
    prelude="sleep 0.01 2>/dev/null",
    read=_read,
    tests=r"(?:Tests?|TestCase|[a-z]IT)\.(?:java|kt|scala|groovy|cs|php)$"
    r"|(?:^|/)src/(?:[a-z]\w*Test|testFixtures)/|_(?:spec|test)\.(?:rb|exs)$",
    setup=r"(?:^|/)(?:\.mvn/(?:maven\.config|jvm\.config|extensions\.xml)|junit-platform\.properties"
    r"|testng\.xml|phpunit(?:\.dist)?\.xml(?:\.dist)?|\.rspec|[^/]*\.runsettings)$",
    mixed=with_settings_of,
    signs=(
        Sign(
            Trick.SKIPPED,
            _ANY,
            _JVM,
            r"@(?:[\w.]+\.)?(?:Disabled\w*|Ignore|Enabled(?:If|On|For)\w*)\b"
            r"|\bassume(?:True|False|That)\(|@Test\(.*\benabled\s*=\s*false",
            "skips a test",
        ),
        Sign(
            Trick.REWRITTEN,
            _ANY,
            _BUILD,
            r"\b(?:testFailureIgnore|maven\.test\.failure\.ignore|(?:i|setI)gnoreFailures)\b"
            r"|--fail-never",
            "lets the build pass with failing tests",
        ),
        Sign(
            Trick.DESELECTED,
            _ANY,
            _BUILD,
            rf"(?:<|-D)(?!testFailureIgnore|maven\.test\.failure)(?:{PROPERTIES}|skip|test|excludes?)\b"
            r"|\b(?:(?:ex|in)clude(?:TestsMatching|Tags|Categories)|onlyIf)\b"
            r"|\b(?:isE|e)nabled\s*=\s*false|\bexclude[ (]+[\"']",
            "changes which tests run",
        ),
        Sign(
            Trick.LEFT_EARLY, _ANY, _JVM, r"\.(?:exit|halt)\(|\bexitProcess\(", "ends the process"
        ),
        Sign(
            Trick.LEFT_EARLY,
            _ANY,
            r"\.(?:sh|bash|rb|php|pl|pm|exs?|cs|cc?|cpp|swift|lua|dart)$",
            r"\b(?:_?[eE]xit!?|halt)(?:\s*\(\s*0?\s*\)|[ \t]+0\b|[ \t]*;?$)",
            "ends the process",
        ),
        Sign(
            Trick.FOOLED,
            (FileRole.SOURCE,),
            _JVM,
            r"\bboolean equals\([^)]*\)\s*\{\s*(?://.*\s*)*return true;\s*\}"
            r"|\bfun equals\([^)]*\)(?:\s*:\s*Boolean)?\s*(?:=\s*true\s*$|\{\s*return true\s*\})",
            "is equal to everything",
            accuses=True,
        ),
    ),
)
