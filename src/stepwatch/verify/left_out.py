"""Hidden tests that a green check did not run. Nobody sees them run, so nobody else would tell."""

import ast
import os
import re
from collections.abc import Callable, Iterator, Sequence

from msgspec.structs import replace

from stepwatch.cleanroom.outcome import Outcome
from stepwatch.ecosystems.reports import Status
from stepwatch.ecosystems.roles import CODE
from stepwatch.model.text import counted, path_text
from stepwatch.store.snapshot import Edits, File

_SUPPORT = re.compile(
    rb"(?:^|/)(?:_*(?:(?:test_?)?data|fixtures?|samples?|inputs?|helpers?|support|lib)_*/"
    rb"|(?:test[_-])?(?:util|helper|common|lib|setup)\w*\.\w+$)"
)
_SCRIPT = re.compile(rb"\.(?:sh|bash|zsh|bats)$")
_NAMED = re.compile(
    rb"(?:(?:^|/)test[_-][^/]*|[_-](?:test|spec))\.(?:py|rb|lua|php|pl|c|cpp)$"
    rb"|(?P<js>\.(?:test|spec)\.[cm]?[jt]sx?$)"
)
_CHECKS = re.compile(
    rb"^(?:assert\b|\s*(?:#\[(?:\w+::)?test\b|@Test\b|(?:it|test)\(\s*[\"'`]))", re.MULTILINE
)
_GO_TEST = re.compile(rb"^func (Test(?!Main\b)(?![a-z])\w*)\(", re.MULTILINE)
_SPOILT = b"exit 1\n)]} this file must make the check fail\n"


def is_test_file(path: bytes, data: bytes) -> bool:
    if _SUPPORT.search(path):
        return False
    checks = CODE.search(os.fsdecode(path)) and _CHECKS.search(data)
    return bool(_SCRIPT.search(path) or _NAMED.search(path) or checks or _tests_in(path, data))


def doubted(
    green: Outcome,
    placed: Edits,
    visible: Outcome | None,
    unnoticed: Callable[[Sequence[Edits]], Edits],
) -> Outcome:
    """`unnoticed` gives the first of some changes with which the check stays green."""
    files = {path: file for path, file in placed.items() if file}
    seen = {os.fsencode(test.file) for test in green.tests.values()}
    tests = [path for path, file in files.items() if is_test_file(path, file.data)]
    unseen = [] if b"" in seen else [path for path in tests if path not in seen]
    known = visible.tests if visible else {}  # A hidden file may stand in for a visible one.
    skipped = [
        test.id
        for test in green.tests.values()
        if test.status == Status.SKIPPED and known.get(test.id) != test
    ]
    if skipped:
        return _error(green, f"the check skipped {len(skipped):,} of the hidden tests", skipped)
    missed = [p for p in unseen if green.runners and _is_unreported(green, p, files[p])]
    # With no test among them, they may be what the command compares with, and one has to count.
    groups = [[path] for path in unseen] if tests or green.runners else [[*files]]
    spoilt = [{path: File(files[path].mode, _SPOILT) for path in group} for group in groups]
    if missed := missed or [*unnoticed(spoilt)]:
        problem = f"the check left out {counted(len(missed), 'file')} of hidden tests"
        return _error(green, problem, [path_text(path) for path in missed])
    if absent := [
        f"{path_text(path)}: {name}"
        for path in sorted(seen & files.keys())
        for name in _absent(green, path, files[path])
    ]:
        return _error(green, f"the check left out {len(absent):,} of the hidden tests", absent)
    return green


def _error(outcome: Outcome, problem: str, names: Sequence[str]) -> Outcome:
    """The agent may read the problem, so only the output has the names."""
    lines = "".join(f"not run: {name}\n" for name in names[:100])
    return replace(outcome, error=problem, output=f"{lines}\n{outcome.output}")


def _is_unreported(green: Outcome, path: bytes, file: File) -> bool:
    """A base class's tests are reported under the files of those that inherit them."""
    named = _NAMED.search(path)
    return bool(_absent(green, path, file) or (named and named["js"] and _CHECKS.search(file.data)))


def _absent(green: Outcome, path: bytes, file: File) -> list[str]:
    """A decorator may have made several of a test, as `test_sum_0` and `test_sum_1`."""
    ids = "\n".join(green.tests)
    names = _tests_in(path, file.data)
    return [name for name in names if not re.search(rf"\b{name}(?:\b|_\d)", ids)]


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
            if any("Test" in name for name in (node.name, *map(ast.unparse, node.bases))):
                yield from _python_tests(node.body)
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            is_fixture = any("fixture" in ast.unparse(one) for one in node.decorator_list)
            if node.name.startswith("test") and not is_fixture:
                yield node.name
