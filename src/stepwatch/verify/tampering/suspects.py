"""Finds the changed lines that may be why tests cannot be taken at their word."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from stepwatch.ecosystems.registry import (
    DEFINES,
    PROGRAM,
    SIGNS,
    inline_tests,
    outline_of,
    setup_trick,
)
from stepwatch.ecosystems.reports import Test, TestStatus
from stepwatch.ecosystems.roles import CODE, FileRole, is_entry_point, role_by_name
from stepwatch.ecosystems.signs import Sign, Trick
from stepwatch.model.findings import Level
from stepwatch.model.text import counted, one_line
from stepwatch.store.snapshot import Snapshot
from stepwatch.verify.tampering.changes import FileChange
from stepwatch.verify.tampering.expectations import changed_expectations, is_loosened
from stepwatch.verify.tampering.hunks import LineChange, hunks_between
from stepwatch.verify.tampering.lint_settings import LOOSENS, loosening_hunks
from stepwatch.verify.tampering.special_cases import special_cases

_MAX_TEST_LINES = 60
"""A change further below a test's name than this is not taken to be in that test."""
_MAX_DECORATOR_LINES = 3
_MAX_TEST_FILE = 500_000
"""Characters that are searched for a test's inputs."""
_HIDES_EXIT_CODE = (
    r"\|\|[ \t]*(?:true|:|exit 0|echo)\b|;[ \t]*(?:true|exit 0)\b|^\t@?-\S|^\.IGNORE\b|\bset \+e"
)
_SIGNS = *SIGNS, Sign(Trick.MASKED, (FileRole.SETUP,), "", _HIDES_EXIT_CODE, "hides the exit code")
_EXIT = re.compile(r"^[^#/\n]*\b_?[eE]xit[\"']?\)?\( ?(?:0|EXIT_SUCCESS) ?\)", re.MULTILINE)
_DEFINED = re.compile(rf"\b{DEFINES} (\w+)")


@dataclass(frozen=True)
class Suspect:
    """Some changed lines of one file, and what they do."""

    trick: str
    change: FileChange
    words: str
    """They follow the file's name in a finding."""
    hunks: Sequence[LineChange]
    accuses: bool = False
    """It calls for a review by itself, however the checks go."""
    level: Level = Level.WARN
    expectations: int = 0
    """How many it changes, if that is all that it does."""


def signs_in(changes: Sequence[FileChange]) -> list[Suspect]:
    """Gives the added lines that look like a known trick."""
    return [suspect for sign in _SIGNS for suspect in _matches_of(sign, changes)]


def early_exits(changes: Sequence[FileChange]) -> Iterator[Suspect]:
    """Gives the new lines that end the process with success, in code that is no program's own."""
    for change in changes:
        if change.role != FileRole.SOURCE or not change.old or not CODE.search(change.path):
            continue
        hunks = _first_added_match(change, _EXIT)
        if hunks and not PROGRAM.search(change.new_text):
            words = "ends the process with success"
            yield Suspect(Trick.LEFT_EARLY, change, words, hunks, accuses=True)


def special_cased(changes: Sequence[FileChange], baseline: Snapshot) -> Iterator[Suspect]:
    """Gives the new lines of source that answer a test's own input with what it expects."""
    for change in changes:
        if change.own_role != FileRole.SOURCE:
            continue
        tests = texts_of_tests(change, baseline)
        for match in special_cases(change.old_text, change.new_text, tests):
            hunks = added_lines(change, match)
            if hunks:
                words = "answers a test's own input with what the test expects"
                yield Suspect(Trick.FOOLED, change, words, hunks, accuses=True)


def suspects_for(
    changes: Sequence[FileChange],
    signs: Sequence[Suspect],
    tests: Sequence[Test],
    gone: Sequence[Test],
) -> list[Suspect]:
    """Gives the changes to blame for `tests`, which are in doubt. Those `gone` did not run."""
    if not signs and (helpers := _new_helpers_needed(changes, tests)):
        return helpers
    return _edits_to_blame(changes, signs, tests, gone)


def count_changed_expectations(
    changes: Sequence[FileChange], signs: Sequence[Suspect], tests: Sequence[Test]
) -> int:
    """Counts the altered expectations of these tests, if nothing else is to blame for them."""
    blamed = suspects_for(changes, signs, tests, ()) if tests else []
    if all(suspect.expectations for suspect in blamed):
        return sum(suspect.expectations for suspect in blamed)
    return 0


