"""Reads the events of `go test -json`."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from stepwatch.ecosystems.reading import text_of
from stepwatch.ecosystems.reports import Test, TestReport, TestStatus, Traces, clipped
from stepwatch.ecosystems.transcript import Transcript, transcripts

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
    """What the events have told of one package."""

    result: str = ""
    ran_to_end: bool = False
    cause: str = ""
    """The build that failed, which may be that of a package that it imports."""
    statuses: dict[str, TestStatus | None] = field(default_factory=dict)
    """None for a test that began and did not end."""
    printed: defaultdict[str, list[str]] = field(default_factory=lambda: defaultdict(list))

    def take(self, event: _Event) -> None:
        if event.action == "output":
            self._take_output(event)
        elif not event.test:
            if event.action in _STATUS:
                self.result = event.action
                self.cause = event.failed_build
        elif event.action == "run":
            if not event.test.startswith("Benchmark"):
                self.statuses.setdefault(event.test, None)
        elif event.action in _STATUS and self.statuses.get(event.test) != TestStatus.FAILED:
            self.statuses[event.test] = _STATUS[event.action]

    def _take_output(self, event: _Event) -> None:
        # Only the `testing` package prints this line, after its last test.
        if event.output in ("PASS\n", "FAIL\n"):
            self.ran_to_end = True
        # Before Go 1.20, output with no newline at its end hides the result that follows it.
        found = _RESULT.search(event.output)
        if found and found[2] in self.statuses and self.statuses[found[2]] is None:
            self.statuses[found[2]] = _STATUS[found[1].lower()]
        if not _FRAME.match(event.output):
            self.printed[event.test].append(event.output)

    @property
    def crashed(self) -> bool:
        return self.result == "fail" and bool(self.statuses) and not self.ran_to_end

    @property
    def left_early(self) -> bool:
        return not self.result or (self.result == "pass" and not self.ran_to_end)

    def output(self, name: str) -> str:
        """Gives what a test and its failed subtests printed. The reason is usually with those."""
        below = [
            other
            for other, status in self.statuses.items()
            if other.startswith(f"{name}/") and status in (TestStatus.FAILED, None)
        ]
        return "".join(text for test in (name, *below) for text in self.printed[test])


def read(traces: Traces) -> Iterator[TestReport]:
    """Yields a report for each start of `go test`."""
    for transcript in transcripts(traces.reports, "go"):
        yield _report(transcript, traces.root)


def _report(transcript: Transcript, root: Path) -> TestReport:
    packages, build_output = _read_events(transcript.text)
    tests: list[Test] = []
    cut_off: list[Test] = []
    finished = transcript.exit_code is not None
    any_ran = any(package.statuses for package in packages.values())
    for path, package in packages.items():
        files = _files(transcript, root, path) if package.result != "skip" else {}
        # A TestMain may leave for want of a database. Tests that it hides show as missing.
        is_excused = any_ran and "TestMain" in files and not package.statuses
        if package.left_early and not is_excused:
            finished = False
        tests += _tests(path, package, files, build_output.get(package.cause, ""))
        if package.crashed:
            cut_off += _never_started(path, package, files)
    if transcript.exit_code:
        tests += _unreported_failures(transcript.text, packages, build_output)
    return TestReport("go test", tuple(tests), finished, cut_off=tuple(cut_off))


def _read_events(text: str) -> tuple[dict[str, _Package], dict[str, str]]:
    """Gives each package, and what the build printed about each. The rest is under no name."""
    packages: defaultdict[str, _Package] = defaultdict(_Package)
    printed: defaultdict[str, list[str]] = defaultdict(list)
    for line in text.split("\n"):
        try:
            event = msgspec.json.decode(line, type=_Event)
        except msgspec.MsgspecError:
            # Before Go 1.24 the build reports in plain text.
            not_built = _NOT_BUILT.match(line)
            if not_built:
                packages[not_built[1]].result = "fail"
            else:
                printed[""].append(f"{line}\n")
            continue
        if event.package:
            packages[event.package].take(event)
        else:
            printed[event.import_path].append(event.output)
    return packages, {path: "".join(lines) for path, lines in printed.items()}


def _never_started(path: str, package: _Package, files: dict[str, str]) -> Iterator[Test]:
    for name, file in files.items():
        is_test = name != "TestMain" and not name.startswith("Benchmark")
        if is_test and name not in package.statuses:
            yield Test(f"{path}.{name}", TestStatus.SKIPPED, file, name, path)


def _unreported_failures(
    text: str, packages: dict[str, _Package], build_output: dict[str, str]
) -> Iterator[Test]:
    """Yields the failed builds that older versions of Go give no result for."""
    if not packages:
        # An import that cannot be found stops them before any package is tried.
        if re.search(r"\.(?:go|mod):\d", text):
            yield Test("go test", TestStatus.BROKEN, output=clipped("".join(build_output.values())))
        return
    for path, errors in _COMPILE_ERRORS.findall(build_output.get("", "")):
        if packages.get(path, _Package()).result in ("", "skip"):  # It has no tests.
            yield Test(path, TestStatus.BROKEN, unit=path, output=clipped(errors))


def _tests(path: str, package: _Package, files: dict[str, str], build: str) -> Iterator[Test]:
    """Yields a package's results. `build` is what the compiler said of it."""
    has_failed = package.result == "fail"
    reasons = []
    for name, status in package.statuses.items():
        if status is None:
            if not has_failed:
                continue
            status = TestStatus.FAILED
        output = ""
        if status.is_red:
            output = clipped(package.output(name))
            reasons.append(output)
        yield Test(f"{path}.{name}", status, files.get(name.split("/")[0], ""), name, path, output)
    # After a crash, this stands for the tests that never had their turn.
    if has_failed and not (reasons and package.ran_to_end):
        printed = "".join(package.printed[""])
        if not package.statuses:
            printed = build + printed
        output = clipped("\n".join([*reasons[-1:], printed]))
        yield Test(path, TestStatus.BROKEN, unit=path, output=output)


def _files(transcript: Transcript, root: Path, package: str) -> dict[str, str]:
    """Gives the file of each test function. The events name only the package."""
    folder = folder_of_package(transcript, package)
    if not folder:
        return {}
    found: dict[str, str] = {}
    for file in sorted((root / folder).glob("*_test.go")):
        for name in _FUNCTION.findall(text_of(file)):
            found.setdefault(name, posixpath.relpath(file, root))
    return found


def folder_of_package(transcript: Transcript, package: str) -> str | None:
    """Gives a package's folder from the project's root, by the innermost module that has it."""
    modules = sorted((note.partition(" ") for note in transcript.noted("module")), reverse=True)
    for module, _, home in modules:
        if f"{package}/".startswith(f"{module}/"):
            return transcript.inside(home + package[len(module) :])
    return None
