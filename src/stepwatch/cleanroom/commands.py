"""What a check's command tells about the check, before it has run."""

from stepwatch.ecosystems.registry import PROBES
from stepwatch.model.contract import Check
from stepwatch.shell import CheckKind, check_kind
from stepwatch.shell.arguments import program_name
from stepwatch.shell.checks.recognition import recognise_check
from stepwatch.shell.line import programs, read_line

_AROUND_A_RUNNER = ("cd", "export", "tail", "tee", "true")
_AROUND_A_BUILD = (
    "echo",
    "printf",
    "set",
    "exit",
    "test",
    "[",
    "head",
    "mkdir",
    "rm",
    "git",
    "find",
)
"""What else stands around a linter or a build, and runs no test."""


def runs_tests(check: Check) -> bool:
    return bool(check.junit) or check_kind(check.run) == CheckKind.TESTS


def is_static(check: Check) -> bool:
    """Whether a check runs no test, and reads the tests as it reads any code."""
    kinds = []
    for call in read_line(check.run).invocations:
        if program_name(call.words[0]) not in (*_AROUND_A_RUNNER, *_AROUND_A_BUILD):
            found = recognise_check(call.words)
            kinds.append(found.kind if found else None)
    # Any other program may be what runs the tests, as in `cc -o all tests/*.c && ./all`.
    return bool(kinds) and None not in kinds and CheckKind.TESTS not in kinds


def may_build(check: Check) -> bool:
    """Whether a later check may need what this one leaves behind."""
    return bool(check.setup) or check_kind(check.run) in (None, CheckKind.BUILD)


def may_stop_early(check: Check) -> bool:
    """Whether a failing test may keep the rest of a command from running. A lone runner goes on."""
    found = [
        words for words in programs(check.run) if program_name(words[0]) not in _AROUND_A_RUNNER
    ]
    tool = recognise_check(tuple(found[0])) if len(found) == 1 else None
    return tool is None or not any(tool.tool in probe.runners for probe in PROBES)
