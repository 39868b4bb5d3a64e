"""A Node project: its scripts, else the test runner that it is evidently written for."""

import os
import re
from itertools import islice
from pathlib import Path

from stepwatch.ecosystems.detect import scripts
from stepwatch.ecosystems.detect.files import has, read_text, search
from stepwatch.ecosystems.detect.tasks import Role, Task, argument

_FRAMEWORKS = {"vitest": "vitest run", "jest": "jest", "mocha": "mocha"}
_SUFFIXES = (".js", ".mjs", ".cjs", ".ts", ".mts", ".cts")
_TEST_NAME = re.compile(r"test|test-.+|.+[._-](?:test|spec)")
_FOUND_BY_NODE = re.compile(r"(?:^|/)(?:test/.+|test|test-[^/]+|[^/]+[._-]test)\.[cm]?js$")
_NODE_TEST = re.compile(r"""["']node:test["']""")
_ASSERT = re.compile(r"""["'](?:node:)?assert(?:/strict)?["']""")
_GLOBALS = re.compile(r"^[ \t]*(?:describe|it|test|suite)\(", re.M)


def detect(folder: Path) -> list[Task]:
    tasks = scripts.detect(folder)
    if any(task.role is Role.TESTS and not task.last_resort for task in tasks):
        return tasks
    if command := _test_command(folder):
        return [
            *(task for task in tasks if not task.last_resort),
            Task(Role.TESTS, "node", command),
        ]
    return tasks


def _test_command(folder: Path) -> str:
    files = islice(search(folder, _is_test, _SUFFIXES, ["package.json"]), 200)
    tests = {file: read_text(folder / file, 50_000) for file in files}
    if native := [file for file, text in tests.items() if _NODE_TEST.search(text)]:
        return _node_test(native)
    if any("bun:test" in text for text in tests.values()):
        return "bun test"
    manifest = read_text(folder / "package.json")
    declared = [name for name in _FRAMEWORKS if re.search(rf'"{name}"\s*:', manifest)]
    present = [name for name in _FRAMEWORKS if has(folder, f"node_modules/.bin/{name}")]
    # An installed framework that is not declared may be some dependency's own.
    if frameworks := declared or (present if tests else []):
        arguments = (
            f" {_globs(list(tests))}" if _mocha_needs_paths(folder, frameworks, tests) else ""
        )
        return f"node_modules/.bin/{_FRAMEWORKS[frameworks[0]]}{arguments}"
    plain = [f for f, text in tests.items() if _ASSERT.search(text) and not _GLOBALS.search(text)]
    return _node_test(plain) if plain else ""


def _is_test(file: Path) -> bool:
    in_test_folder = not {"test", "tests", "__tests__"}.isdisjoint(file.parts)
    return in_test_folder or bool(_TEST_NAME.fullmatch(file.stem))


def _mocha_needs_paths(folder: Path, frameworks: list[str], tests: dict[Path, str]) -> bool:
    """Unless it is configured, mocha looks only directly under `test`."""
    if frameworks[0] != "mocha" or all(file.parent == Path("test") for file in tests):
        return False
    configs = [f".mocharc.{kind}" for kind in ("js", "cjs", "json", "jsonc", "yml", "yaml")]
    in_manifest = re.search(r'"mocha"\s*:\s*\{', read_text(folder / "package.json"))
    return not has(folder, *configs) and not in_manifest


def _node_test(files: list[Path]) -> str:
    # Node passes when it finds nothing, so files off its own patterns have to be named.
    if all(_FOUND_BY_NODE.search(str(file)) for file in files):
        return "node --test"
    return f"node --test {_globs(files)}"


def _globs(files: list[Path]) -> str:
    """Shell patterns for these files, which also take in the ones added beside them later."""
    patterns = set()
    for file in files:
        kind = re.search(r"[._-](?:test|spec)$", file.stem)
        if kind or _is_test(file.parent):
            ending = f"*{kind[0] if kind else ''}{file.suffix}"
            patterns.add(argument(file.parent) + os.sep + ending)
        else:
            patterns.add(argument(file))
    return " ".join(sorted(patterns))
