"""Gathers what the proof rests on: what all checks were seen to run, and how the new tests go."""

import os
from collections.abc import Mapping, Sequence
from functools import partial

from stepwatch.cleanroom.check_runner import CheckProgress
from stepwatch.cleanroom.commands import runs_tests
from stepwatch.cleanroom.outcome import CheckOutcome
from stepwatch.cleanroom.probing import Focus
from stepwatch.ecosystems.registry import language_of_runner, outline_rules
from stepwatch.ecosystems.reports import Test, TestStatus
from stepwatch.ecosystems.roles import FileRole
from stepwatch.ecosystems.watching import ANY_LANGUAGE, Watched
from stepwatch.model.contract import Check
from stepwatch.model.proof import NewTest, Proof, ProofStatus
from stepwatch.model.text import one_line
from stepwatch.store.snapshot import REGULAR, File, Snapshot, encoded
from stepwatch.verify.comparing import covers, is_red_in, moved_tests
from stepwatch.verify.early import likely
from stepwatch.verify.evidence import Evidence
from stepwatch.verify.proof.alterations import Cause
from stepwatch.verify.proof.code_changes import ChangeKind, CodeChange
from stepwatch.verify.proof.names import WORD
from stepwatch.verify.proof.weighing import Questions, weigh
from stepwatch.verify.tampering.renames import find_renames
from stepwatch.verify.trees import Trees

_MAX_NEW_TESTS = 2000
_MAX_RUNS_WITHOUT = 6
_SHARE_FOR_OLD_SOURCE = 0.1


def prove(
    trees: Trees,
    changes: Sequence[CodeChange],
    all_evidence: Sequence[Evidence],
    progress: CheckProgress,
) -> Proof:
    """Gives the proof of a tree whose tests pass, or fail no more than they did."""
    if trees.baseline is None:
        return Proof(ProofStatus.UNKNOWN, note="there is no baseline to tell what has changed")
    visible = [evidence for evidence in all_evidence if not evidence.check.hidden]
    watched = Watched()
    new_tests: list[NewTest] = []
    needing = _TestsThatNeedTheChange(trees, changes, progress)
    for evidence in visible:
        its_new_tests = _new_tests(trees, changes, evidence, progress)
        seen = _watched_in(evidence, changes)
        if not seen.tests and (evidence.now.red or any(test.skipped for test in its_new_tests)):
            _keep_to_passing_tests(seen, trees, evidence, changes)
        watched.add(seen)
        new_tests += its_new_tests
        needing.add(evidence, its_new_tests)
    _note_builds(watched, trees, changes)
    questions = Questions(
        needing.fail_without,
        partial(_words_in_the_product, trees),
        partial(_watch_old_source, trees, visible, progress),
    )
    return weigh(changes, watched, new_tests[:_MAX_NEW_TESTS], questions)


def _watch_old_source(
    trees: Trees,
    all_evidence: Sequence[Evidence],
    progress: CheckProgress,
    changes: Sequence[CodeChange],
) -> Watched:
    """Watches the replaced statements in the old source. A slow check runs a few tests for that."""
    wanted = {
        one.moved_from or one.path: [line for each in one.alterations for line in each.old_lines]
        for one in changes
    }
    functions = {one.path: {each.function for each in one.alterations} for one in changes}
    old = Watched()
    for evidence in all_evidence:
        ran = evidence.now.watched.ran if evidence.now.watched else {}
        if not any(ran.values()):
            continue
        last, tests = trees.last_runs.of(evidence.check), None
        if last.is_slow:
            budget = likely.Budget(_SHARE_FOR_OLD_SOURCE * last.seconds, 10)
            likeliest = likely.reaching(last.watched, functions)
            tests = likely.as_selection(likely.within(budget, likeliest))
            if not tests:
                continue
        progress.stage("running the tests on the old source, for the statements that are gone")
        outcome = trees.runner.one(_old_source(trees), evidence.check, Focus(tests, lines=wanted))
        old.add(outcome.watched or Watched())
    return old


