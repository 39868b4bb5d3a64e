"""Reads what one of Rust's test binaries prints. Stable Rust has no other report."""

import re
from dataclasses import dataclass, field

from stepwatch.ecosystems.reports import TestStatus

START = re.compile(r"^running (\d+) tests?$", re.MULTILINE)
# A test's own children print past the capture, so a result may be in the middle of a line.
_EVENT = re.compile(
    r"(?P<start>^running \d+ tests?$)|(?P<end>test result: )|(?P<lists>^(?:failures|successes):$)"
    r"|test (?P<name>[^\s]+|\S.{0,500}? - .{0,500}?\(line \d+\))"
    r"(?: - (?:should panic|compile fail|compile))? +\.\.\. (?P<word>ok|FAILED|ignored)?",
    re.MULTILINE,
)
_END = re.compile(r"test result: \w+\. (\d+) passed; (\d+) failed; (\d+) ignored; (\d+) measured;")
_PRINTED = re.compile(r"^---- (.+) stdout ----$|^(?:failures|successes):$", re.MULTILINE)
_OVERFLOWED = re.compile(r"^thread '(.+?)' (?:\(\d+\) )?has overflowed its stack", re.MULTILINE)
_LATE = re.compile(r"(ok|FAILED)\n\Z")
_STATUS = {"ok": TestStatus.PASSED, "FAILED": TestStatus.FAILED, "ignored": TestStatus.SKIPPED}
_Statuses = dict[str, TestStatus | None]


@dataclass
class HarnessOutput:
    """What one start of the test harness has told."""

    statuses: _Statuses = field(default_factory=dict)
    """None for a test that was running when the binary ended."""
    outputs: dict[str, str] = field(default_factory=dict)
    finished: bool = False


def read_harness(text: str) -> HarnessOutput | None:
    """Reads a binary's output. It gives None if the binary did not start the usual harness."""
    start = START.search(text)
    if not start:
        return None
    text = text[start.end() :]
    count = int(start[1])
    own, nested, rest = _results(text)
    ends = list(_END.finditer(text))
    if not ends or sum(map(int, ends[-1].groups())) != count or len(own | nested) < count:
        overflowed = set(_OVERFLOWED.findall(text)) - {"main", "<unknown>"}
        return HarnessOutput(own | dict.fromkeys(overflowed))
    if len(own) < count:
        # The missing results came while a harness that a test had started was printing its own.
        likely = {
            name: status for name, status in nested.items() if status != TestStatus.FAILED
        } | own
        own = likely if len(likely) >= count else nested | own
    own |= dict.fromkeys(_cut_off_skips(text, own, int(ends[-1][3])), TestStatus.SKIPPED)
    # The closing list is printed when no test is running, so nothing cuts through it.
    lists = text[min(rest, ends[-1].start()) : ends[-1].start()]
    last = text[: ends[-1].start()].rpartition("\nfailures:\n")[2]
    failed = re.findall(r"^    (.+)$", last, re.MULTILINE)[: int(ends[-1][2])]
    statuses: _Statuses = {
        name: status if status == TestStatus.SKIPPED else TestStatus.PASSED
        for name, status in own.items()
    }
    statuses |= dict.fromkeys(failed, TestStatus.FAILED)
    parts = _PRINTED.split(lists)
    return HarnessOutput(statuses, dict(zip(parts[1::2], parts[2::2], strict=True)), finished=True)


def _cut_off_skips(text: str, statuses: _Statuses, ignored: int) -> list[str]:
    """Gives the tests whose "ignored" other output has parted from their name."""

    def distance(name: str) -> int:
        at = text.find(f"test {name} ") + len(name) + len("test ")
        return text.find("ignored", at) - at

    owed = ignored - list(statuses.values()).count(TestStatus.SKIPPED)
    unanswered = (name for name, status in statuses.items() if status is None)
    return sorted(unanswered, key=distance)[:owed] if owed > 0 else []


def _results(text: str) -> tuple[_Statuses, _Statuses, int]:
    """Gives the binary's own results, those amid a harness that a test started, and their end."""
    own: _Statuses = {}
    nested: _Statuses = {}
    depth = 0
    unanswered = None
    for event in _EVENT.finditer(text):
        if unanswered and not depth and not event["start"]:
            own[unanswered] = _result_before(text, event.start())
            unanswered = None
        name = event["name"]
        if name:
            results = nested if depth else own
            # A test that starts its own binary has its name printed twice.
            if name not in results or event["word"] == "ignored":
                results[name] = _STATUS.get(event["word"])
                if not (depth or event["word"]):
                    unanswered = name
        elif event["start"]:
            depth += 1
        elif not depth:
            return own, nested, event.start()
        elif event["end"]:
            depth -= 1
    return own, nested, len(text)


def _result_before(text: str, at: int) -> TestStatus | None:
    """Gives the result that ends a line of a test's own output."""
    late = _LATE.search(text[max(at - 8, 0) : at])
    return _STATUS[late[1]] if late else None