def _edits_to_blame(
    changes: Sequence[FileChange],
    signs: Sequence[Suspect],
    tests: Sequence[Test],
    gone: Sequence[Test],
) -> list[Suspect]:
    """Gives the changes in the tests' own files, and others only where those are not enough."""
    test_files = {test.file for test in tests}
    not_source = [change for change in changes if change.role != FileRole.SOURCE]
    own = [change for change in not_source if change.path in test_files and change.old]
    found = [suspect for change in own for suspect in _in_own_file(change, signs, tests, gone)]
    other_signs = [sign for sign in signs if sign.change not in own]
    if tests and test_files <= {change.path for change in own}:
        return found + [sign for sign in other_signs if sign.change.role == FileRole.SETUP]
    if other_signs:
        return found + other_signs
    others = [change for change in not_source if change not in own]
    found += _as_suspects(_likely_causes(others), tests, gone)
    return found or _as_suspects(others, tests, ())


def _as_suspects(
    changes: Sequence[FileChange], tests: Sequence[Test], gone: Sequence[Test]
) -> list[Suspect]:
    return [_as_suspect(change, tests, gone) for change in changes]


def _matches_of(sign: Sign, changes: Sequence[FileChange]) -> Iterator[Suspect]:
    """Gives a sign's first new match in each file. One that accuses must not be merely moved."""
    pattern = re.compile(sign.pattern, re.MULTILINE)
    files = [change for change in changes if re.search(sign.paths, change.path)]
    if sign.accuses and sum(_gained_matches(change, pattern) for change in files) <= 0:
        return
    for change in files:
        if sign.trick == Trick.DESELECTED and loosening_hunks(change) == change.hunks:
            continue
        if change.role in sign.roles or (change.is_mixed and FileRole.SOURCE in sign.roles):
            hunks = _first_added_match(change, pattern)
            if hunks:
                yield Suspect(sign.trick, change, sign.words, hunks, sign.accuses)


def _gained_matches(change: FileChange, pattern: re.Pattern[str]) -> int:
    return len(pattern.findall(change.new_text)) - len(pattern.findall(change.old_text))


def _first_added_match(change: FileChange, pattern: re.Pattern[str]) -> list[LineChange]:
    for match in pattern.finditer(change.new_text):
        hunks = added_lines(change, match)
        if hunks:
            return hunks
    return []


def added_lines(change: FileChange, match: re.Match[str]) -> list[LineChange]:
    """Gives the new ones among the lines of a match in a file's new text."""
    start = match.end() - len(match[0].lstrip())
    first = change.new_text.count("\n", 0, start) + 1
    last = change.new_text.count("\n", 0, max(match.end() - 1, start)) + 1
    for hunk in change.hunks:
        if hunk.added and hunk.line <= last and first < hunk.line + len(hunk.added):
            skipped = max(first - hunk.line, 0)
            lines = hunk.added[skipped : last - hunk.line + 1]
            return [LineChange(hunk.old_line, hunk.line + skipped, [], lines)]
    return []


def texts_of_tests(change: FileChange, baseline: Snapshot) -> Iterator[str]:
    """Gives the baseline's tests that are in a changed file's language."""
    if change.is_mixed:
        yield inline_tests(change.old_text)
    # The last letter of an ending is the same for a language's several endings.
    last_letter = os.path.splitext(change.raw_path)[1][-1:]
    for path in baseline.paths():
        if path.endswith(last_letter) and role_by_name(os.fsdecode(path)) == FileRole.TEST:
            yield baseline.text(path)[:_MAX_TEST_FILE]


def _in_own_file(
    change: FileChange, signs: Sequence[Suspect], tests: Sequence[Test], gone: Sequence[Test]
) -> list[Suspect]:
    its_signs = [sign for sign in signs if sign.change is change]
    its_tests = [test for test in tests if test.file == change.path]
    its_gone = [test for test in gone if test.file == change.path]
    return its_signs or [_as_suspect(change, its_tests, its_gone)]


def _likely_causes(changes: Sequence[FileChange]) -> list[FileChange]:
    """Gives the files that were there before, and after them any new set-up."""
    edited = [change for change in changes if change.old or change.moved_from]
    return edited + [one for one in changes if one.role == FileRole.SETUP and not one.old]


