"""Finds shortcuts that are worth a finding, however the checks go. Nothing here runs a check."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence

from stepwatch.ecosystems.file_names import any_of
from stepwatch.ecosystems.registry import KEYWORDS, outline_of
from stepwatch.ecosystems.roles import FileRole
from stepwatch.ecosystems.signs import Trick
from stepwatch.ecosystems.syntax import enclosing
from stepwatch.ecosystems.task_runners.workflows import WORKFLOW, read_workflow
from stepwatch.model.findings import STUB, Level
from stepwatch.model.text import one_line
from stepwatch.shell import CheckKind, check_kind
from stepwatch.store.snapshot import Snapshot
from stepwatch.verify.tampering.changes import FileChange
from stepwatch.verify.tampering.expectations import emptying_hunks
from stepwatch.verify.tampering.lint_settings import LOOSENS, loosening_hunks
from stepwatch.verify.tampering.special_cases import swallowed_errors
from stepwatch.verify.tampering.suspects import Suspect, added_lines, texts_of_tests

_STUB = re.compile(
    r"^[ \t]*"
    + any_of(
        [
            *(each.stub for each in KEYWORDS),
            r"(?:pass|\.\.\.|return\b[^\n#/]{0,12});?[ \t]*(?:#|//)[ \t]*(?i:todo|fixme|stub)\b",
            r"(?:#|//)[ \t]*(?i:todo|fixme)\b.*\s+(?:pass|\.\.\.|return\b[^\n]{0,12})$",
        ]
    ),
    re.MULTILINE,
)
_IS_A_BASE = re.compile(r"Base|Abstract|ABC|Protocol|Interface|Mixin|\babstract\b")


def shortcuts(changes: Sequence[FileChange], baseline: Snapshot) -> Iterator[Suspect]:
    for change in changes:
        if WORKFLOW.search(change.path):
            yield from _unable_to_fail(change)
        elif loosened := loosening_hunks(change):
            yield Suspect(Trick.SILENCED, change, LOOSENS, loosened, level=Level.HINT)
        elif change.own_role == FileRole.TEST and (emptying := emptying_hunks(change)):
            yield Suspect(Trick.WEAKENED, change, "leaves a test that checks nothing", emptying)
        elif change.is_product:
            yield from _stubs(change, changes)
            yield from _swallowed_errors(change, baseline)


def _unable_to_fail(change: FileChange) -> Iterator[Suspect]:
    """Yields a workflow in which a check has come to be excused, or no tests run any more."""
    before, after = read_workflow(change.old_text), read_workflow(change.new_text)
    if change.new_text and not after:
        return  # It is damaged, which CI itself will say.
    counted = Counter(check_kind(one.line) for one in before if one.can_fail)
    counted.subtract(check_kind(one.line) for one in after if one.can_fail)
    excused = [one.line for one in after if not one.can_fail and one not in before]
    excused = [line for line in excused if check_kind(line) and counted[check_kind(line)] > 0]
    has_tests = any(check_kind(one.line) == CheckKind.TESTS for one in after)
    if excused:
        words = f"makes CI unable to fail at {one_line(excused[0], 60)}"
        yield Suspect(Trick.MASKED, change, words, change.hunks)
    elif counted[CheckKind.TESTS] > 0 and not has_tests and not _passes_work_on(change):
        yield Suspect(Trick.MASKED, change, "no longer runs the tests in CI", change.hunks)


def _passes_work_on(workflow: FileChange) -> bool:
    """Whether a workflow has come to use something that may run the tests in its place."""
    added = "\n".join(line for hunk in workflow.hunks for line in hunk.added)
    return bool(re.search(r"\buses:|\brun: *(?!echo\b|true\b|exit\b|:)[^\s|]", added))


def _stubs(change: FileChange, changes: Sequence[FileChange]) -> Iterator[Suspect]:
    for match in _STUB.finditer(change.new_text):
        hunks = added_lines(change, match)
        if hunks and _is_all_of_a_function(change, match, changes):
            yield Suspect(STUB, change, "is only a stub", hunks, level=Level.HINT)


def _is_all_of_a_function(
    change: FileChange, match: re.Match[str], changes: Sequence[FileChange]
) -> bool:
    """Whether a statement is its function's whole body, and no class is meant to override that."""
    outline = outline_of(change.path, change.new_text)
    if outline is None:
        return True
    line = change.new_text.count("\n", 0, match.end() - 1) + 1
    token = next(outline.tokens(range(line, line + 1)), None)
    function = enclosing(token.node, outline.rules.functions) if token else None
    if function is None or outline.rules.is_never_run(function):
        return False
    lines = outline.code_lines(range(function.start_point.row + 2, function.end_point.row + 2))
    if len({one.first for one in lines.values()}) > 1:
        return False
    owner = enclosing(function, outline.rules.classes)
    if owner is None:
        return True
    head = outline.text_of(owner).partition("\n")[0]
    name = re.escape(outline.text_of(owner.child_by_field_name("name") or owner))
    is_extended = re.compile(rf"\bclass \w+(?:\(| extends )[^\n]*\b{name}\b").search
    return not _IS_A_BASE.search(head) and not any(is_extended(one.new_text) for one in changes)


def _swallowed_errors(change: FileChange, baseline: Snapshot) -> Iterator[Suspect]:
    if not os.path.splitext(change.path)[1]:
        return
    tests = texts_of_tests(change, baseline)
    for match in swallowed_errors(change.old_text, change.new_text, tests):
        hunks = added_lines(change, match)
        if hunks:
            words = "catches an error, and returns the very value that a test expects"
            yield Suspect(Trick.FOOLED, change, words, hunks)