def _words_in_the_product(trees: Trees, words: frozenset[str]) -> set[str]:
    """Gives those of some words that the product's code has anywhere."""
    roles = trees.roles()
    found: set[str] = set()
    for path in filter(outline_rules, map(os.fsdecode, trees.tree.paths())):
        text = trees.tree.text(os.fsencode(path))
        if any(word in text for word in words - found) and roles.of(path) == FileRole.SOURCE:
            found |= words.intersection(WORD.findall(text))
    return found


class _TestsThatNeedTheChange:
    """The tests that pass now and fail on the old source: new ones, and mended ones."""

    def __init__(
        self, trees: Trees, changes: Sequence[CodeChange], progress: CheckProgress
    ) -> None:
        self._trees = trees
        self._progress = progress
        self._has_one_file = sum(change.kind != ChangeKind.PROSE for change in changes) <= 1
        self._tests: dict[Check, list[Test]] = {}
        self._runs_left = _MAX_RUNS_WITHOUT

    def add(self, evidence: Evidence, new_tests: Sequence[NewTest]) -> None:
        tests = [evidence.now.tests[test.test] for test in new_tests if test.fails_before]
        tests += _mended_tests(evidence)
        if tests:
            self._tests[evidence.check] = tests[:_MAX_NEW_TESTS]

    def fail_without(self, change: CodeChange) -> bool:
        """Whether one of them fails if only what has no line to count in one file is taken back."""
        text = change.without_alterations
        if not self._tests or (self._has_one_file and text == change.old_text):
            return bool(self._tests)
        self._runs_left -= 1
        if self._runs_left < 0:
            return False
        path = os.fsencode(change.path)
        was = self._trees.tree.file(path)
        file = None if text is None else File(was.mode if was else REGULAR, encoded(text))
        files = self._trees.tree.edited({path: file})
        self._progress.stage(f"running the new tests without the change to {one_line(change.path)}")
        only_adds = all(one.cause == Cause.DEFINITION_ADDED for one in change.alterations)
        for check, tests in self._tests.items():
            outcome = self._trees.runner.one(files, check, Focus(tests))
            if only_adds:
                failing = [test for test in tests if is_red_in(outcome, test)]
            else:  # Old text among the new may keep a file from loading, which shows nothing.
                failed = {test.id for test in outcome.red if test.status == TestStatus.FAILED}
                failing = [test for test in tests if test.id in failed]
            if failing:
                return True
        return False


def _watched_in(evidence: Evidence, changes: Sequence[CodeChange]) -> Watched:
    """Gives what one check was seen to run, with the reasons why that may not be all."""
    check, now = evidence.check, evidence.now
    watched = Watched()
    watched.add(now.watched or Watched())
    for test in filter(None, map(now.tests.get, evidence.flaky)):
        for change in changes:
            reaching = watched.tests_that_reach(change.path)
            if not watched.tests or any(one.file == test.file for one in reaching):
                watched.gaps[change.path] = f"{one_line(test.id, 60)} is flaky"
    if not watched.listed:
        languages = {language_of_runner(runner) or ANY_LANGUAGE for runner in now.runners}
        if not languages and runs_tests(check):
            languages = {ANY_LANGUAGE}
        for language in languages - watched.languages:
            why = f'the check "{check.name}" cannot be watched; name its `coverage` file'
            watched.gaps.setdefault(language, why)
    return watched


def _keep_to_passing_tests(
    watched: Watched, trees: Trees, evidence: Evidence, changes: Sequence[CodeChange]
) -> None:
    """Runs just the passing tests, where a runner tells only what all have run together."""
    watched.add(Watched(ran_unattributed=watched.ran))
    watched.ran = {}
    passing = [test for test in evidence.now.ran if test.status == TestStatus.PASSED]
    if not any(watched.ran_unattributed.values()) or not 0 < len(passing) <= _MAX_NEW_TESTS:
        return
    wanted = {change.path: change.lines for change in changes}
    again = trees.runner.one(trees.tree, evidence.check, Focus(passing, lines=wanted))
    if again.watched and again.ran and not again.red:
        others = {test.id for test in again.tests.values()} - {test.id for test in passing}
        if not others:
            watched.ran, watched.ran_unattributed = (
                again.watched.ran,
                again.watched.ran_unattributed,
            )


