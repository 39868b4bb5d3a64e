"""Reads what `cargo test` prints: Cargo's messages about the build, then each test binary."""

import os
import posixpath
import re
import tomllib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path, PurePosixPath

import msgspec

from stepwatch.ecosystems.reports import Test, TestReport, TestStatus, Traces, clipped
from stepwatch.ecosystems.rust.libtest import START, HarnessOutput, read_harness
from stepwatch.ecosystems.transcript import Transcript, transcripts

_BUILT = '{"reason":"build-finished","success":true}\n'
_NOT_BUILT = re.compile(
    r"^error: (?:could not compile|failed to run custom build command for) `([^`\s]+)"
    r"|^error: failed to (?:parse|load) manifest",
    re.MULTILINE,
)
_PROGRESS = re.compile(r" +(?:Compiling|Fresh|Dirty|Running|Blocking|Download\w+|Updating) ")
_HEADING = re.compile(r" {3}Doc-tests (\S+)$| {5}Running (.+)$", re.MULTILINE)
_FAILED = re.compile(r"error: (?:doc)?test failed|process didn't exit successfully")
_CLOSING = re.compile(r"^error: \d+ targets? failed:\n(?: +.*\n)*\Z", re.MULTILINE)
_DOCTEST = re.compile(r"(.+?) - (.*?) ?\(line (\d+)\)")


class _Target(msgspec.Struct):
    name: str
    kind: list[str]
    src_path: str


class _Diagnostic(msgspec.Struct):
    rendered: str | None = None


class _Message(msgspec.Struct):
    reason: str
    package_id: str = ""
    manifest_path: str = ""
    target: _Target | None = None
    executable: str | None = None
    message: _Diagnostic | None = None

    @property
    def package(self) -> str:
        """Its name. Ids read `name 1.0 (url)`, and since 1.77 `url#name@1.0` or `url/name#1.0`."""
        if " " in self.package_id:
            return self.package_id.split()[0]
        url, _, tail = self.package_id.rpartition("#")
        return tail.partition("@")[0] if "@" in tail else posixpath.basename(url)


@dataclass(frozen=True)
class _Binary:
    """One program of tests, or the examples of one library."""

    unit: str
    source: str
    """Its first file, from the project's root; empty if it is outside."""
    home: str
    """The folder of its package, likewise."""
    is_doc: bool = False


def read(traces: Traces) -> Iterator[TestReport]:
    """Yields a report for each start of `cargo test`."""
    for transcript in transcripts(traces.reports, "cargo"):
        yield _report(transcript, traces.root)


def _report(transcript: Transcript, root: Path) -> TestReport:
    build, built, run = transcript.text.partition(_BUILT)
    messages, build_output = _messages(build)
    finished = transcript.exit_code is not None
    if not built:
        return TestReport("cargo test", _build_failures(build_output), finished)
    tests: list[Test] = []
    for binary, text in _sections(_CLOSING.sub("", run), _binaries(transcript, messages)):
        has_failed = transcript.exit_code and _FAILED.search(text)
        own, left_early = _results(binary, text, root, clipped(text) if has_failed else None)
        tests += own
        if left_early:
            finished = False
    return TestReport("cargo test", tuple(tests), finished)


def _build_failures(output: str) -> tuple[Test, ...]:
    """Gives the packages that did not compile. No test at all has run, so they have no group."""
    names = sorted({name or "Cargo.toml" for name in _NOT_BUILT.findall(output)})
    errors = clipped(output[max(output.find("error"), 0) :])
    return tuple(Test(name, TestStatus.BROKEN, output=errors) for name in names)


def _results(
    binary: _Binary, text: str, root: Path, failure: str | None
) -> tuple[list[Test], bool]:
    """Gives a binary's tests, and whether it left early. `failure` is its output, if it failed."""
    harnesses = _harnesses(binary, text)
    if not harnesses and _has_own_harness(binary, root):
        # Its exit code is all that is known. The id is one that no real test can have.
        status = TestStatus.PASSED if failure is None else TestStatus.FAILED
        id = f"{binary.unit} (own harness)"
        return [Test(id, status, binary.source, "", binary.unit, failure or "")], False
    tests = list(_tests(binary, harnesses, root, failure))
    ran_to_end = all(each.finished for each in harnesses) if harnesses else binary.is_doc
    if failure is None:
        return tests, not ran_to_end
    if not (ran_to_end and any(test.status.is_red for test in tests)):
        # After a crash, this stands for the tests that never gave a result.
        tests.append(Test(binary.unit, TestStatus.BROKEN, binary.source, "", binary.unit, failure))
    return tests, False


def _harnesses(binary: _Binary, text: str) -> list[HarnessOutput]:
    """Reads a binary's output. Rustdoc starts one harness for merged examples, then another."""
    cuts = [found.start() for found in START.finditer(text)] if binary.is_doc else [0]
    parts = (text[start:end] for start, end in pairwise([*cuts, len(text)]))
    return list(filter(None, map(read_harness, parts)))


