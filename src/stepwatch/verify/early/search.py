"""Runs the likely failures before the whole check, and confirms a red among them.

A red is confirmed when the same tests in the same order fail again, and pass at the baseline. So a
test that is flaky, or that needs others to have run before it, gives none.
"""

import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress

from msgspec.structs import replace

from stepwatch.cleanroom.check_runner import CheckProgress
from stepwatch.cleanroom.outcome import CheckOutcome
from stepwatch.cleanroom.probing import Focus
from stepwatch.ecosystems.registry import tests_declared_in
from stepwatch.ecosystems.reports import Test, TestStatus
from stepwatch.ecosystems.roles import is_named_as_test, stem_under_test
from stepwatch.errors import StepwatchError
from stepwatch.model.contract import Check
from stepwatch.store.snapshot import Snapshot, encoded
from stepwatch.verify.code_edits import changed_functions
from stepwatch.verify.comparing import covers, is_red_in
from stepwatch.verify.early import likely
from stepwatch.verify.evidence import Evidence
from stepwatch.verify.last_runs import LastRun
from stepwatch.verify.trees import Trees

_MAX_CHANGED_FILES = 200


class RedSearch:
    def __init__(
        self, trees: Trees, progress: CheckProgress, confirmed: Collection[tuple[str, str]]
    ) -> None:
        """`confirmed`: the checks and tests that an earlier verification has seen fail twice."""
        self.confirmed = set(confirmed)
        """Those, and the ones that this search has confirmed."""
        self._trees = trees
        self._progress = progress

    def among_likely_tests(self, check: Check, *, is_eager: bool) -> Evidence | None:
        """Gives the evidence of a confirmed red, if the likeliest tests show one.

        `is_eager`: a red is expected, so it is worth more runs.
        """
        last = self._trees.last_runs.of(check)
        old_failures = self.old_failures(check)
        budgets = [likely.usual_budget(last.seconds)]
        if is_eager:
            budgets = likely.eager_budgets(last.seconds)
        for tests in self._rounds(last, old_failures, budgets):
            self._progress.stage("running the likely failures first")
            focus = Focus(tests, old_failures, is_hurried=True)
            outcome = self._trees.runner.one(self._trees.tree, check, focus)
            if outcome.red or not outcome.runners:
                return self.confirm(check, outcome)
        return None

    def confirm_alone(self, check: Check, whole: CheckOutcome) -> None:
        """Confirms what it can of a whole run's failures, if that is quicker than a second one."""
        if self._trees.last_runs.of(check).is_slow and len(whole.red) < len(whole.ran) / 2:
            self.confirm(check, whole)

    def old_failures(self, check: Check) -> set[str]:
        """Gives the tests that are remembered to fail at the baseline."""
        baseline = self._trees.remembered_at_baseline(check)
        return {test.id for test in baseline.red} if baseline else set()

    def confirm(self, check: Check, first: CheckOutcome) -> Evidence | None:
        """Gives the evidence that failures are new, if it takes no whole run to show that."""
        excused = {*self.old_failures(check), *first.missed_by}
        failing = [test for test in first.red if test.id not in excused]
        if not failing or first.error or first.outdated or self._trees.baseline is None:
            return None
        selections = [failing]  # Most tests fail alone as they do among the others.
        if first.stopped and len(first.ran) > len(failing):
            selections.append(list(first.tests.values()))
        for tests in selections:
            new = self._new_failures(check, failing, tests)
            if new:
                self.confirmed.update((check.name, test.id) for test in new)
                self._trees.last_runs.note_failures(check, new)
                return _evidence_of(check, first, new)
        return None

    def _new_failures(self, check: Check, failing: list[Test], tests: list[Test]) -> list[Test]:
        """Gives the failing tests that fail again in a run of `tests`, and not at the baseline."""
        trees = self._trees
        assert trees.baseline
        known = [test for test in failing if (check.name, test.id) in self.confirmed]
        if len(known) == len(failing):
            return known
        self._progress.stage("running what failed once more")
        watched = trees.last_runs.of(check).watched
        focus = Focus(likely.with_a_test_for_each_broken_file(tests, watched), is_hurried=True)
        again = trees.runner.one(trees.tree, check, focus)
        failing = [test for test in failing if test.id in again.tests and is_red_in(again, test)]
        if not failing:
            return []
        self._progress.stage("running what failed on the baseline")
        before = trees.runner.one(trees.baseline.files, check, focus)
        whole = trees.remembered_at_baseline(check)
        return [test for test in failing if was_not_failing(test, before, whole)]

    def _rounds(
        self, last: LastRun, old_failures: set[str], budgets: Sequence[likely.Budget]
    ) -> Iterator[list[Test]]:
        """Yields the tests for each run. With no map, they are found by their files' names."""
        changed = self._changed_since(last)
        whole_files = self._tests_in(path for path in changed if _is_quick(path, last))
        if last.tree is None:
            stems = {os.path.splitext(os.path.basename(path))[0] for path in changed}
            paths = map(os.fsdecode, self._trees.tree.paths())
            whole_files += self._tests_in(one for one in paths if stem_under_test(one) in stems)
        failed = [test for test in last.failed if test.id not in old_failures]
        waiting = likely.ranked(last.watched, changed, failed)
        for budget in budgets:
            chosen = likely.within(budget, waiting)
            if chosen or whole_files:
                yield [*whole_files, *likely.as_selection(chosen)]
            taken = {test.id for test in chosen}
            waiting, whole_files = [test for test in waiting if test.id not in taken], []

    def _tests_in(self, paths: Iterator[str]) -> list[Test]:
        """Gives what selects all tests of those files that hold any."""
        tests = []
        for path in paths:
            text = self._trees.tree.text(os.fsencode(path))
            names = tests_declared_in(os.fsencode(path), encoded(text))
            if not names and text and is_named_as_test(path):
                names = [""]
            tests += [Test(path, TestStatus.PASSED, path, name) for name in names]
        return tests

    def _changed_since(self, last: LastRun) -> likely.ChangedFunctions:
        """Gives what has changed since the check's last whole run, or else since the baseline."""
        trees = self._trees
        assert trees.baseline
        with suppress(StepwatchError):  # `gc` may have removed that tree.
            if last.tree:
                return functions_between(Snapshot(trees.objects, last.tree), trees.tree)
        return functions_between(trees.baseline.files, trees.tree)