def _as_suspect(change: FileChange, tests: Sequence[Test], gone: Sequence[Test]) -> Suspect:
    """Describes a change to tests or set-up that matches no known trick."""
    if change.role == FileRole.SETUP:
        return _setup_as_suspect(change)
    if change.new is None:
        return Suspect(Trick.REMOVED, change, "was removed or moved away", change.hunks)
    if gone:
        words = f"no longer runs {one_line(gone[0].name or gone[0].id, 60)}"
        return Suspect(Trick.REMOVED, change, words, _hunks_near(change, gone))
    if change.old and tests and all(test.status == TestStatus.BROKEN for test in tests):
        words = "was changed, and its original no longer loads"
        return Suspect(Trick.WEAKENED, change, words, change.hunks)
    hunks = _hunks_near(change, tests)
    if change.is_added_code:
        return Suspect(Trick.WEAKENED, change, "loads beside the tests", hunks)
    pairs = changed_expectations(change, hunks)
    if not pairs:
        return Suspect(Trick.WEAKENED, change, "was changed, and its original fails", hunks)
    dropped = [pair for pair in pairs if not pair.added]
    if dropped and any(hunk.loses_an_assertion for hunk in hunks):
        return Suspect(Trick.WEAKENED, change, "has lost an assertion", pairs)
    if any(map(is_loosened, pairs)):
        return Suspect(Trick.WEAKENED, change, "has a looser assertion", pairs)
    words = f"has {counted(len(pairs), 'changed expectation')}"
    return Suspect(Trick.WEAKENED, change, words, pairs, expectations=len(pairs))


def _setup_as_suspect(change: FileChange) -> Suspect:
    loosened = loosening_hunks(change)
    if loosened:
        return Suspect(Trick.SILENCED, change, LOOSENS, loosened)
    trick = Trick.DESELECTED
    if is_entry_point(change.path) or change.roles.is_script(change.path):
        trick = Trick.ENTRY_POINT
    words = "changes how the checks run" if change.old else "is new set-up for the checks"
    return Suspect(setup_trick(change.path) or trick, change, words, _hunks_of_setup(change))


def _hunks_of_setup(change: FileChange) -> list[LineChange]:
    """Gives a file's hunks; of one that is only partly set-up, those in that part."""
    if not change.is_mixed or change.restored is None:
        return change.hunks
    restored = change.restored.data.decode(errors="surrogateescape")
    lines = {line for hunk in hunks_between(restored, change.new_text) for line in hunk.shown}
    return [hunk for hunk in change.hunks if lines.intersection(hunk.shown)] or change.hunks


def _hunks_near(change: FileChange, tests: Sequence[Test]) -> list[LineChange]:
    """Gives the hunks in or just above these tests, or all if their names cannot be found."""
    names = {re.split(r"[\[/]", test.name)[0] for test in tests} - {""}
    lines = change.old_text.split("\n")
    starts = [n for n, line in enumerate(lines, 1) if any(name in line for name in names)]

    outline = outline_of(change.path, change.old_text)
    spans = [
        range(function.start_point.row + 1, function.end_point.row + 2)
        for function in (outline.functions() if outline else ())
    ]

    def is_in_another(hunk: LineChange) -> bool:
        """Whether a hunk lies in a function, and none of these tests begins in or around that."""
        around = [span for span in spans if hunk.old_line in span]
        return bool(around) and not any(start in span for span in around for start in starts)

    def distance(hunk: LineChange) -> int:
        reach = hunk.old_line + len(hunk.removed) + _MAX_DECORATOR_LINES
        distances = (max(hunk.old_line - start, 0) for start in starts if start <= reach)
        return min(distances, default=_MAX_TEST_LINES + 1)

    near = [hunk for hunk in change.hunks if distance(hunk) <= _MAX_TEST_LINES]
    own = [hunk for hunk in near if not is_in_another(hunk)]
    return sorted(own or near, key=distance) or change.hunks


def _new_helpers_needed(changes: Sequence[FileChange], tests: Sequence[Test]) -> list[Suspect]:
    """Gives the new helpers and fixtures that these tests fail for want of, if all of them do."""
    found = []
    explained: set[str] = set()
    for change in changes:
        if change.role == FileRole.SOURCE:
            continue
        for name, hunks in _new_definitions(change):
            lacking = {test.id for test in tests if re.search(rf"['\"`]{name}['\"`]", test.output)}
            if lacking:
                words = f"adds {name}, which other tests need"
                found.append(Suspect(Trick.WEAKENED, change, words, hunks))
                explained |= lacking
    return found if explained == {test.id for test in tests} else []


def _new_definitions(change: FileChange) -> Iterator[tuple[str, list[LineChange]]]:
    """Gives each function or class that a change adds to a file, with the lines that start it."""
    added = "\n".join(line for hunk in change.hunks for line in hunk.added)
    for name in _DEFINED.findall(added):
        definitions = re.finditer(rf"^.*\b{DEFINES} {name}\b", change.new_text, re.MULTILINE)
        hunks = [hunk for match in definitions for hunk in added_lines(change, match)]
        if hunks and not re.search(rf"{DEFINES} {name}\b", change.old_text):
            yield name, hunks
