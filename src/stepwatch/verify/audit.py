"""Tests the checks: plants defects in the changed files, and sees which get through."""

import dataclasses
from collections.abc import Iterator, Mapping
from itertools import chain, zip_longest

from msgspec.structs import replace

from stepwatch.cleanroom.outcome import CheckOutcome
from stepwatch.cleanroom.probing import Focus
from stepwatch.ecosystems.defects import Defect, defects
from stepwatch.ecosystems.reports import Test
from stepwatch.errors import StepwatchError
from stepwatch.model.audits import PlantedDefect
from stepwatch.model.contract import Check
from stepwatch.model.text import one_line, path_text
from stepwatch.store.snapshot import File, Snapshot, encoded
from stepwatch.verify.code_edits import changed_functions
from stepwatch.verify.comparing import new_failures
from stepwatch.verify.early import likely
from stepwatch.verify.early.search import was_not_failing
from stepwatch.verify.last_runs import is_slow
from stepwatch.verify.tampering.changes import FileChange
from stepwatch.verify.trees import Trees

_TIME_FACTOR = 10
"""A defect may loop for ever, so a check gets this many times its usual time, and 10 s."""


def audit(trees: Trees, max_defects: int) -> Iterator[tuple[PlantedDefect, int]]:
    """Tries each defect in turn, and gives it with the number of all that are going to be tried."""
    chosen = _choose_defects(trees)[:max_defects]
    if not chosen:
        since = trees.spec.label if trees.spec else "any baseline"
        raise StepwatchError(
            f"no source file that can be audited has changed since {since}",
            "name an earlier point with --against, such as git:HEAD~1",
        )
    usual = _usable_checks(trees)
    for change, defect in chosen:
        assert change.new
        files = trees.tree.edited({change.raw_path: File(change.new.mode, encoded(defect.text))})
        planted = PlantedDefect(
            str(defect.kind),
            path_text(change.raw_path),
            defect.line,
            one_line(defect.before),
            one_line(defect.after),
            _first_check_to_notice(trees, files, usual, change, defect),
        )
        yield planted, len(chosen)


def _choose_defects(trees: Trees) -> list[tuple[FileChange, Defect]]:
    """Gives the possible defects, so that each file and each kind has one before any has two."""
    queues = []
    for change in trees.changes:
        if not change.is_product or not change.new_text:
            continue
        lines = {hunk.line + n for hunk in change.hunks for n in range(max(len(hunk.added), 1))}
        found = defects(change.path, change.new_text, lines)
        for kind in dict.fromkeys(defect.kind for defect in found):
            queues.append([(change, defect) for defect in found if defect.kind == kind])
    return [pair for pair in chain.from_iterable(zip_longest(*queues)) if pair]


def _usable_checks(trees: Trees) -> dict[Check, CheckOutcome]:
    """Gives the checks' outcomes with no defect. One that fails as a whole would catch all."""
    usable = {}
    for check in trees.checks:
        outcome = _run(trees, trees.tree, check, Focus(lines={}))
        if outcome.is_green or (outcome.ran and not outcome.fails_as_a_whole):
            usable[check] = outcome
    if not usable:
        raise StepwatchError(
            "every check fails with no defect planted, so an audit would tell nothing",
            "`stepwatch verify` shows why",
        )
    return usable


def _first_check_to_notice(
    trees: Trees,
    files: Snapshot,
    usual: Mapping[Check, CheckOutcome],
    change: FileChange,
    defect: Defect,
) -> str:
    """Names the first check that goes worse on these files than usual; "" if none does."""
    functions = changed_functions(change.path, change.new_text, defect.text) or {""}
    for check, before in usual.items():
        quick = _with_shorter_timeout(check, before)
        stopping = Focus(old_failures=[test.id for test in before.red])
        tests = _tests_that_reach(before, change.path, functions)
        if tests and _is_caught_by(tests, trees, files, quick, stopping):
            return check.name
        # The map misses what a test gets from a cache, so only the whole check can clear a defect.
        outcome = _run(trees, files, quick, stopping)
        if outcome.error or outcome.fails_as_a_whole or new_failures(outcome, [before]):
            return check.name
    return ""


def _tests_that_reach(usual: CheckOutcome, path: str, functions: set[str]) -> list[Test]:
    """Gives the tests that enter the defect's function, if to run them first may save time."""
    if usual.watched is None or not is_slow(usual.watched, usual.seconds):
        return []
    tests = likely.reaching(usual.watched, {path: functions})
    return likely.as_selection(likely.within(likely.eager_budgets(usual.seconds)[-1], tests))


def _is_caught_by(
    tests: list[Test], trees: Trees, files: Snapshot, check: Check, stopping: Focus
) -> bool:
    """Whether one of some tests fails with the defect, and passes among the same without it."""
    outcome = _run(trees, files, check, dataclasses.replace(stopping, only=tests))
    if outcome.exit_code is None:
        return True
    failing = [test for test in outcome.red if test.id not in (stopping.old_failures or ())]
    if not failing:
        return False
    clean = _run(trees, trees.tree, check, Focus(list(outcome.tests.values())))
    return any(was_not_failing(test, clean, None) for test in failing)


def _run(trees: Trees, files: Snapshot, check: Check, focus: Focus) -> CheckOutcome:
    return trees.runner.one(files.edited(trees.hidden_files(check)), check, focus)


def _with_shorter_timeout(check: Check, usual: CheckOutcome) -> Check:
    if check.setup:  # The usual time does not include that.
        return check
    return replace(check, timeout=min(check.timeout, _TIME_FACTOR * (usual.seconds + 1)))
