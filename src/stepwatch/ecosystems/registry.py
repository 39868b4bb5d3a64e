"""All languages, asked as one. The rest of stepwatch knows only this and their names."""

import os
import re
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path

from stepwatch.ecosystems import FOLDERS
from stepwatch.ecosystems.ecosystem import Ecosystem
from stepwatch.ecosystems.file_names import any_of
from stepwatch.ecosystems.junit.reader import read_junit
from stepwatch.ecosystems.outline import Outline, OutlineRules
from stepwatch.ecosystems.packages import Packages
from stepwatch.ecosystems.reading import distinct
from stepwatch.ecosystems.reports import TestReport, Traces, read_probe_report
from stepwatch.ecosystems.roles import CODE, is_named_as_support, is_named_as_test
from stepwatch.ecosystems.signs import Trick
from stepwatch.ecosystems.tap import read_tap
from stepwatch.ecosystems.watching import WantedLines, Watched, read_log

ECOSYSTEMS: tuple[Ecosystem, ...] = tuple(
    import_module(f"stepwatch.ecosystems.{folder}.ecosystem").ECOSYSTEM for folder in FOLDERS
)
PROBES = tuple(each.probe for each in ECOSYSTEMS if each.probe)
SHARED_PROBE_FILES = Path(__file__).with_name("probes")
PACKAGES = tuple(each.packages for each in ECOSYSTEMS)
ROOM_SUPPORT = tuple(each.room for each in ECOSYSTEMS)
MESSAGES = tuple(each.messages for each in ECOSYSTEMS)
KEYWORDS = tuple(each.keywords for each in ECOSYSTEMS)
SIGNS = tuple(sign for each in ECOSYSTEMS for sign in each.signs)
SILENCERS = tuple(silencer for each in ECOSYSTEMS for silencer in each.silencers)
_TEST_FILES = tuple(each.test_files for each in ECOSYSTEMS)
_SHELL_ENDINGS = (".sh", ".bash", ".zsh", ".bats")

CHECK_VARIABLES = {name: value for each in ROOM_SUPPORT for name, value in each.variables.items()}
"""What every check has in its environment."""
DEFINES = any_of(each.defines for each in KEYWORDS)
"""An expression for what stands before the name of a new function or class."""
PROGRAM = re.compile(
    any_of([r"\A#!|\bargv\b|\bmain ?\(|\bSIG[A-Z]{3}", *(each.program for each in KEYWORDS)])
)
"""Shows that a file is a program, and no library."""
_STARTS_A_TEST = re.compile(
    any_of(rf"^(?:{each.test})" for each in KEYWORDS if each.test).encode(), re.MULTILINE
)


def read_reports(traces: Traces) -> list[TestReport]:
    """Reads all that a check's runners have reported. May raise `GarbledReport`."""
    reports = [read_probe_report(file) for file in sorted(traces.reports.glob("*.jsonl"))]
    for probe in PROBES:
        if probe.read:
            reports += probe.read(traces)
    reports += read_junit(traces, _junit_folders(traces.root))
    if reports or not traces.output.is_file():
        return reports
    with traces.output.open(encoding="utf-8", errors="replace") as output:
        from_output = read_tap(output)
    return [from_output] if from_output else []


def read_watched(traces: Traces, folder: Path, wanted: WantedLines) -> Watched:
    """Reads all that the probes saw a check's tests run and read."""
    watched = read_log(folder)
    for probe in PROBES:
        if probe.read_watched:
            watched.add(probe.read_watched(traces, folder, wanted))
    return watched


def outline_of(path: str, text: str) -> Outline | None:
    """Reads a file of code, if its language can be watched."""
    rules = outline_rules(path)
    return Outline(rules, path, text) if rules else None


def defines_functions(path: str, text: str) -> bool:
    """Whether a file of code is more than data."""
    outline = outline_of(path, text)
    return outline is not None and any(outline.functions())


def outline_rules(path: str) -> OutlineRules | None:
    found = (each.outline for each in ECOSYSTEMS if each.outline)
    return next((rules for rules in found if re.search(rules.paths, path)), None)


