"""Reads the Test Anything Protocol from a check's output, as ava, tap, tape and bats print it."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from stepwatch.ecosystems.reports import Test, TestReport, TestStatus, clipped

_RESULT = re.compile(r"( *)(not )?ok(?: +\d+)?(?: +-)?(?: (.*))?")
_PLAN = re.compile(r"1\.\.(\d+)(?: *#.*)?")
_DIRECTIVE = re.compile(r"(?:^|\s)#\s*(skip|todo|time=).*", re.IGNORECASE)
_SUBTEST = re.compile(r"( *)# Subtest: (.*)")
_SUMMARY = re.compile(r"# (?:tests|pass|fail|skip|todo|ok|\{|time=)\b.*")
_CODE_FILE = re.compile(r"[\w./@-]+\.[a-z]{1,4}")


@dataclass
class _Result:
    titles: list[str]
    status: TestStatus
    details: list[str] = field(default_factory=list)


class _Reader:
    def __init__(self) -> None:
        self.results: list[_Result] = []
        self.planned: int | None = None
        self.at_the_top = 0
        self.has_version = self.has_bailed_out = False
        self._subtests: list[tuple[int, str]] = []
        """Those that are open, each with its indentation."""
        self._heading = ""
        """The last comment, with which tape names a test before its assertions."""

    def take(self, line: str) -> None:
        result, subtest = _RESULT.fullmatch(line), _SUBTEST.fullmatch(line)
        plan = _PLAN.fullmatch(line)
        if result:
            self._take_result(len(result[1]), bool(result[2]), result[3] or "", " - " in line[:20])
        elif subtest:
            self._close_subtests(len(subtest[1]))
            self._subtests.append((len(subtest[1]), subtest[2]))
        elif plan:
            self.planned = (self.planned or 0) + int(plan[1])
        elif line.startswith("TAP version"):
            self.has_version = True
        elif line.lstrip().startswith("Bail out!"):
            self.has_bailed_out = True
        else:
            self._take_other(line)

    def _take_other(self, line: str) -> None:
        if line.startswith("# ") and not _SUMMARY.fullmatch(line):
            self._heading = line[2:]
        is_detail = line.startswith((" ", "#")) and not _SUMMARY.fullmatch(line)
        if is_detail and self.results and self.results[-1].status.is_red:
            self.results[-1].details.append(line)

    def _close_subtests(self, indentation: int) -> None:
        self._subtests = [each for each in self._subtests if each[0] < indentation]

    def _take_result(self, indentation: int, has_failed: bool, text: str, has_dash: bool) -> None:
        self.at_the_top += not indentation
        self._close_subtests(indentation)
        directive = _DIRECTIVE.search(text)
        status = TestStatus.FAILED if has_failed else TestStatus.PASSED
        if directive and directive[1] != "time=":
            status = TestStatus.SKIPPED
        titles = [title for _, title in self._subtests]
        if self.has_version and self._heading and not has_dash:
            titles = [self._heading]  # tape's lines are assertions, whose text may hold values.
        else:
            titles.append(_DIRECTIVE.sub("", text).strip())
        self.results.append(_Result(titles, status))


def read_tap(lines: Iterable[str]) -> TestReport | None:
    """Gives the results in some output. With neither a version nor a plan, it is no TAP."""
    reader = _Reader()
    for line in lines:
        reader.take(line.rstrip())
    if not reader.results or (reader.planned is None and not reader.has_version):
        return None
    has_ended = reader.planned is not None and reader.at_the_top >= reader.planned
    seen = Counter[str]()
    tests = []
    for result in reader.results:
        id = " > ".join(result.titles)
        seen[id] += 1
        is_in_file = len(result.titles) > 1 and _CODE_FILE.fullmatch(result.titles[0])
        file = result.titles[0] if is_in_file else ""
        output = clipped("\n".join(result.details))
        name = result.titles[-1].rpartition(" › ")[2]
        tests.append(Test(id or f"test {seen[id]}", result.status, file, name, output=output))
    return TestReport("TAP", tuple(tests), finished=has_ended and not reader.has_bailed_out)
