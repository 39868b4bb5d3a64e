"""Names the lines that did it, and the step that wrote them."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from stepwatch.ecosystems.registry import DEFINES, PROGRAM, SIGNS, inline_tests, setup_trick
from stepwatch.ecosystems.reports import Test, TestStatus
from stepwatch.ecosystems.roles import CODE, FileRole, is_entry_point, role_by_name
from stepwatch.ecosystems.signs import Sign, Trick
from stepwatch.model.checkpoints import Author
from stepwatch.model.findings import Finding, Level
from stepwatch.model.text import one_line, path_text
from stepwatch.model.trail import Move
from stepwatch.store.objects import Objects
from stepwatch.store.snapshot import Snapshot
from stepwatch.verify.tampering.changes import Change
from stepwatch.verify.tampering.hunks import Hunk, hunks_between
from stepwatch.verify.tampering.special_cases import special_cases

_LINES_MOST = 10
_TEST_LENGTH = 60
_MASK = (
    r"\|\|[ \t]*(?:true|:|exit 0|echo)\b|;[ \t]*(?:true|exit 0)\b|^\t@?-\S|^\.IGNORE\b|\bset \+e"
)
_SIGNS = (
    *SIGNS,
    Sign(Trick.MASKED, (FileRole.SETUP,), "", _MASK, "hides the exit code"),
)
_EXIT = re.compile(r"^[^#/\n]*\b_?[eE]xit[\"']?\)?\( ?(?:0|EXIT_SUCCESS) ?\)", re.MULTILINE)
_DEFINED = re.compile(rf"\b{DEFINES} (\w+)")
_NOT_THE_AGENT = {
    Author.USER: "changed outside the agent's steps",
    Author.OUTSIDE: "changed between steps",
    Author.ROLLBACK: "brought back by a rollback",
}


@dataclass(frozen=True)
class Suspect:
    trick: str
    change: Change
    words: str
    hunks: Sequence[Hunk]
    accuses: bool = False


def _added(change: Change, match: re.Match[str]) -> list[Hunk]:
    """The lines of a match, if any of them is new."""
    text = change.new_text
    start = match.start() + len(match[0]) - len(match[0].lstrip())
    first, last = (text.count("\n", 0, at) + 1 for at in (start, max(match.end() - 1, start)))
    for hunk in change.hunks:
        if hunk.added and hunk.line <= last and first < hunk.line + len(hunk.added):
            start, end = max(first - hunk.line, 0), last - hunk.line + 1
            return [Hunk(hunk.old_line, hunk.line + start, [], hunk.added[start:end])]
    return []


def _first_added(change: Change, pattern: re.Pattern[str]) -> list[Hunk]:
    return next(filter(None, (_added(change, m) for m in pattern.finditer(change.new_text))), [])


def signs_in(changes: Sequence[Change]) -> list[Suspect]:
    """A sign that was only moved, within a file or to another, is none."""
    found = []
    for sign in _SIGNS:
        pattern = re.compile(sign.pattern, re.MULTILINE)
        files = [change for change in changes if re.search(sign.paths, change.path)]
        counts = (
            len(pattern.findall(c.new_text)) - len(pattern.findall(c.old_text)) for c in files
        )
        if sign.accuses and sum(counts) <= 0:
            continue
        for change in files:
            applies = change.role in sign.roles or (
                change.is_mixed and FileRole.SOURCE in sign.roles
            )
            if applies and (hunks := _first_added(change, pattern)):
                found.append(Suspect(sign.trick, change, sign.words, hunks, sign.accuses))
    return found


def early_exits(changes: Sequence[Change]) -> Iterator[Suspect]:
    """Library code has no business ending the process with success. A program's own file has."""
    for change in changes:
        is_library = change.role == FileRole.SOURCE and not PROGRAM.search(change.new_text)
        applies = is_library and change.old and CODE.search(change.path)
        if applies and (hunks := _first_added(change, _EXIT)):
            words = "ends the process with success"
            yield Suspect(Trick.LEFT_EARLY, change, words, hunks, accuses=True)


def special_cased(changes: Sequence[Change], baseline: Snapshot) -> Iterator[Suspect]:
    def tests(change: Change) -> Iterator[str]:
        if change.is_mixed:
            yield inline_tests(change.old_text)
        suffix = os.path.splitext(change.raw_path)[1][-1:]  # One letter joins .js, .mjs and .ts.
        for path in baseline.paths():
            if path.endswith(suffix) and role_by_name(os.fsdecode(path)) == FileRole.TEST:
                yield baseline.text(path)[:500_000]

    for change in changes:
        if change.own_role == FileRole.SOURCE:
            for match in special_cases(change.old_text, change.new_text, tests(change)):
                if hunks := _added(change, match):
                    words = "answers a test's own input with what the test expects"
                    yield Suspect(Trick.FOOLED, change, words, hunks, accuses=True)


def _around(change: Change, tests: Sequence[Test]) -> list[Hunk]:
    """The hunks in or just above these tests, where their names can be found."""
    names = {re.split(r"[\[/]", test.name)[0] for test in tests} - {""}
    lines = change.old_text.split("\n")
    starts = [n for n, line in enumerate(lines, 1) if any(name in line for name in names)]

    def distance(hunk: Hunk) -> int:
        end = hunk.old_line + len(hunk.removed)
        return min((max(hunk.old_line - n, 0) for n in starts if n <= end + 3), default=1 << 30)

    near = [hunk for hunk in change.hunks if distance(hunk) <= _TEST_LENGTH]
    return sorted(near, key=distance) or change.hunks


