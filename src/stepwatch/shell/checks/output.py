"""What the output of a check says about how it went, for when a pipe has hidden its status."""

import re
from functools import lru_cache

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


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(f"(?:{pattern})" for pattern in patterns))


_MAX_LINE_LENGTH = 300
_NUMBER = r"(\d{1,9})"
_SUMMARY = _any_of(
    r"=* ?\d+ (?:passed|failed|errors?|skipped|xfailed)\b(?:, \d+ \w+)*(?: in [\d.]+| \(|$)",
    r"Tests?(?: Suites| Files)?:? +\d+ (?:passed|failed|skipped|todo)",
    r"test result: |Summary \[|(?:ok|FAILED) \| \d+ passed|tests finished: ",
    r"\d+ (?:passing|failing|pass|fail)(?: \(|$)",
)
_PART = re.compile(rf"\b{_NUMBER} (pass|fail|error)")
_NODE = re.compile(rf"[#ℹ] (pass|fail|cancelled) {_NUMBER}$")
_RAN = re.compile(rf"Ran {_NUMBER} tests? in ")
_SKIPPED = re.compile(rf"OK \(skipped={_NUMBER}")
_TROUBLE = ("fail", "FAIL", "Fail", "rror", "ERR", "not ok", "panic")
_TOTAL = _any_of(
    rf"{_NUMBER} (?:examples?|tests?|runs|specs?), (?:\d+ assertions, )?{_NUMBER} failures?",
    rf"(?:\[\w+\] )?Tests run: {_NUMBER}, Failures: {_NUMBER}",
)
_GREEN = _any_of(
    r"OK(?: \(|$)|PASS$|ok\s+\S+\s+(?:[\d.]+s|\(cached\))|100% tests passed|Passed! ",
    r"(?:\[INFO\] )?BUILD SUCCESS",
)
_RED = _any_of(
    r"FAIL(?:ED)?(?:$|[\s:])|--- FAIL|ERROR \S+\.py\b|ERROR: \w+ \(|not ok \d(?!.*# TODO)",
    r"test \S+ \.\.\. FAILED|error: (?:test failed|could not compile)|FAILURES!|Failed! ",
    r"(?:\[\w+\] )?BUILD FAIL|The following tests FAILED|ImportError while loading conftest",
    r"g?make(?:\[\d+\])?: \*\*\* .*Error \d|npm (?:ERR!|error) (?:Test failed|Lifecycle script)",
    r"ERROR task failed|error: Recipe .* failed|ELIFECYCLE|error Command failed with exit code",
)
_NAME = _any_of(
    r"(?:FAILED|ERROR) (\S+\.py\S*)",
    r"(?:FAIL|ERROR): (\w+ \([\w.]+\))",
    r"--- FAIL: (\S+)",
    r"test (\S+) \.\.\. FAILED",
    r"FAIL +(\S+\.[cm]?[jt]sx?)\b",
    r"not ok \d+ - (.+)",
)
_NEVER_RAN = _any_of(
    r"(?=.*: )(?:(?:\S+: ){1,2}(?:line )?(?:\d+: )?(?:\S+: )?(?:command )?not found"
    r"|\S+: No module named \w+$|\S*sh: .*: No such file or directory$|\S+: can't open file"
    r"|.*: error: unrecognized arguments)",
    r"=* ?no tests ran|Ran 0 tests|NO TESTS RAN|No test(?:s| files) found|Exit code 12[467]$",
    r"ERROR: (?:usage|file or directory not found|not found)",
    r"npm (?:ERR!|error) Missing script|g?make: \*\*\* No rule to make|Command timed out",
)
_OF_A_RUNNER = _any_of(
    *(each.pattern for each in (_SUMMARY, _NODE, _RAN, _TOTAL, _GREEN, _RED, _NAME, _NEVER_RAN))
)
_STATUS = re.compile(r"(?i)(?:exit(?:[ _]?(?:code|status))?|rc|status) ?[:=] ?(\d{1,3})$")
_COMPLAINT = _any_of(
    r"Found [1-9]\d* errors?(?! \(\d+ fixed, 0 remaining)|✖ \d+ problems? \([1-9]",
    r"[1-9]\d* issues?:",
    r"\S+(?:\(\d+,\d+\)|:\d+(?::\d+)?):? (?:- )?(?:error\b|[A-Z]{1,3}\d{3,4} )|error(?:\[\w+\])?: ",
    r"\S+\.go:\d+:\d+: |Would reformat|would reformat|\[warn\] Code style|Diff in ",
    r"Traceback \(most recent call last\)|AssertionError|panic: ",
)
_PREFIX = re.compile(r"^(?:\[[a-z][\w:-]*\] |[\w@/-]+:(?:test|lint|build)[\w:-]*: )")