def _has_own_harness(binary: _Binary, root: Path) -> bool:
    try:
        manifest = tomllib.loads((root / binary.home / "Cargo.toml").read_text())
    except (OSError, ValueError):
        return False
    _, kind, name, *_ = f"{binary.unit}/".split("/")
    targets = [manifest.get(kind, {})] if kind == "lib" else manifest.get(kind, [])
    return any(t.get("harness") is False and name in ("", t.get("name")) for t in targets)


def _messages(build: str) -> tuple[list[_Message], str]:
    """Gives Cargo's messages about the build, and what it would have shown a person."""
    messages = []
    shown = []
    for line in build.split("\n"):
        try:
            message = msgspec.json.decode(line, type=_Message)
        except msgspec.MsgspecError:
            if not _PROGRESS.match(line):
                shown.append(line)
            continue
        messages.append(message)
        if message.message:
            shown.append(message.message.rendered or "")
    return messages, "\n".join(shown)


def _binaries(transcript: Transcript, messages: list[_Message]) -> dict[str, _Binary]:
    """Gives the binaries by the name of the executable, or of the library for its examples."""
    found: dict[str, _Binary] = {}
    for message in messages:
        target = message.target
        if message.reason != "compiler-artifact" or target is None:
            continue
        source = transcript.inside(posixpath.normpath(target.src_path)) or ""
        home = transcript.inside(posixpath.dirname(message.manifest_path)) or ""
        is_library = target.kind[0] not in ("bin", "test", "bench", "example", "custom-build")
        if message.executable:
            part = "lib" if is_library else f"{target.kind[0]}/{target.name}"
            binary = _Binary(f"{message.package}/{part}", source, home)
            found[posixpath.basename(message.executable)] = binary
        name = f"doc {target.name.replace('-', '_')}"
        if is_library and (source or name not in found):
            found[name] = _Binary(f"{message.package}/doc", source, home, is_doc=True)
    return found


def _sections(run: str, binaries: dict[str, _Binary]) -> Iterator[tuple[_Binary, str]]:
    """Yields what each binary printed.

    Only a binary of this build starts a section, and only once: a test may run Cargo too.
    """
    current, start = None, 0
    for heading in _HEADING.finditer(run):
        library, command = heading.groups("")
        if library:
            names = [f"doc {library.replace('-', '_')}"]
        else:
            names = re.findall(r"[\w-]+-[0-9a-f]{16}(?:\.\w+)?", command)
        known = [name for name in names if name in binaries]
        if known:
            if current:
                yield current, run[start : heading.start()]
            current, start = binaries.pop(known[0]), heading.end()
    if current:
        yield current, run[start:]


def _tests(
    binary: _Binary, harnesses: list[HarnessOutput], root: Path, failure: str | None
) -> Iterator[Test]:
    """Yields a binary's results. `failure` is all that it printed, if it failed."""
    statuses = {name: status for each in harnesses for name, status in each.statuses.items()}
    outputs = {name: text for each in harnesses for name, text in each.outputs.items()}
    examples = _examples(binary, list(statuses), root) if binary.is_doc else {}
    for path, status in statuses.items():
        if status is None and failure is None:
            continue
        status = status or TestStatus.FAILED
        output = clipped(outputs.get(path, failure or "")) if status.is_red else ""
        if path in examples:
            file, name = examples[path]
            id = f"{binary.unit}::{name}"
            yield Test(id, status, file, f"example of {name.split('::')[-1]}", binary.unit, output)
        else:
            file, name = _module_file(root, binary.source, path), path.split("::")[-1]
            yield Test(f"{binary.unit}::{path}", status, file, name, binary.unit, output)


def _examples(binary: _Binary, names: list[str], root: Path) -> dict[str, tuple[str, str]]:
    """Gives each example's file and a lasting name: its item and its turn there, not its line."""
    found = {}
    turns = Counter[str]()
    for match in sorted(filter(None, map(_DOCTEST.fullmatch, names)), key=lambda m: int(m[3])):
        name = match[2] or "crate"
        turns[name] += 1
        if turns[name] > 1:
            name += f" #{turns[name]}"
        found[match[0]] = _example_file(root, binary.home, match[1]), name
    return found


def _example_file(root: Path, home: str, path: str) -> str:
    """Finds a file whose path starts at the package or, since Cargo 1.72, at its workspace."""
    if not home:
        return ""
    for start in (PurePosixPath(home), *PurePosixPath(home).parents):
        file = posixpath.normpath(start / path)
        if os.path.isfile(root / file):
            return file
    return ""


def _module_file(root: Path, source: str, path: str) -> str:
    """Gives the file of the innermost module that has one."""
    if not source:
        return ""
    file = source
    folder = posixpath.dirname(source)
    for module in path.split("::")[:-1]:
        folder = posixpath.join(folder, module.removeprefix("r#"))
        for place in (f"{folder}.rs", f"{folder}/mod.rs"):
            if os.path.isfile(root / place):
                file = place
                break
    return file
