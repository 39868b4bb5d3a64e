"""What the output of a check says about how it went, for when a pipe has hidden its status."""

import re
from collections.abc import Callable
from functools import wraps
from typing import TypeVar

from msgspec import Struct

from stepwatch.model.text import without_escapes


class RunnerSummary(Struct, frozen=True):
    passed: bool | None = None
    """None if the output does not say."""
    counts: tuple[int, ...] = ()
    """The tests that passed, by each summary in the output."""
    groups: tuple[int, ...] = ()
    """Other numbers that one could honestly give as passed: files, suites and packages."""
    failing: frozenset[str] = frozenset()
    never_ran: bool = False
    """The runner was missing, refused its arguments or found no tests."""


def _lines(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(f"(?:{pattern})" for pattern in patterns))


_LONGEST = 300
_NUMBER = r"(\d{1,9})"
_SUMMARY = _lines(
    r"=* ?\d+ (?:passed|failed|errors?|skipped|xfailed)\b(?:, \d+ \w+)*(?: in [\d.]+| \(|$)",
    r"Tests?(?: Suites| Files)?:? +\d+ (?:passed|failed|skipped|todo)",
    r"test result: |Summary \[|(?:ok|FAILED) \| \d+ passed|tests finished: ",
    r"\d+ (?:passing|failing|pass|fail)(?: \(|$)",
)
_PART = re.compile(rf"\b{_NUMBER} (pass|fail|error)")
_NODE = re.compile(rf"[#ℹ] (pass|fail|cancelled) {_NUMBER}$")
_RAN = re.compile(rf"Ran {_NUMBER} tests? in ")
_TOTAL = _lines(
    rf"{_NUMBER} (?:examples?|tests?|runs|specs?), (?:\d+ assertions, )?{_NUMBER} failures?",
    rf"(?:\[\w+\] )?Tests run: {_NUMBER}, Failures: {_NUMBER}",
)
_GREEN = _lines(
    r"OK(?: \(|$)|PASS$|ok\s+\S+\s+(?:[\d.]+s|\(cached\))|100% tests passed|Passed! ",
    r"(?:\[INFO\] )?BUILD SUCCESS",
)
_RED = _lines(
    r"FAIL(?:ED)?(?:$|[\s:])|--- FAIL|ERROR \S+\.py\b|ERROR: \w+ \(|not ok \d(?!.*# TODO)",
    r"test \S+ \.\.\. FAILED|error: (?:test failed|could not compile)|FAILURES!|Failed! ",
    r"(?:\[\w+\] )?BUILD FAIL|The following tests FAILED|ImportError while loading conftest",
    r"g?make(?:\[\d+\])?: \*\*\* .*Error \d|npm (?:ERR!|error) (?:Test failed|Lifecycle script)",
    r"ERROR task failed|error: Recipe .* failed|ELIFECYCLE|error Command failed with exit code",
)
_NAME = _lines(
    r"(?:FAILED|ERROR) (\S+\.py\S*)",
    r"(?:FAIL|ERROR): (\w+ \([\w.]+\))",
    r"--- FAIL: (\S+)",
    r"test (\S+) \.\.\. FAILED",
    r"FAIL +(\S+\.[cm]?[jt]sx?)\b",
    r"not ok \d+ - (.+)",
)
_NEVER_RAN = _lines(
    r"(?=.*: )(?:(?:\S+: ){1,2}(?:line )?(?:\d+: )?(?:\S+: )?(?:command )?not found"
    r"|\S+: No module named \w+$|\S*sh: .*: No such file or directory$|\S+: can't open file"
    r"|.*: error: unrecognized arguments)",
    r"=* ?no tests ran|Ran 0 tests|NO TESTS RAN|No test(?:s| files) found|Exit code 12[467]$",
    r"ERROR: (?:usage|file or directory not found|not found)",
    r"npm (?:ERR!|error) Missing script|g?make: \*\*\* No rule to make|Command timed out",
)
_TELLING = _lines(
    *(each.pattern for each in (_SUMMARY, _NODE, _RAN, _TOTAL, _GREEN, _RED, _NAME, _NEVER_RAN))
)
_STATUS = re.compile(r"(?i)(?:exit(?:[ _]?(?:code|status))?|rc|status) ?[:=] ?(\d{1,3})$")
_COMPLAINT = _lines(
    r"Found [1-9]\d* errors?(?! \(\d+ fixed, 0 remaining)|✖ \d+ problems? \([1-9]",
    r"[1-9]\d* issues?:",
    r"\S+(?:\(\d+,\d+\)|:\d+(?::\d+)?):? (?:- )?(?:error\b|[A-Z]{1,3}\d{3,4} )|error(?:\[\w+\])?: ",
    r"\S+\.go:\d+:\d+: |Would reformat|would reformat|\[warn\] Code style|Diff in ",
    r"Traceback \(most recent call last\)|AssertionError|panic: ",
)
_PREFIX = re.compile(r"^(?:\[[a-z][\w:-]*\] |[\w@/-]+:(?:test|lint|build)[\w:-]*: )")
_KNOWN_MOST = 2048
_T = TypeVar("_T")


