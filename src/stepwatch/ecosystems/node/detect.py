"""A Node project: its scripts, else the test runner that it is evidently written for."""

import re
from collections.abc import Iterable
from itertools import islice
from pathlib import Path

from stepwatch.ecosystems.node import scripts
from stepwatch.ecosystems.reading import has, text_of
from stepwatch.ecosystems.roles import is_named_as_test
from stepwatch.ecosystems.searching import search
from stepwatch.ecosystems.tasks import DetectedTask, Detection, Purpose, argument, is_installed

_FRAMEWORKS = {"vitest": "vitest run", "jest": "jest", "mocha": "mocha"}
_SUFFIXES = (".js", ".mjs", ".cjs", ".ts", ".mts", ".cts")
_TEST_FOLDERS = frozenset({"test", "tests", "__tests__"})
_MAX_FILES = 200
_MAX_TEXT = 50_000
_FOUND_BY_NODE = re.compile(r"(?:^|/)(?:test/.+|test|test-[^/]+|[^/]+[._-]test)\.[cm]?js$")
_NODE_TEST = re.compile(r"""["']node:test["']""")
_ASSERT = re.compile(r"""["'](?:node:)?assert(?:/strict)?["']""")
_GLOBALS = re.compile(r"^[ \t]*(?:describe|it|test|suite)\(", re.M)


def detect(folder: Path, _root: Path) -> list[DetectedTask]:
    """Gives a folder's build and tests."""
    tasks = scripts.detect(folder)
    usable = [task for task in tasks if not task.is_last_resort]
    if any(task.purpose is Purpose.TESTS for task in usable):
        return tasks
    command = _test_command(folder)
    if command:
        return [*usable, DetectedTask(Purpose.TESTS, "node", command)]
    return tasks


def _test_command(folder: Path) -> str:
    """Gives the command of the runner that the test files are written for."""
    files = islice(search(folder, _may_be_loaded, _SUFFIXES, ["package.json"]), _MAX_FILES)
    tests = {file: text_of(folder / file, _MAX_TEXT) for file in files}
    native = [file for file, text in tests.items() if _NODE_TEST.search(text)]
    if native:
        return _node_test(native)
    if any("bun:test" in text for text in tests.values()):
        return "bun test"
    framework = _framework(folder, has_tests=bool(tests))
    if framework:
        command = f"node_modules/.bin/{_FRAMEWORKS[framework]}"
        if framework == "mocha" and _mocha_needs_paths(folder, tests):
            command += f" {_globs(tests)}"
        return command
    plain = [f for f, text in tests.items() if _ASSERT.search(text) and not _GLOBALS.search(text)]
    return _node_test(plain) if plain else ""


def _framework(folder: Path, *, has_tests: bool) -> str | None:
    manifest = text_of(folder / "package.json")
    for name in _FRAMEWORKS:
        if re.search(rf'"{name}"\s*:', manifest):
            return name
    # An installed framework that is not declared may be some dependency's own.
    for name in _FRAMEWORKS:
        if has_tests and has(folder, f"node_modules/.bin/{name}"):
            return name
    return None


def _may_be_loaded(file: Path) -> bool:
    """Whether a runner may load a file, by its name or by its folder."""
    return is_named_as_test(file.name) or _is_searched(file.parent)


def _is_searched(folder: Path) -> bool:
    """Whether runners take every file of a folder for a test."""
    return not _TEST_FOLDERS.isdisjoint(folder.parts)


def _mocha_needs_paths(folder: Path, tests: Iterable[Path]) -> bool:
    """Whether mocha would miss a test. Unless it is configured, it looks only right in `test`."""
    if all(file.parent == Path("test") for file in tests):
        return False
    configs = [f".mocharc.{kind}" for kind in ("js", "cjs", "json", "jsonc", "yml", "yaml")]
    in_manifest = re.search(r'"mocha"\s*:\s*\{', text_of(folder / "package.json"))
    return not has(folder, *configs) and not in_manifest


def _node_test(files: list[Path]) -> str:
    # Node passes when it finds nothing, so files off its own patterns have to be named.
    if all(_FOUND_BY_NODE.search(str(file)) for file in files):
        return "node --test"
    return f"node --test {_globs(files)}"


def _globs(files: Iterable[Path]) -> str:
    """Gives shell patterns for these files, which also take in those added beside them later."""
    patterns = set()
    for file in files:
        kind = re.search(r"[._-](?:test|spec)$", file.stem)
        if kind:
            patterns.add(f"{argument(file.parent)}/*{kind[0]}{file.suffix}")
        elif _is_searched(file.parent):
            patterns.add(f"{argument(file.parent)}/*{file.suffix}")
        else:
            patterns.add(argument(file))
    return " ".join(sorted(patterns))


def _is_set_up(folder: Path, root: Path) -> bool:
    has_packages = any((home / "node_modules").is_dir() for home in (folder, root))
    needs_packages = re.search(r'ependencies"\s*:\s*\{\s*"', text_of(folder / "package.json"))
    return is_installed("node") and (has_packages or not needs_packages)


DETECTION = Detection(
    detect, ("package.json",), named_tasks=scripts.named_tasks, is_set_up=_is_set_up
)
