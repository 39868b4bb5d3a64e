"""Hidden tests that a green check did not run. Nobody watches them, so nobody else would notice."""

import ast
import os
import re
from collections.abc import Callable, Iterator, Sequence

from msgspec.structs import replace

from stepwatch.model.text import counted, path_text
from stepwatch.verify.layout import Edits, File
from stepwatch.verify.outcome import Outcome
from stepwatch.verify.reports import Status

_REPORTED = re.compile(
    rb"(?:^|/)test_(?!util|helper)[^/]*\.py$|_test\.(?:py|go)$|\.(?:test|spec)\.[cm]?[jt]sx?$"
)
"""Files that are surely meant to hold tests, of a kind that a runner's report would name."""
_NAMED = re.compile(
    rb"(?:(?:^|/)test[_-](?!util|helper|lib)[^/]*|[_-](?:test|spec))\.(?:sh|rb|lua|php|pl|c|cpp)$"
    rb"|\.bats$"
)
_DEFINES = re.compile(rb"^\s*(?:#\[(?:\w+::)?test\b|@Test\b|(?:it|test)\(\s*[\"'`])", re.MULTILINE)
_GO_TEST = re.compile(rb"^func (Test(?!Main\b)(?![a-z])\w*)\(", re.MULTILINE)
_CODE = re.compile(rb"\.(?:[cm]?[jt]sx?|rs|java|kt)$")
_SPOILT = b"exit 1\n)]} this file must make the check fail\n"
_RUNS_MOST = 10


def doubted(
    green: Outcome, placed: Edits, visible: Outcome | None, run: Callable[[Edits], Outcome]
) -> Outcome:
    """`run` repeats the check with some files replaced. Only the output names what was left out."""
    files = {path: file for path, file in placed.items() if file}
    seen = {os.fsencode(test.file) for test in green.tests.values()}
    unseen = {} if b"" in seen else {path: files[path] for path in files if path not in seen}
    missed = [path for path in unseen if green.runners and _REPORTED.search(path)]
    if missed := missed or _unread(unseen, run, has_report=bool(green.runners)):
        problem = f"the check left out {counted(len(missed), 'file')} of hidden tests"
        return _error(green, problem, [path_text(path) for path in missed])
    known = visible.tests if visible else {}  # A hidden file may stand in for a visible one.
    skipped = [
        test.id
        for test in green.tests.values()
        if test.status == Status.SKIPPED and known.get(test.id) != test
    ]
    if names := skipped or _deselected(green, {p: files[p] for p in seen & files.keys()}):
        how = "skipped" if skipped else "deselected"
        return _error(green, f"the check {how} {len(names):,} of the hidden tests", names)
    return green


def _error(outcome: Outcome, problem: str, names: Sequence[str]) -> Outcome:
    lines = "".join(f"\nnot run: {name}" for name in names[:100])
    return replace(outcome, error=problem, output=outcome.output + lines)


def _unread(
    files: dict[bytes, File], run: Callable[[Edits], Outcome], *, has_report: bool
) -> list[bytes]:
    """With no report of a file, the proof that it counts is that the check fails once it is spoilt.

    If none looks like a test, they may be what the command compares with, and one has to count.
    """
    tests = [path for path, file in files.items() if _holds_tests(path, file.data)]
    batches = [tests[n::_RUNS_MOST] for n in range(min(len(tests), _RUNS_MOST))]
    for batch in batches or ([] if has_report else [[*files]]):
        if run({path: File(files[path].mode, _SPOILT) for path in batch}).is_green:
            return batch
    return []


def _holds_tests(path: bytes, data: bytes) -> bool:
    is_named = _REPORTED.search(path) or _NAMED.search(path)
    return bool(is_named or _tests_in(path, data) or (_CODE.search(path) and _DEFINES.search(data)))


def _deselected(green: Outcome, files: dict[bytes, File]) -> list[str]:
    """The runners of other languages report such a test as skipped."""
    reported = {word for test in green.tests.values() for word in re.findall(r"\w+", test.id)}
    return [
        f"{path_text(path)}: {name}"
        for path, file in files.items()
        for name in _tests_in(path, file.data)
        # A decorator may have made several of it, as `test_sum_0` and `test_sum_1`.
        if name not in reported and not any(re.match(rf"{name}_\d", word) for word in reported)
    ]


def _tests_in(path: bytes, data: bytes) -> list[str]:
    if path.endswith(b"_test.go"):
        return [name.decode() for name in _GO_TEST.findall(data)]
    try:
        return [*_python_tests(ast.parse(data).body)] if path.endswith(b".py") else []
    except (SyntaxError, ValueError, RecursionError):  # Such as a newer Python's.
        return []


def _python_tests(body: list[ast.stmt]) -> Iterator[str]:
    for node in body:
        if isinstance(node, ast.ClassDef):
            if node.name.startswith("Test") or any("Test" in ast.unparse(b) for b in node.bases):
                yield from _python_tests(node.body)
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            is_fixture = any("fixture" in ast.unparse(one) for one in node.decorator_list)
            if node.name.startswith("test") and not is_fixture:
                yield node.name
