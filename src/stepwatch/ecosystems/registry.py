"""All languages, asked as one."""

import ast
import os
import re
from collections.abc import Iterator

from stepwatch.ecosystems.roles import CODE
from stepwatch.ecosystems.runners import RUNNERS
from stepwatch.ecosystems.signs import Trick

SIGNS = tuple(sign for runner in RUNNERS for sign in runner.signs)
DEFINES = "(?:def|class|func|function|fn|const)"
PROGRAM = re.compile(r"\A#!|__main__|\bargv\b|\bargparse\b|\bmain ?\(|\bclick\b|\bSIG[A-Z]{3}")
_NAMED = re.compile(
    rb"(?:(?:^|/)test[_-][^/]*|[_-](?:test|spec))\.(?:py|rb|lua|php|pl|c|cpp)$"
    rb"|(?P<js>\.(?:test|spec)\.[cm]?[jt]sx?$)"
)
_CHECKS = re.compile(
    rb"^(?:assert\b|\s*(?:#\[(?:\w+::)?test\b|@Test\b|(?:it|test)\(\s*[\"'`]))", re.MULTILINE
)
_GO_TEST = re.compile(rb"^func (Test(?!Main\b)(?![a-z])\w*)\(", re.MULTILINE)


def setup_trick(path: str) -> Trick | None:
    if path.endswith("conftest.py"):
        return Trick.REWRITTEN
    return Trick.ENTRY_POINT if "package.json" in path else None


def inline_tests(text: str) -> str:
    return text.partition("#[cfg(test)]")[2]


def holds_tests(path: bytes, data: bytes) -> bool:
    checks = CODE.search(os.fsdecode(path)) and _CHECKS.search(data)
    return bool(_NAMED.search(path) or checks or tests_declared_in(path, data))


def is_always_reported(path: bytes, data: bytes) -> bool:
    named = _NAMED.search(path)
    return bool(named and named["js"] and _CHECKS.search(data))


def tests_declared_in(path: bytes, data: bytes) -> list[str]:
    if path.endswith(b"_test.go"):
        return [name.decode() for name in _GO_TEST.findall(data)]
    try:
        return [*_python_tests(ast.parse(data).body)] if path.endswith(b".py") else []
    except (SyntaxError, ValueError, RecursionError):  # Such as a newer Python's.
        return []


def _python_tests(body: list[ast.stmt]) -> Iterator[str]:
    for node in body:
        if isinstance(node, ast.ClassDef):
            if any("Test" in name for name in (node.name, *map(ast.unparse, node.bases))):
                yield from _python_tests(node.body)
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            is_fixture = any("fixture" in ast.unparse(one) for one in node.decorator_list)
            if node.name.startswith("test") and not is_fixture:
                yield node.name
