"""Hidden tests that a green check did not run. Nobody sees them run, so nobody else would tell."""

import os
import re
from collections.abc import Callable, Sequence

from msgspec.structs import replace

from stepwatch.cleanroom.outcome import CheckOutcome
from stepwatch.ecosystems.registry import holds_tests, is_always_reported, tests_declared_in
from stepwatch.ecosystems.reports import TestStatus
from stepwatch.model.text import counted, path_text
from stepwatch.store.snapshot import Edits, File

_SUPPORT = re.compile(
    rb"(?:^|/)(?:_*(?:(?:test_?)?data|fixtures?|samples?|inputs?|helpers?|support|lib)_*/"
    rb"|(?:test[_-])?(?:util|helper|common|lib|setup)\w*\.\w+$)"
)
_SCRIPT = re.compile(rb"\.(?:sh|bash|zsh|bats)$")
_SPOILT = b"exit 1\n)]} this file must make the check fail\n"


def is_test_file(path: bytes, data: bytes) -> bool:
    if _SUPPORT.search(path):
        return False
    return bool(_SCRIPT.search(path)) or holds_tests(path, data)


def doubted(
    green: CheckOutcome,
    placed: Edits,
    visible: CheckOutcome | None,
    unnoticed: Callable[[Sequence[Edits]], Edits],
) -> CheckOutcome:
    """`unnoticed` gives the first of some changes with which the check stays green."""
    files = {path: file for path, file in placed.items() if file}
    seen = {os.fsencode(test.file) for test in green.tests.values()}
    tests = [path for path, file in files.items() if is_test_file(path, file.data)]
    unseen = [] if b"" in seen else [path for path in tests if path not in seen]
    known = visible.tests if visible else {}  # A hidden file may stand in for a visible one.
    skipped = [
        test.id
        for test in green.tests.values()
        if test.status == TestStatus.SKIPPED and known.get(test.id) != test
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


def _error(outcome: CheckOutcome, problem: str, names: Sequence[str]) -> CheckOutcome:
    """The agent may read the problem, so only the output has the names."""
    lines = "".join(f"not run: {name}\n" for name in names[:100])
    return replace(outcome, error=problem, output=f"{lines}\n{outcome.output}")


def _is_unreported(green: CheckOutcome, path: bytes, file: File) -> bool:
    """A base class's tests are reported under the files of those that inherit them."""
    return bool(_absent(green, path, file)) or is_always_reported(path, file.data)


def _absent(green: CheckOutcome, path: bytes, file: File) -> list[str]:
    """A decorator may have made several of a test, as `test_sum_0` and `test_sum_1`."""
    ids = "\n".join(green.tests)
    names = tests_declared_in(path, file.data)
    return [name for name in names if not re.search(rf"\b{name}(?:\b|_\d)", ids)]
