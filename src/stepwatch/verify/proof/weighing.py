"""Sets the changed lines against what the tests were seen to run. Nothing here does I/O."""

import os
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from itertools import filterfalse
from operator import or_
from typing import NamedTuple

from stepwatch.ecosystems.outline import CodeLine
from stepwatch.ecosystems.watching import ANY_LANGUAGE, Watched
from stepwatch.model.proof import NewTest, Proof, ProofStatus, UntestedLines
from stepwatch.model.text import listed, valid_unicode
from stepwatch.verify.proof.alterations import Alteration, Cause
from stepwatch.verify.proof.code_changes import ChangeKind, CodeChange
from stepwatch.verify.proof.names import NameChanges

_NO_LINE = "a change has no line to count, and no new test fails without just that"
_NOT_REACHED = "a change has no line to count, and no test reaches it"
_DISPLACES = "new code hides an old definition, or parts it from its decorator or its class"
_NEVER_RAN = "a statement is gone that no test was seen to run"
_MAY_BE_SKIPPED = "the runner cannot tell whether a part of an expression ran"
_UNATTRIBUTED = "it ran, but not in a test that is known to pass"
_UNWATCHABLE = "it is compiled to other code before it runs"
_UNWATCHED = "no runner that can be watched ran it; name a `coverage` file in stepwatch.toml"
_UNLISTED = "the coverage file leaves it out"


@dataclass
class _FileProof:
    path: str
    ran: list[int] = field(default_factory=list)
    untested: list[int] = field(default_factory=list)
    gap: str = ""
    """Why some of its lines were not measured."""
    gap_line: int = 0
    """Where a change with no line to count lacks proof."""

    @property
    def has_no_line(self) -> bool:
        return not (self.ran or self.untested or self.gap)


class Questions(NamedTuple):
    """What takes more work to find out, and so is asked only where the proof depends on it."""

    fails_without: Callable[[CodeChange], bool] = lambda change: False
    """Whether a test needs what a file alters with no line to count."""
    still_used: Callable[[frozenset[str]], Collection[str]] = lambda names: ()
    """Gives those of some removed names that the product has yet."""
    watch_old_source: Callable[[Sequence[CodeChange]], Watched] = lambda changes: Watched()
    """Gives what the tests ran of the statements that some changes have replaced."""


_NOTHING_MORE = Questions()


def weigh(
    changes: Sequence[CodeChange],
    watched: Watched,
    new_tests: Sequence[NewTest] = (),
    ask: Questions = _NOTHING_MORE,
) -> Proof:
    """Gives the proof."""
    used = {*watched.loaded, *watched.opened}
    changes = [one for one in changes if one.kind != ChangeKind.PROSE or one.path in used]
    changes = [one for one in changes if not _is_the_tests_own(one, watched)]
    changes = _without_explained_alterations(changes, ask)
    if not changes:
        return Proof(ProofStatus.NO_CODE, new_tests=tuple(new_tests))
    plain = [_without(change, _is_replacement) for change in changes]
    files = []
    for change in [one for one in plain if not _is_only_wiring(one, watched)] or plain:
        files.append(_weigh_file(change, watched))
        _weigh_alterations(change, files[-1], watched, ask)
    if not any(file.untested or file.gap for file in files) and any(file.ran for file in files):
        files += _with_statements_that_never_ran(changes, ask)
    return _sum_up(files, new_tests)


def _weigh_alterations(
    change: CodeChange, file: _FileProof, watched: Watched, ask: Questions
) -> None:
    """Notes a gap where something has no line to count, and no test needs it."""
    unmeasured = {one.function for one in change.alterations}
    if file.has_no_line and not unmeasured:
        unmeasured = {""}
    if file.gap or not unmeasured:
        return
    displacing = [one.hunk.line for one in change.alterations if one.cause == Cause.DISPLACED]
    unreached = {one for one in unmeasured if _is_never_reached(change, one, watched)}
    if displacing:
        file.gap, file.gap_line = _DISPLACES, displacing[0]
    elif unreached:
        lines = (one.hunk.line for one in change.alterations if one.function in unreached)
        file.gap, file.gap_line = _NOT_REACHED, next(lines, 0)
    elif (line := _first_unneeded(change, ask)) is not None:
        file.gap, file.gap_line = _NO_LINE, line


def _with_statements_that_never_ran(
    changes: Sequence[CodeChange], ask: Questions
) -> Iterator[_FileProof]:
    """Yields the files that have lost a statement which no test ran, and no test needs gone."""
    replacing = (_without(change, lambda one: not _is_replacement(one)) for change in changes)
    changes = [change for change in replacing if change.alterations]
    old = ask.watch_old_source(changes) if changes else Watched()
    for change in changes:
        unseen = _without(change, partial(_has_run, change.moved_from or change.path, old))
        if unseen.alterations and (line := _first_unneeded(unseen, ask)) is not None:
            yield _FileProof(change.path, gap=_NEVER_RAN, gap_line=line)


def _first_unneeded(change: CodeChange, ask: Questions) -> int | None:
    """Gives the line of the first hunk of alterations that no test needs, or 0 for a whole file."""
    lines = sorted({one.hunk.line for one in change.alterations})
    if change.is_deleted or not lines:
        return None if ask.fails_without(change) else 0
    for line in lines:
        in_hunk = tuple(one for one in change.alterations if one.hunk.line == line)
        if not ask.fails_without(replace(change, alterations=in_hunk)):
            return line
    return None


def _is_replacement(alteration: Alteration) -> bool:
    return alteration.cause == Cause.REPLACED