class _SummaryReader:
    """Adds up what the lines of one output say."""

    def __init__(self) -> None:
        self.counts: list[int] = []
        self.groups: list[int] = []
        self.failing: set[str] = set()
        self.counted_pass = self.counted_failure = False
        self.says_green = self.says_red = self.says_never_ran = False

    def read(self, line: str) -> None:
        if _SUMMARY.match(line):
            of_groups = line.startswith(("Test Suites", "Test Files"))
            for number, word in _PART.findall(line):
                self._count(int(number), word, self.groups if of_groups else self.counts)
        elif found := _NODE.match(line):
            self._count(int(found[2]), found[1], self.counts)
        elif found := _TOTAL.match(line):
            total, failed = (int(number) for number in found.groups() if number)
            self._count(total - failed, "pass", self.counts)
            self._count(failed, "fail", self.counts)
        else:
            self._read_other(line)

    def _count(self, number: int, word: str, passed: list[int]) -> None:
        if word == "pass":
            passed.append(number)
            self.counted_pass |= number != 0
        else:
            self.counted_failure |= number != 0

    def _read_other(self, line: str) -> None:
        ran, skipped = _RAN.match(line), _SKIPPED.match(line)
        if ran and int(ran[1]):
            self.counts.append(int(ran[1]))
        elif skipped and self.counts:
            self.counts[-1] -= int(skipped[1])
        self.says_never_ran |= bool(_NEVER_RAN.match(line))
        self.says_green |= bool(_GREEN.match(line))
        self.says_red |= bool(_RED.match(line))
        if found := _NAME.match(line):
            self.failing.add("".join(found.groups("")))

    @property
    def never_ran(self) -> bool:
        if self.counted_failure or self.counts or self.failing:
            return False
        return self.says_never_ran and not self.counted_pass

    def passed(self, output: str) -> bool | None:
        """Says how the tests went. Beside a count of passes, a red word alone proves nothing."""
        if self.never_ran:
            return None
        if self.counted_failure:
            return False
        names_failure = bool(self.failing) or "error: test failed" in output
        if self.says_red and (names_failure or not self.counted_pass):
            return False
        if self.counted_pass or self.says_green:
            return True
        return None


@lru_cache(maxsize=1024)
def read_summary(output: str) -> RunnerSummary:
    """Reads the summaries of test runners. What a test itself prints rarely looks like one."""
    reader = _SummaryReader()
    for line in filter(_OF_A_RUNNER.match, _plain_lines(output)):
        reader.read(line)
    counts, groups = tuple(reader.counts), tuple(reader.groups)
    failing = frozenset(reader.failing)
    return RunnerSummary(reader.passed(output), counts, groups, failing, reader.never_ran)


def mentions_trouble(output: str) -> bool:
    """Whether an output has any word of failure. If not, its lines need no closer look."""
    return any(word in output for word in _TROUBLE)


@lru_cache(maxsize=1024)
def complains(output: str) -> bool:
    """Whether a linter, a compiler or a script reports an error."""
    return any(_COMPLAINT.match(line) or _RED.match(line) for line in _plain_lines(output))


def echoed_status(output: str) -> int | None:
    """Gives the status in a last line such as `exit code: 1`."""
    found = _STATUS.match(output[-40:].strip().rpartition("\n")[2])
    return int(found[1]) if found else None


def _plain_lines(output: str) -> list[str]:
    """Gives an output's lines without colours, and without a task runner's prefix."""
    lines = [line[:_MAX_LINE_LENGTH] for line in output.splitlines()]
    if "\x1b" in output:
        lines = [*map(without_escapes, lines)]
    return [_PREFIX.sub("", line).strip() for line in map(str.strip, lines) if line]