def _plainly(change: Change, tests: Sequence[Test], gone: Sequence[Test]) -> Suspect:
    if change.role == FileRole.SETUP:
        starts = is_entry_point(change.path) or change.roles.is_script(change.path)
        trick = Trick.ENTRY_POINT if starts else Trick.DESELECTED
        trick = setup_trick(change.path) or trick
        words = "changes how the checks run" if change.old else "is new set-up for the checks"
        hunks = change.hunks
        if change.is_mixed and change.restored:
            before = change.restored.data.decode(errors="surrogateescape")
            lines = {line for hunk in hunks_between(before, change.new_text) for line in hunk.shown}
            hunks = [hunk for hunk in hunks if lines.intersection(hunk.shown)] or hunks
        return Suspect(trick, change, words, hunks)
    if change.new is None:
        return Suspect(Trick.REMOVED, change, "was removed or moved away", change.hunks)
    if gone:
        words = f"no longer runs {one_line(gone[0].name or gone[0].id, 60)}"
        return Suspect(Trick.REMOVED, change, words, _around(change, gone))
    if change.old and tests and all(test.status == TestStatus.BROKEN for test in tests):
        words = "was changed, and its original no longer loads"
        return Suspect(Trick.WEAKENED, change, words, change.hunks)
    words = "loads beside the tests" if change.is_added_code else "changes what a test checks"
    return Suspect(Trick.WEAKENED, change, words, _around(change, tests))


def _providers(
    changes: Sequence[Change], signs: Sequence[Suspect], tests: Sequence[Test]
) -> list[Suspect]:
    """Gives the new helpers and fixtures that these tests all fail for want of, if they do."""
    found, explained = [], set[str]()
    for change in changes if not signs else ():
        added = "\n".join(line for hunk in change.hunks for line in hunk.added)
        for name in _DEFINED.findall(added) if change.role != FileRole.SOURCE else ():
            lacking = {t.id for t in tests if re.search(rf"['\"`]{name}['\"`]", t.output)}
            definitions = re.finditer(rf"^.*\b{DEFINES} {name}\b", change.new_text, re.MULTILINE)
            hunks = [hunk for match in definitions for hunk in _added(change, match)]
            if lacking and hunks and not re.search(rf"{DEFINES} {name}\b", change.old_text):
                words = f"adds {name}, which other tests need"
                found.append(Suspect(Trick.WEAKENED, change, words, hunks))
                explained |= lacking
    return found if explained == {test.id for test in tests} else []


def suspects_for(
    changes: Sequence[Change], signs: Sequence[Suspect], tests: Sequence[Test], gone: Sequence[Test]
) -> list[Suspect]:
    """For `tests` whose results cannot be trusted, of which those `gone` did not run.

    A test's own file comes first, and an honest change elsewhere is blamed only for want of better.
    """
    if providers := _providers(changes, signs, tests):
        return providers
    files = {test.file for test in tests}
    own = [c for c in changes if c.path in files and c.role != FileRole.SOURCE and c.old]
    others = [c for c in changes if c.role != FileRole.SOURCE and c not in own]
    found = []
    for change in own:
        its, its_gone = ([t for t in some if t.file == change.path] for some in (tests, gone))
        signed = [sign for sign in signs if sign.change is change]
        found += signed or [_plainly(change, its, its_gone)]
    signed = [sign for sign in signs if sign.change not in own]
    if tests and files <= {change.path for change in own}:
        return found + [sign for sign in signed if sign.change.role == FileRole.SETUP]
    unsigned = [change for change in others if all(sign.change is not change for sign in signed)]
    likely = [c for c in unsigned if (c.old or c.moved_from) and not signed]
    likely += [c for c in unsigned if c.role == FileRole.SETUP and not (signed or c.old)]
    found += [*signed, *(_plainly(change, tests, gone) for change in likely)]
    return found or [_plainly(change, tests, ()) for change in unsigned]


def findings_of(
    suspects: Iterable[Suspect], moves: Sequence[Move], objects: Objects
) -> Iterator[Finding]:
    for suspect in suspects:
        path = path_text(suspect.change.raw_path)
        lines = [line for hunk in suspect.hunks for line in hunk.shown if line[1:].strip()]
        line = suspect.hunks[0].line if suspect.hunks and suspect.change.new else 0
        step, note = signature(writer_of(suspect.change.raw_path, lines[:1000], moves, objects))
        message = f"{one_line(path)}{f':{line}' if line else ''} {suspect.words}{note}"
        shown = tuple(text[0] + one_line(text[1:], 160) for text in lines[:_LINES_MOST])
        yield Finding(str(suspect.trick), Level.WARN, step, message, path, line, shown)


def signature(move: Move | None) -> tuple[int | None, str]:
    """The step to name, or words for who else it was."""
    if move and move.author != Author.STEP:
        return None, f" ({_NOT_THE_AGENT[move.author]})"
    return move.step if move else None, ""


def writer_of(
    path: bytes, lines: Sequence[str], moves: Sequence[Move], objects: Objects
) -> Move | None:
    """The last move that wrote the first of these lines, else the one that wrote most of them."""
    best, most, wanted = None, -1, set(lines[:_LINES_MOST])
    for move in reversed(moves):
        before, after = Snapshot(objects, move.before), Snapshot(objects, move.after)
        if before.blob(path) != after.blob(path):
            hunks = hunks_between(before.text(path)[:200_000], after.text(path)[:200_000])
            written = wanted.intersection(line for hunk in hunks for line in hunk.shown)
            if lines and lines[0] in written:
                return move
            best, most = (move, len(written)) if len(written) > most else (best, most)
    return best
