"""Reads the events of `go test -json`."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from stepwatch.ecosystems.reports import Test, TestReport, TestStatus
from stepwatch.ecosystems.runners.runner import Traces
from stepwatch.ecosystems.runners.transcript import Transcript, clipped, transcripts

_STATUS = {"pass": TestStatus.PASSED, "fail": TestStatus.FAILED, "skip": TestStatus.SKIPPED}
_NOT_BUILT = re.compile(r"FAIL\t(\S+) \[(?:build|setup) failed\]")
_COMPILE_ERRORS = re.compile(r"(?m)^# (\S+)\n((?:\S+\.go:\d+(?::\d+)?: (?!warning).*\n)+)")
_RESULT = re.compile(r"--- (PASS|FAIL|SKIP): (\S+) \(")
_FRAME = re.compile(r"=== [A-Z]+ ")
_FUNCTION = re.compile(r"^func\s+((?:Test|Example|Fuzz|Benchmark)\w*)\s*\(", re.MULTILINE)


class _Event(msgspec.Struct, rename="pascal"):
    action: str
    package: str = ""
    test: str = ""
    output: str = ""
    import_path: str = ""
    failed_build: str = ""


@dataclass
class _Package:
    result: str = ""
    ran_to_end: bool = False
    cause: str = ""
    """The build that failed, which may be that of a package that it imports."""
    statuses: dict[str, TestStatus | None] = field(default_factory=dict)
    """None for a test that began and did not end."""
    printed: defaultdict[str, list[str]] = field(default_factory=lambda: defaultdict(list))

    def take(self, event: _Event) -> None:
        if event.action == "output":
            # Only the `testing` package prints this line, after its last test.
            self.ran_to_end |= event.output in ("PASS\n", "FAIL\n")
            # Before Go 1.20, output with no newline at its end hides the result that follows it.
            if (found := _RESULT.search(event.output)) and self.statuses.get(found[2], 0) is None:
                self.statuses[found[2]] = _STATUS[found[1].lower()]
            if not _FRAME.match(event.output):
                self.printed[event.test].append(event.output)
        elif not event.test:
            if event.action in _STATUS:
                self.result, self.cause = event.action, event.failed_build
        elif event.action == "run":
            if not event.test.startswith("Benchmark"):
                self.statuses.setdefault(event.test, None)
        elif event.action in _STATUS and self.statuses.get(event.test) != TestStatus.FAILED:
            self.statuses[event.test] = _STATUS[event.action]

    @property
    def left_early(self) -> bool:
        return not self.result or (self.result == "pass" and not self.ran_to_end)

    def output(self, name: str) -> str:
        """With that of its failed subtests, which is where the reason usually is."""
        below = [
            other
            for other, status in self.statuses.items()
            if other.startswith(f"{name}/") and status in (TestStatus.FAILED, None)
        ]
        return "".join(text for test in (name, *below) for text in self.printed[test])


def read(traces: Traces) -> Iterator[TestReport]:
    for transcript in transcripts(traces.reports, "go"):
        yield _report(transcript, traces.root)


def _report(transcript: Transcript, root: Path) -> TestReport:
    packages: defaultdict[str, _Package] = defaultdict(_Package)
    built: defaultdict[str, list[str]] = defaultdict(list)
    for line in transcript.text.split("\n"):
        try:
            event = msgspec.json.decode(line, type=_Event)
        except msgspec.MsgspecError:
            # Before Go 1.24 the build reports in plain text.
            if found := _NOT_BUILT.match(line):
                packages[found[1]].result = "fail"
            else:
                built[""].append(f"{line}\n")
            continue
        if event.package:
            packages[event.package].take(event)
        else:
            built[event.import_path].append(event.output)
    tests: list[Test] = []
    cut_off: list[Test] = []
    left = transcript.exit_code is None
    any_ran = any(package.statuses for package in packages.values())
    for path, package in packages.items():
        files = _files(transcript, root, path) if package.result != "skip" else {}
        # A TestMain may bow out for want of a database. Tests that it hides show as missing.
        bowed_out = any_ran and "TestMain" in files and not package.statuses
        left |= package.left_early and not bowed_out
        tests += _tests(path, package, files, "".join(built[package.cause]))
        if package.result == "fail" and package.statuses and not package.ran_to_end:
            waiting = (name for name in files if name not in package.statuses)
            cut_off += [
                Test(f"{path}.{name}", TestStatus.SKIPPED, files[name], name, path)
                for name in waiting
                if name != "TestMain" and not name.startswith("Benchmark")
            ]
    # Older versions give no result for a package that has no tests and does not compile.
    for path, errors in _COMPILE_ERRORS.findall("".join(built[""])) if packages else ():
        if transcript.exit_code and packages.get(path, _Package()).result in ("", "skip"):
            tests.append(Test(path, TestStatus.BROKEN, unit=path, output=clipped(errors)))
    if transcript.exit_code and not packages and re.search(r"\.(?:go|mod):\d", transcript.text):
        # An import that cannot be found stops older versions before any package is tried.
        said = "".join(text for texts in built.values() for text in texts)
        tests.append(Test("go test", TestStatus.BROKEN, output=clipped(said)))
    return TestReport("go test", tuple(tests), finished=not left, cut_off=tuple(cut_off))


def _tests(path: str, package: _Package, files: dict[str, str], build: str) -> Iterator[Test]:
    failed, reasons = package.result == "fail", []
    for name, status in package.statuses.items():
        if status is None and not failed:
            continue
        status = status or TestStatus.FAILED
        output = clipped(package.output(name)) if status.is_red else ""
        if status.is_red:
            reasons.append(output)
        yield Test(f"{path}.{name}", status, files.get(name.split("/")[0], ""), name, path, output)
    # After a crash, this stands for the tests that never had their turn.
    if failed and not (reasons and package.ran_to_end):
        said = ("" if package.statuses else build) + "".join(package.printed[""])
        output = clipped("\n".join([*reasons[-1:], said]))
        yield Test(path, TestStatus.BROKEN, unit=path, output=output)


def _files(transcript: Transcript, root: Path, package: str) -> dict[str, str]:
    """The file of each test function. The events name only the package."""
    modules = sorted((note.partition(" ") for note in transcript.noted("module")), reverse=True)
    for module, _, home in modules:
        if f"{package}/".startswith(f"{module}/"):
            folder = transcript.inside(home + package[len(module) :])
            break
    else:
        return {}
    found: dict[str, str] = {}
    for file in sorted((root / folder).glob("*_test.go")) if folder else ():
        with suppress(OSError):
            for name in _FUNCTION.findall(file.read_text(errors="replace")):
                found.setdefault(name, posixpath.relpath(file, root))
    return found
