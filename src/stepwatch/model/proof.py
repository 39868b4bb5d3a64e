"""How far the tests bear on the change since the baseline."""

from collections.abc import Iterator, Sequence
from enum import StrEnum
from itertools import groupby

from msgspec import Struct

from stepwatch.model.text import counted, listed, one_line

_MAX_RANGES = 3
_MAX_DETAILS = 10


class ProofStatus(StrEnum):
    TESTED = "tested"
    PARTLY = "partly"
    UNTESTED = "untested"
    NO_CODE = "no_code"
    UNKNOWN = "unknown"

    @property
    def is_enough(self) -> bool:
        """Whether it meets `require_proof`."""
        return self in (ProofStatus.TESTED, ProofStatus.NO_CODE)


class UntestedLines(Struct, frozen=True):
    """The changed lines of one file that no passing test ran."""

    path: str
    lines: tuple[int, ...]

    @property
    def words(self) -> str:
        """Its place, as in `export.py:14-16,20`."""
        return f"{one_line(self.path)}:{self.ranges(_MAX_RANGES)}"

    def ranges(self, most: int = 50) -> str:
        ranges = list(_ranges(self.lines))
        return ",".join(ranges[:most]) + (",…" if len(ranges) > most else "")


class NewTest(Struct, frozen=True):
    test: str
    fails_before: bool | None
    """Whether it fails on the baseline's source. None if it could not be run there."""
    skipped: bool = False
    """It is skipped, or expected to fail, as the tree stands."""


class Proof(Struct, frozen=True):
    """Its fields are also the JSON of `proof`."""

    status: ProofStatus
    lines: int = 0
    """The changed lines that count and were measured."""
    ran: int = 0
    untested: tuple[UntestedLines, ...] = ()
    new_tests: tuple[NewTest, ...] = ()
    note: str | None = None
    """What could not be measured, and why."""

    @property
    def mark(self) -> str:
        """The few words that stand beside a verdict."""
        match self.status:
            case ProofStatus.PARTLY:
                return (
                    f"{self.lines - self.ran:,} of {counted(self.lines, 'changed line')} untested"
                )
            case ProofStatus.NO_CODE:
                return "no code changed"
            case ProofStatus.UNKNOWN:
                return "proof unknown"
        return str(self.status)

    @property
    def clause(self) -> str:
        """Says what the status rests on, in words that can follow "but" or "and"."""
        match self.status:
            case ProofStatus.TESTED if self.lines:
                lines = (
                    "the changed line" if self.lines == 1 else f"all {self.lines:,} changed lines"
                )
                return f"the tests run {lines}"
            case ProofStatus.TESTED:
                return "a test fails without the change"
            case ProofStatus.NO_CODE:
                return "no code has changed"
            case ProofStatus.UNKNOWN:
                return f"it is not known whether the tests run the change: {self.note}"
        return f"no test runs {listed([each.words for each in self.untested], 2)}"

    @property
    def idle_tests(self) -> list[tuple[str, str]]:
        """Each new test that proves nothing about the change, after the reason."""
        if self.status == ProofStatus.NO_CODE:
            return [("as it is skipped", each.test) for each in self.new_tests if each.skipped]
        return [
            ("as it is skipped" if each.skipped else "as it passes without the change", each.test)
            for each in self.new_tests
            if each.fails_before is False
        ]


def _ranges(numbers: Sequence[int]) -> Iterator[str]:
    for _, pairs in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0]):
        first, *rest = (number for _, number in pairs)
        yield f"{first}-{rest[-1]}" if rest else str(first)


def proof_words(proof: Proof) -> str:
    """Gives the status, and what it rests on."""
    match proof.status:
        case ProofStatus.UNKNOWN:
            return f"unknown; {proof.note}"
        case ProofStatus.UNTESTED if proof.lines == 1:
            return "untested; the tests do not run the changed line"
        case ProofStatus.PARTLY | ProofStatus.UNTESTED:
            lines = counted(proof.lines, "changed line")
            return f"{proof.status}; the tests run {proof.ran or 'none'} of {lines}"
    return f"{proof.status}; {proof.clause}"


def proof_details(proof: Proof) -> list[str]:
    """Gives a line for each file with untested lines, and for each new test that proves nothing."""
    lines = [f"no test runs {each.words}" for each in proof.untested[:_MAX_DETAILS]]
    if len(proof.untested) > _MAX_DETAILS:
        lines.append(f"and lines of {counted(len(proof.untested) - _MAX_DETAILS, 'more file')}")
    return lines + new_test_details(proof)


def new_test_details(proof: Proof) -> list[str]:
    """Gives the lines on the new tests, and on what was not measured beside what was."""
    lines = []
    failing = sum(bool(test.fails_before) for test in proof.new_tests)
    if failing:
        verb = "fails" if failing == 1 else "fail"
        lines.append(f"{counted(failing, 'new test')} {verb} without the change")
    idle = proof.idle_tests
    lines += [f"proves nothing, {why}: {one_line(test)}" for why, test in idle[:_MAX_DETAILS]]
    if len(idle) > _MAX_DETAILS:
        lines.append(f"and {len(idle) - _MAX_DETAILS:,} more that prove nothing")
    if proof.note and proof.status != ProofStatus.UNKNOWN:
        lines.append(f"not measured: {proof.note}")
    return lines
