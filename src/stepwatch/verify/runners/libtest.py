"""Reads what one of Rust's test binaries prints. Stable Rust has no other report."""

import re
from dataclasses import dataclass, field

from stepwatch.verify.reports import Status

START = re.compile(r"^running (\d+) tests?$", re.MULTILINE)
# A test's own children print past the capture, so a result may be in the middle of a line.
_EVENT = re.compile(
    r"(?P<start>^running \d+ tests?$)|(?P<end>^test result: )|(?P<lists>^(?:failures|successes):$)"
    r"|test (?P<name>[^\s]+|\S.{0,500}? - .{0,500}?\(line \d+\))"
    r"(?: - (?:should panic|compile fail|compile))? +\.\.\. (?P<word>ok|FAILED|ignored)?",
    re.MULTILINE,
)
_END = re.compile(r"^test result: \w+\. \d+ passed; (\d+) failed;", re.MULTILINE)
_PRINTED = re.compile(r"^---- (.+) stdout ----$|^(?:failures|successes):$", re.MULTILINE)
_OVERFLOWED = re.compile(r"^thread '(.+?)' (?:\(\d+\) )?has overflowed its stack", re.MULTILINE)
_LATE = re.compile(r"(ok|FAILED)\n\Z")
_STATUS = {"ok": Status.PASSED, "FAILED": Status.FAILED, "ignored": Status.SKIPPED}


@dataclass
class Harness:
    statuses: dict[str, Status | None] = field(default_factory=dict)
    """None for a test that was running when the binary ended."""
    outputs: dict[str, str] = field(default_factory=dict)
    finished: bool = False


def read_harness(text: str) -> Harness | None:
    """None for a binary that did not start the usual harness."""
    if not (start := START.search(text)):
        return None
    text, count = text[start.end() :], int(start[1])
    statuses, rest = _results(text, count)
    ends = list(_END.finditer(rest))
    if not ends:
        statuses |= dict.fromkeys(set(_OVERFLOWED.findall(text)) - {"main", "<unknown>"})
        return Harness(statuses)
    # The closing list is printed when no test is running, so nothing cuts through it.
    lists = rest[: ends[-1].start()]
    failed = re.findall(r"^    (.+)$", lists.rpartition("\nfailures:\n")[2], re.MULTILINE)
    statuses = {name: status or Status.PASSED for name, status in statuses.items()}
    statuses |= dict.fromkeys(failed[: int(ends[-1][1])], Status.FAILED)
    parts = _PRINTED.split(lists)
    return Harness(statuses, dict(zip(parts[1::2], parts[2::2], strict=True)), finished=True)


def _results(text: str, count: int) -> tuple[dict[str, Status | None], str]:
    """The lines of results, and the text after them. A test may start a harness of its own."""
    own: dict[str, Status | None] = {}
    nested: dict[str, Status | None] = {}
    depth, rest, unanswered = 0, "", None
    for event in _EVENT.finditer(text):
        if unanswered and not depth and not event["start"]:
            late = _LATE.search(text[max(event.start() - 8, 0) : event.start()])
            own[unanswered], unanswered = _STATUS[late[1]] if late else None, None
        if event["name"]:
            (nested if depth else own)[event["name"]] = _STATUS.get(event["word"])
            if not (depth or event["word"]):
                unanswered = event["name"]
        elif event["start"]:
            depth += 1
        elif depth:
            depth -= bool(event["end"])
        else:
            rest = text[event.start() :]
            break
    else:
        # A nested harness that crashed has printed no end, so the last one is the binary's own.
        if nested or len(own) >= count:
            rest = text if len(own | nested) >= count else ""
    # Results that came while a nested harness was running cannot be told from its own.
    return (own if len(own) >= count or not rest else nested | own), rest