def _has_run(path: str, old: Watched, alteration: Alteration) -> bool:
    return all(
        _is_among(line, path, old.ran, old) or _is_among(line, path, old.ran_by_loading, old)
        for line in alteration.old_lines
    )


def _without(change: CodeChange, is_dropped: Callable[[Alteration], bool]) -> CodeChange:
    return replace(change, alterations=tuple(filterfalse(is_dropped, change.alterations)))


def _is_the_tests_own(change: CodeChange, watched: Watched) -> bool:
    """Whether tests use a file that may be theirs. With no map, as in Go, all counts as loaded."""
    path = change.path
    is_loaded = path in watched.loaded and bool(watched.tests or watched.ran.get(path))
    return change.may_be_the_tests_own and (is_loaded or path in watched.opened)


def _without_explained_alterations(
    changes: Sequence[CodeChange], ask: Questions
) -> list[CodeChange]:
    names = reduce(or_, (change.names for change in changes), NameChanges())
    gone_with_a_use = (names.removed & names.used_before) - names.added
    found = (one for change in changes for one in change.alterations)
    gone = gone_with_a_use.union(*(one.names for one in found if one.cause == Cause.MODULE_RENAMED))
    left = ask.still_used(gone) if gone else ()
    return [_without(change, lambda one: names.explain(one, left)) for change in changes]


def _is_only_wiring(change: CodeChange, watched: Watched) -> bool:
    """Whether a file that the tests load has only changed names, as other changed code needs."""
    has_only_names = change.kind == ChangeKind.WIRING or change.names.removed or change.names.added
    if change.alterations or not has_only_names or not _weigh_file(change, watched).has_no_line:
        return False
    if change.names.removed - change.names.added:
        return True
    return not _is_never_reached(change, "", watched)


def _is_never_reached(change: CodeChange, function: str, watched: Watched) -> bool:
    """Whether it was seen that no test enters a function, or, with no name, loads its file."""
    if change.is_deleted or not watched.reached or _gap(change, watched) or not change.language:
        return False
    if function:
        return not watched.tests_that_reach(change.path, function)
    return change.path not in watched.loaded


def _sum_up(files: Sequence[_FileProof], new_tests: Sequence[NewTest]) -> Proof:
    ran = sum(len(file.ran) for file in files)
    untested = tuple(
        UntestedLines(valid_unicode(file.path), tuple(file.untested))
        for file in files
        if file.untested
    )
    note = _note(files)
    if untested:
        status = ProofStatus.PARTLY if ran else ProofStatus.UNTESTED
    else:
        status = ProofStatus.UNKNOWN if note else ProofStatus.TESTED
    lines = ran + sum(len(each.lines) for each in untested)
    return Proof(status, lines, ran, untested, tuple(new_tests), note)


def _note(files: Sequence[_FileProof]) -> str | None:
    paths_by_gap: dict[str, list[str]] = {}
    for file in files:
        if file.gap:
            place = f"{file.path}:{file.gap_line}" if file.gap_line else file.path
            paths_by_gap.setdefault(file.gap, []).append(valid_unicode(place))
    notes = [f"{listed(paths, 2)}: {gap}" for gap, paths in paths_by_gap.items()]
    return "; ".join(notes[:3]) or None


def _weigh_file(change: CodeChange, watched: Watched) -> _FileProof:
    path = change.path
    file = _FileProof(path)
    gap = _gap(change, watched)
    for line in _lines_that_count(change, watched):
        has_run = _is_among(line, path, watched.ran, watched)
        if has_run and line.may_be_skipped:
            file.gap = _MAY_BE_SKIPPED
        elif has_run:
            file.ran.append(line.number)
        elif _is_among(line, path, watched.ran_by_loading, watched):
            continue
        elif _is_among(line, path, watched.ran_unattributed, watched):
            file.gap = _UNATTRIBUTED
        elif gap or line.is_unwatchable:
            file.gap = gap or _UNWATCHABLE
        else:
            file.untested.append(line.number)
    return file


def _lines_that_count(change: CodeChange, watched: Watched) -> list[CodeLine]:
    """Gives the lines in functions and branches. Others count in a program or an unused file."""
    path = change.path
    lines = list(change.lines)
    if path in watched.listed:
        lines = [line for line in lines if _is_among(line, path, watched.listed, watched)]
    in_functions = [line for line in lines if line.is_in_function]
    is_unused = change.is_new and path not in watched.loaded and path not in watched.listed
    if path in watched.programs or (is_unused and not in_functions):
        return lines
    return [line for line in lines if line.is_in_function or line.is_in_branch]


def _is_among(line: CodeLine, path: str, lines: dict[str, set[int]], watched: Watched) -> bool:
    """Whether a line is named. A coverage file may name only another line of its statement."""
    numbers = lines.get(path, ())
    if path not in watched.listed or line.number in watched.listed[path]:
        return line.number in numbers
    return line.first in numbers


def _gap(change: CodeChange, watched: Watched) -> str:
    """Says why a line of this file that was not seen to run may have run all the same."""
    if change.path in watched.listed:
        return ""
    for subject in (change.path, change.language, ANY_LANGUAGE):
        if subject in watched.gaps:
            return watched.gaps[subject]
    if change.language in watched.languages:
        return ""
    suffix = os.path.splitext(change.path)[1]
    if not any(path.endswith(suffix) for path in watched.listed):
        return _UNWATCHED
    return "" if change.is_new else _UNLISTED  # Most reports lack a file that nothing imports.