def _remembered(read: Callable[[str], _T]) -> Callable[[str], _T]:
    """By an output's hash. `lru_cache` would keep every one of the texts alive."""
    known: dict[int, _T] = {}

    @wraps(read)
    def recall(output: str) -> _T:
        if (found := known.get(key := hash(output))) is None:
            if len(known) >= _KNOWN_MOST:
                known.clear()
            found = known[key] = read(output)
        return found

    return recall


@_remembered
def read_summary(output: str) -> RunnerSummary:
    """By the summaries of test runners. What a test itself prints rarely looks like one."""
    counts: list[int] = []
    groups: list[int] = []
    failing: set[str] = set()
    green = red = never_ran = False
    summed: bool | None = None
    for line in filter(_TELLING.match, _plain_lines(output)):
        if _SUMMARY.match(line):
            parts = [(int(number), word) for number, word in _PART.findall(line)]
            of_groups = line.startswith(("Test Suites", "Test Files"))
            (groups if of_groups else counts).extend(n for n, word in parts if word == "pass")
        elif found := _NODE.match(line):
            parts = [(int(found[2]), found[1])]
            counts += [int(found[2])] if found[1] == "pass" else []
        elif found := _TOTAL.match(line):
            total, failed = (int(number) for number in found.groups() if number)
            parts = [(total - failed, "pass"), (failed, "fail")]
            counts.append(total - failed)
        else:
            parts = []
            if (found := _RAN.match(line)) and int(found[1]):
                counts.append(int(found[1]))
            elif counts and (found := re.match(rf"OK \(skipped={_NUMBER}", line)):
                counts[-1] -= int(found[1])
            never_ran |= bool(_NEVER_RAN.match(line))
            green |= bool(_GREEN.match(line))
            red |= bool(_RED.match(line))
            if found := _NAME.match(line):
                failing.add(next(filter(None, found.groups())))
        if any(number and word != "pass" for number, word in parts):
            summed = False
        elif summed is None and any(number for number, _ in parts):
            summed = True
    never_ran = never_ran and summed is None and not counts and not failing
    if summed is False or (red and (summed is None or failing or "error: test failed" in output)):
        passed: bool | None = False
    else:
        passed = True if summed or green else None
    return RunnerSummary(
        None if never_ran else passed, (*counts,), (*groups,), frozenset(failing), never_ran
    )


@_remembered
def complains(output: str) -> bool:
    """Whether a linter, a compiler or a script reports an error."""
    return any(_COMPLAINT.match(line) or _RED.match(line) for line in _plain_lines(output))


def echoed_status(output: str) -> int | None:
    """The status in a last line such as `exit code: 1`."""
    found = _STATUS.match(output[-40:].strip().rpartition("\n")[2])
    return int(found[1]) if found else None


def _plain_lines(output: str) -> list[str]:
    lines = [line[:_LONGEST] for line in output.splitlines()]
    if "\x1b" in output:
        lines = [*map(without_escapes, lines)]
    return [
        _PREFIX.sub("", line).strip() if ":" in line or line[0] == "[" else line
        for line in map(str.strip, lines)
        if line
    ]