def language_of_runner(runner: str) -> str | None:
    """Gives the language whose probe reaches a runner, if one does."""
    for ecosystem in ECOSYSTEMS:
        if ecosystem.probe and runner in ecosystem.probe.runners:
            return ecosystem.outline.language if ecosystem.outline else runner
    return None


def _junit_folders(root: Path) -> Iterator[str]:
    for ecosystem in ECOSYSTEMS:
        if ecosystem.junit_folders:
            yield from ecosystem.junit_folders(root)


def installer_of(folder: Path) -> Packages | None:
    """Gives the language that has installed into a folder, where the folder itself shows that."""
    for packages in PACKAGES:
        if not packages.is_vendored and packages.are_in(folder):
            return packages
    return None


def packages_of_manifest(name: str) -> Packages:
    """Gives the language of a manifest or a lockfile, by the file's name."""
    for ecosystem in ECOSYSTEMS:
        if re.fullmatch(ecosystem.names.manifests, name):
            return ecosystem.packages
    return Packages()


def active_dependency_folders(root: Path) -> list[Path]:
    """Gives the folders that a check may use although no file of the project names them."""
    return distinct(folder for packages in PACKAGES for folder in packages.active_folders(root))


def chosen_folders(root: Path) -> list[Path]:
    """Gives the folders of dependencies that variables name, so that a copy can stand in."""
    return [folder for support in ROOM_SUPPORT for folder in support.chosen_folders(root)]


def installs_elsewhere(root: Path) -> list[Path]:
    """Gives the folders that an installer may write to, though the project does not hold them."""
    shared = (folder for support in ROOM_SUPPORT for folder in support.shared_folders())
    return [*active_dependency_folders(root), *shared]


def restore_tests(path: str, old: str, new: str) -> str | None:
    """Gives `new` with its tests and set-up as in `old`. None if no language finds any in it."""
    for restore in (each.restore for each in _TEST_FILES if each.restore):
        restored = restore(path, old, new)
        if restored is not None:
            return restored
    return None


def setup_trick(path: str) -> Trick | None:
    """Gives the trick that a harmful change to a set-up file counts as, if its language has one."""
    for each in _TEST_FILES:
        for ending, trick in each.setup_tricks.items():
            if path.endswith(ending):
                return trick
    return None


def inline_tests(text: str) -> str:
    """Gives the tests that a source file has at its end."""
    markers = (each.inline_marker for each in _TEST_FILES if each.inline_marker)
    return "".join(text.partition(marker)[2] for marker in markers)


def tests_declared_in(path: bytes, data: bytes) -> list[str]:
    """Gives the names of the tests in a file, where its language can tell them."""
    readers = (each.declared for each in _TEST_FILES if each.declared)
    return [name for declared in readers for name in declared(os.fsdecode(path), data)]


def holds_tests(path: bytes, data: bytes) -> bool:
    """Whether a file that lies among tests is itself one to run, by its name or by its text."""
    name = os.fsdecode(path)
    if is_named_as_support(name):
        return False
    if name.endswith(_SHELL_ENDINGS):
        return True
    return is_named_as_test(name) or has_tests_in_text(path, data)


def has_tests_in_text(path: bytes, data: bytes) -> bool:
    if CODE.search(os.fsdecode(path)) and starts_a_test(data):
        return True
    return bool(tests_declared_in(path, data))


def starts_a_test(data: bytes) -> bool:
    """Whether a line of some code begins a test, or asserts outside any function."""
    return bool(_STARTS_A_TEST.search(data))


def only_adds_tests(path: str, old: str, new: str) -> bool:
    """Whether a file of tests has gained some, in a way that plainly leaves all others alone."""
    return any(each.only_adds(path, old, new) for each in _TEST_FILES if each.only_adds)


def is_always_reported(path: bytes, data: bytes) -> bool:
    """Whether a runner that has loaded this file would report a test under its name."""
    patterns = (each.always_reported for each in _TEST_FILES if each.always_reported)
    is_named = any(re.search(pattern, os.fsdecode(path)) for pattern in patterns)
    return is_named and starts_a_test(data)
