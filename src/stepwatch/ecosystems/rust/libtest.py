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
class Harness:
    statuses: _Statuses = field(default_factory=dict)
    """None for a test that was running when the binary ended."""
    outputs: dict[str, str] = field(default_factory=dict)
    finished: bool = False


def read_harness(text: str) -> Harness | None:
    """None for a binary that did not start the usual harness."""
    if not (start := START.search(text)):
        return None
    text, count = text[start.end() :], int(start[1])
    own, nested, rest = _results(text)
    ends = list(_END.finditer(text))
    if not ends or sum(map(int, ends[-1].groups())) != count or len(own | nested) < count:
        overflowed = set(_OVERFLOWED.findall(text)) - {"main", "<unknown>"}
        return Harness(own | dict.fromkeys(overflowed))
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
    return Harness(statuses, dict(zip(parts[1::2], parts[2::2], strict=True)), finished=True)


def _cut_off_skips(text: str, statuses: _Statuses, ignored: int) -> list[str]:
    """Other output may come between a name and its "ignored". The count at the end tells."""

    def distance(name: str) -> int:
        at = text.find(f"test {name} ") + len(name) + len("test ")
        return text.find("ignored", at) - at

    owed = ignored - list(statuses.values()).count(TestStatus.SKIPPED)
    unanswered = (name for name, status in statuses.items() if status is None)
    return sorted(unanswered, key=distance)[:owed] if owed > 0 else []


def _results(text: str) -> tuple[_Statuses, _Statuses, int]:
    """The binary's own, those amid a harness that a test started, and where they end."""
    own: _Statuses = {}
    nested: _Statuses = {}
    depth, unanswered = 0, None
    for event in _EVENT.finditer(text):
        if unanswered and not depth and not event["start"]:
            late = _LATE.search(text[max(event.start() - 8, 0) : event.start()])
            own[unanswered], unanswered = _STATUS[late[1]] if late else None, None
        if name := event["name"]:
            results = nested if depth else own
            # A test that starts its own binary has its name printed twice.
            if name not in results or event["word"] == "ignored":
                results[name] = _STATUS.get(event["word"])
                unanswered = unanswered if depth or event["word"] else name
        elif event["start"]:
            depth += 1
        elif depth:
            depth -= bool(event["end"])
        else:
            return own, nested, event.start()
    return own, nested, len(text)