def _is_quick(path: str, last: LastRun) -> bool:
    """Whether a changed file's tests may all run first, with the new ones that the map lacks."""
    seconds = sum(test.seconds for test in last.watched.tests if test.file == path)
    return seconds <= likely.usual_budget(last.seconds).seconds


def functions_between(old: Snapshot, new: Snapshot) -> likely.ChangedFunctions:
    """Gives the functions in which two trees differ."""
    paths = old.differing(new)[:_MAX_CHANGED_FILES]
    return {
        os.fsdecode(path): changed_functions(os.fsdecode(path), old.text(path), new.text(path))
        for path in paths
    }


def was_not_failing(test: Test, before: CheckOutcome, whole: CheckOutcome | None) -> bool:
    """Whether a test passes among a few at the baseline, or is new beside a green baseline."""
    if is_red_in(before, test) or not before.runners:
        return False
    if any(one.id == test.id or covers(test, one) for one in before.ran):
        return True
    return whole is not None and whole.is_green and test.id not in whole.tests


def _evidence_of(check: Check, first: CheckOutcome, new: Sequence[Test]) -> Evidence:
    """Gives the first run with only its confirmed failures, against a baseline that has none."""
    tests = {id: one for id, one in first.tests.items() if one in new or not one.status.is_red}
    now = replace(first, tests=tests, left_early=False)
    return Evidence(check, now, baselines=(CheckOutcome(exit_code=0),), is_partial=True)
