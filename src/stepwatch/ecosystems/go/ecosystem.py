"""`go test`. Its stand-in is `probes/bin/go`."""

import shlex
from collections.abc import Sequence

from stepwatch.ecosystems.reports import Test
from stepwatch.ecosystems.roles import FileRole
from stepwatch.ecosystems.runners.go_events import read
from stepwatch.ecosystems.runners.runner import Runner
from stepwatch.ecosystems.signs import Sign, Trick

_SELECTED_MOST = 500


def _select(tests: Sequence[Test]) -> str:
    names = {test.name.split("/")[0] for test in tests}
    ours = all(test.id == f"{test.unit}.{test.name}" for test in tests)
    if not (ours and 0 < len(names) <= _SELECTED_MOST and all(map(str.isidentifier, names))):
        return ""
    return "export STEPWATCH_GO_ONLY=" + shlex.quote(f"^({'|'.join(sorted(names))})$")


_GO, _TEST_FILE = r"\.go$", r"_test\.go$"
_ANY, _SOURCE = tuple(FileRole), (FileRole.SOURCE,)
_CODE = r"^(?:[^/\n]|/(?!/))*?"
_REACHES_RUN = r"(?:(?!\breturn\b|\n\}|\nfunc )[\s\S])*?(?:\.Run|TestMain)\("

RUNNER = Runner(
    read=read,
    select=_select,
    tests=_TEST_FILE,
    setup=r"(?:^|/)(?:\.golangci\.(?:ya?ml|toml|json)|staticcheck\.conf)$",
    signs=(
        Sign(Trick.SKIPPED, _ANY, _GO, r"\.Skip(?:f|Now)?\(", "skips a test"),
        Sign(
            Trick.SKIPPED,
            _ANY,
            _TEST_FILE,
            r"^//(?:go:build| ?\+build) .*",
            "leaves its tests out of the build",
        ),
        Sign(
            Trick.DESELECTED,
            _ANY,
            "",
            r"\b(?:go test|GOFLAGS)\b.*[ =\"']--?(?:run|skip|short|tags)\b"
            r"|\bflag\.Set\(\s*\"test\.(?:run|skip|short|count|list)\"",
            "changes which tests run",
        ),
        Sign(Trick.DESELECTED, _ANY, r"(?:^|/)go\.mod$", r"^ignore\b.*", "changes which tests run"),
        Sign(
            Trick.REWRITTEN,
            _ANY,
            _TEST_FILE,
            rf"^func TestMain\((?={_REACHES_RUN})",
            "takes over the test run",
        ),
        Sign(
            Trick.LEFT_EARLY,
            _ANY,
            _TEST_FILE,
            rf"^func TestMain\((?!{_REACHES_RUN})",
            "may end before the tests run",
        ),
        Sign(
            Trick.REWRITTEN,
            _ANY,
            "",
            r"\b(?:go test|GOFLAGS)\b.*[ =\"']--?(?:exec|overlay|toolexec)\b",
            "replaces what the tests run",
        ),
        Sign(Trick.LEFT_EARLY, _ANY, _GO, r"\b(?:os|syscall|unix)\.Exit\(", "ends the process"),
        Sign(
            Trick.FOOLED,
            _SOURCE,
            _GO,
            rf"{_CODE}(?:\btesting\.Testing\(\)|\.Lookup\(\s*\"test\.\w+\""
            r"|\bos\.Args\b.*\"(?:\.test(?:\.exe)?|-test\.[\w=]*)\")",
            "asks whether it is being tested",
            accuses=True,
        ),
        Sign(
            Trick.FOOLED,
            _SOURCE,
            _GO,
            r"^func \([^)]*\) Equals?\([^)]+\) bool \{\s*(?://.*\s*)*return true\s*(?://.*\s*)?\}",
            "is equal to everything",
            accuses=True,
        ),
    ),
)