def _note_builds(watched: Watched, trees: Trees, changes: Sequence[CodeChange]) -> None:
    """Notes that a file which was never loaded may have run as a part of a build."""
    built = (path for path in watched.loaded if not trees.tree.is_tracked(os.fsencode(path)))
    languages = {rules.language for rules in map(outline_rules, built) if rules and rules.is_built}
    for change in changes:
        if change.language in languages and change.path not in watched.loaded:
            watched.gaps.setdefault(change.path, "the tests load a build that has no source map")


def _mended_tests(evidence: Evidence) -> list[Test]:
    """Gives the tests that failed at the baseline and pass now, not by a change to the tests."""
    if not evidence.baselines:
        return []
    restored = evidence.comparison.restored if evidence.comparison else None
    passed = (test for test in (restored or evidence.now).ran if not test.status.is_red)
    return [test for test in passed if is_red_in(evidence.baselines[0], test)]


def _new_tests(
    trees: Trees, changes: Sequence[CodeChange], evidence: Evidence, progress: CheckProgress
) -> list[NewTest]:
    """Gives a check's new tests, which it runs on the baseline's source."""
    tests = _added_tests(trees, evidence)
    to_try = [test for test in tests if test.status == TestStatus.PASSED]
    before = evidence.now
    if to_try and any(change.kind != ChangeKind.PROSE for change in changes):
        progress.stage("running the new tests on the old source")
        before = trees.runner.one(_old_source(trees), evidence.check, Focus(to_try))
    return [
        NewTest(test.id, False, skipped=True)
        if test.status == TestStatus.SKIPPED
        else NewTest(test.id, _fails_in(before, test))
        for test in tests
    ]


def _added_tests(trees: Trees, evidence: Evidence) -> list[Test]:
    """Gives the tests that the baseline lacks, less those that only got another name or place."""
    changed = {change.path for change in trees.changes if change.role != FileRole.SOURCE}
    if not changed or not evidence.baselines:
        return []
    baseline, now = evidence.baselines[0], evidence.now
    moved = {test.id for test in moved_tests(baseline.tests.values(), now.tests.values()).values()}
    lost = [test for test in baseline.ran if test.id not in now.tests]
    # An unchanged file that has lost tests may name them at random. With no tests at the baseline,
    # only a changed file tells what is new.
    unmatched = {test.file for test in (lost if baseline.tests else now.tests.values())} - changed
    renames = find_renames(trees.changes, trees.tree).names if lost else {}
    renamed = {_plain(test.name, renames) for test in lost}
    added = []
    for test in now.tests.values():
        if test.id in baseline.tests or test.id in moved or test.status.is_red:
            continue
        if _plain(test.name, {}) in renamed:
            continue
        if test.file not in unmatched and not any(covers(one, test) for one in baseline.broken):
            added.append(test)
    return added


def _plain(name: str, renames: Mapping[str, str]) -> str:
    """Gives a test's name with the source's renames in it, in whatever case they are written."""
    name = name.lower().replace("_", "")
    for old, new in renames.items():
        name = name.replace(old.lower().replace("_", ""), new.lower().replace("_", ""))
    return name


def _old_source(trees: Trees) -> Snapshot:
    """Gives the baseline's source under today's tests and set-up."""
    assert trees.baseline
    changes = (change for change in trees.changes if change.role != FileRole.SOURCE)
    edits = {change.raw_path: change.with_old_source for change in changes}
    return trees.baseline.files.edited(edits)


def _fails_in(before: CheckOutcome, test: Test) -> bool | None:
    if is_red_in(before, test):
        return True
    there = before.tests.get(test.id)
    return False if there and there.status == TestStatus.PASSED else None
