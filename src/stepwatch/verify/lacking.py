"""Finds out whether tests that run in the project are kept from running by the clean room.

The copy has no ignored folder and no outdated build, has `CI` set, and cannot write to the user's
files. Where there is a sign that a test minds, the check runs once more without that restriction.
Such a trial earns no green. If tests need ignored files, rooms have them from then on, for as long
as they are current.
"""

import os
from collections.abc import Sequence
from dataclasses import replace

from stepwatch.cleanroom.check_runner import CheckProgress, CheckRunner
from stepwatch.cleanroom.copying.mentions import code_that_names
from stepwatch.cleanroom.outcome import CheckOutcome
from stepwatch.cleanroom.probing import Focus
from stepwatch.cleanroom.signs_of_need import (
    looked_into_by_tests,
    named_by_tests,
    named_in,
    tests_ask_for_ci,
)
from stepwatch.cleanroom.write_guard import was_blocked
from stepwatch.ecosystems.reports import Test, TestStatus
from stepwatch.model.contract import Check
from stepwatch.model.verdicts import CheckResult, Verdict
from stepwatch.verify.comparing import is_red_in, ways_of_failing
from stepwatch.verify.evidence import Evidence, Lack
from stepwatch.verify.needs import NeedsChanged
from stepwatch.verify.trees import Trees

_FILES_TRIAL = "files"
_CI_TRIAL = "CI"


def note_skips_under_ci(
    trees: Trees, check: Check, now: CheckOutcome, progress: CheckProgress
) -> None:
    """Raises `NeedsChanged` if tests skip only because of `CI=1`, which no check gets from then."""
    needs = trees.needs
    if not now.skipped or needs.skips_under_ci or "CI" in os.environ:
        return
    if needs.has_tried(_CI_TRIAL, check, now):
        return
    ran_without: set[str] = set()
    if tests_ask_for_ci(trees.tree):
        progress.stage("trying whether tests skip because of CI=1")
        runner = trees.runner_in(replace(trees.runner.base_spec, sets_ci=False))
        ran_without = {test.id for test in runner.one(trees.tree, check).ran}
    needs.note_tried(_CI_TRIAL, check, now)
    if any(test.id in ran_without for test in now.skipped):
        needs.note_skips_under_ci()
        raise NeedsChanged


def find_denied_write(
    trees: Trees, check: Check, now: CheckOutcome, progress: CheckProgress
) -> str:
    """Gives the error of a check whose old failures or skips hide a write that the guard denied.

    Those tests run once more, traced. So they do at the baseline, where a test may get as far as
    the write that a new fault now keeps it from.
    """
    not_passed = [*now.red, *now.skipped]
    trial = f"writes {sorted(ways_of_failing(now.red))}"
    if not now.is_guarded or not not_passed or trees.needs.has_tried(trial, check, now):
        return ""
    progress.stage("trying whether the guard blocks a test")
    runner = trees.runner_in(replace(trees.runner.base_spec, traces_writes=True))
    to_trace = [trees.tree]
    if now.red and trees.baseline and not trees.is_baseline:
        to_trace.append(trees.baseline.files)
    for files in to_trace:
        traced = runner.one(files, check, Focus(not_passed))
        if was_blocked(traced):
            return traced.error
    trees.needs.note_tried(trial, check, now)
    return ""


def find_lack(
    trees: Trees, evidence: Evidence, result: CheckResult, progress: CheckProgress
) -> Lack | None:
    """Gives the ignored files that a check needs and cannot be given, if there are any.

    If it needs some that it has not been offered yet, this raises `NeedsChanged`.
    """
    check = evidence.check
    now = evidence.now
    if check.fresh or not now.left_out or now.exit_code is None:
        return None
    trial = _TrialWithAllFiles(trees, evidence, result, progress)
    if not trial.is_called_for:
        return None
    paths, with_all = trial.run()
    if not paths:
        return None
    if not trees.needs.needed.issuperset(paths):
        trees.needs.note_needed(paths)
        raise NeedsChanged
    missed = tuple(named_in(now.text, paths) or paths)
    if now.build_failure or not trees.needs.agents_work.issuperset(missed):
        return Lack(missed)
    if trees.spec and trees.spec.judges_commit:
        return Lack(missed, is_agents_work=True, judges_commit=True)
    baselines = trees.baseline_outcomes(check, with_all)
    return Lack(missed, is_agents_work=True, with_all=Evidence(check, with_all, (), baselines))


class _TrialWithAllFiles:
    """One more run of a check, with all that is in the project and that the copy lacked."""

    def __init__(
        self, trees: Trees, evidence: Evidence, result: CheckResult, progress: CheckProgress
    ) -> None:
        self._trees = trees
        self._check = evidence.check
        self._now = now = evidence.now
        self._progress = progress
        self._has_only_old_failures = result.verdict == Verdict.NO_WORSE or result.cannot_compare
        self._named_by_failure: Sequence[bytes] = ()
        if result.is_new and trees.spec and trees.spec.run:
            self._named_by_failure = named_in(now.text, now.left_out)
        self._optional_data = self._find_optional_data() if result.verdict.good else []
        has_idle_tests = bool(now.skipped or now.outdated or self._has_only_old_failures)
        self._is_in_doubt = has_idle_tests and not trees.needs.has_tried(
            _FILES_TRIAL, self._check, now
        )

    @property
    def is_called_for(self) -> bool:
        return bool(self._is_in_doubt or self._named_by_failure or self._optional_data)

    def run(self) -> tuple[Sequence[bytes], CheckOutcome]:
        """Gives the paths that the tests turn out to need, and how the check goes with all."""
        trees = self._trees
        self._progress.stage("trying whether the tests need ignored files")
        runner = trees.runner_in(replace(trees.runner.base_spec, includes_outdated=True))
        with_all = runner.one(trees.tree, self._check)
        paths = self._needed_paths(with_all, runner)
        if not paths and self._is_in_doubt and with_all.exit_code is not None:
            trees.needs.note_tried(_FILES_TRIAL, self._check, self._now)
        return paths, with_all

    def _needed_paths(self, with_all: CheckOutcome, runner: CheckRunner) -> Sequence[bytes]:
        trees = self._trees
        now = self._now
        if gets_further(now, with_all, has_only_old_failures=self._has_only_old_failures):
            named = self._named_by_failure
            trees.needs.note_agents_work(filter(trees.folders.has_agents_data, named))
            return now.left_out if self._is_in_doubt else [*named, *self._optional_data]
        if self._optional_data and has_new_failure(now, with_all):
            return self._optional_data
        unavailable = [*_cleaned_away(trees, now), *_too_large_to_copy(trees, with_all)]
        if unavailable:
            return unavailable
        if self._is_in_doubt and self._baseline_gets_further(runner):
            return now.left_out
        return ()

    def _baseline_gets_further(self, runner: CheckRunner) -> bool:
        """Whether the baseline's tests need the files. A change may keep today's from them."""
        trees = self._trees
        if trees.baseline is None or trees.is_baseline:
            return False
        if trees.needs.needed.issuperset(self._now.left_out):
            return False
        before = trees.at_baseline([self._check])[self._check.name]
        with_all = runner.one(trees.baseline.files, self._check)
        return gets_further(before, with_all, has_only_old_failures=self._has_only_old_failures)

    def _find_optional_data(self) -> list[bytes]:
        """Gives what the tests read where they find it, and else do without.

        Either a test lists such a folder, or code names it and a test fails once it holds nonsense.
        """
        trees = self._trees
        names = _folder_names(trees, self._now)
        code_by_name = code_that_names(trees.tree, set(names.values()), trees.project.state)
        listed = []
        only_named = {}
        for path, name in names.items():
            code = sorted(code_by_name[name])
            if code and looked_into_by_tests(trees.tree, name, code):
                listed.append(path)
            elif code:
                only_named[path] = code
        return listed + self._data_that_is_read(only_named)

    def _data_that_is_read(self, code_by_path: dict[bytes, list[bytes]]) -> list[bytes]:
        """Gives those of these paths that hold plain data, if nonsense there makes a test fail."""
        trees = self._trees
        garbled = {path: trees.folders.garbled_data(path) for path in code_by_path}
        data = sorted(path for path, files in garbled.items() if files)
        if not data:
            return []

        def fails_with_nonsense() -> bool:
            self._progress.stage("trying whether the tests read ignored data")
            edits = {path: file for folder in data for path, file in garbled[folder].items()}
            outcome = trees.runner.one(trees.tree.edited(edits), self._check)
            return has_new_failure(self._now, outcome)

        state_of_code = [(path, [*map(trees.tree.blob, code_by_path[path])]) for path in data]
        if trees.needs.reads_data(self._check, state_of_code, fails_with_nonsense):
            return data
        return []


def gets_further(now: CheckOutcome, with_all: CheckOutcome, *, has_only_old_failures: bool) -> bool:
    """Whether a check gets further with all that the copy lacked."""
    if was_blocked(with_all) and not was_blocked(now):
        return True  # It got as far as to write through a link in one of them.
    if (now.error or now.fails_as_a_whole) and not now.ran:
        return with_all.is_green or bool(with_all.ran)
    return any(_test_gets_further(test, now, has_only_old_failures) for test in with_all.ran)


def has_new_failure(now: CheckOutcome, with_all: CheckOutcome) -> bool:
    """Whether a check has a new failure once it has what the copy lacked."""
    fails_by_exit_code = now.is_green and not now.tests and bool(with_all.exit_code)
    return fails_by_exit_code or any(not is_red_in(now, test) for test in with_all.red)


def _test_gets_further(test: Test, now: CheckOutcome, has_only_old_failures: bool) -> bool:
    before = now.tests.get(test.id)
    if before is None or before.status == TestStatus.SKIPPED:
        return True
    names_what_it_lacked = test.id in now.missed_by
    if before.status.is_red and test.status == TestStatus.PASSED:
        return names_what_it_lacked or has_only_old_failures  # A new failure may have been flaky.
    # It may now get as far as a failure of its own.
    return names_what_it_lacked and ways_of_failing([test]) != ways_of_failing([before])


def _folder_names(trees: Trees, now: CheckOutcome) -> dict[bytes, bytes]:
    """Gives, for each left-out path that is no outdated build, its own or its folder's name."""
    names = {}
    for path in now.left_out:
        folder = path if _is_folder(trees, path) else os.path.dirname(path)
        if folder and path not in now.outdated:
            names[path] = os.path.basename(folder)
    return names


def _cleaned_away(trees: Trees, now: CheckOutcome) -> list[bytes]:
    """Gives the builds that tests may be skipping for, and that the project has no more."""
    if not now.skipped:
        return []
    gone = [path for path in now.outdated if not (trees.project.root / os.fsdecode(path)).exists()]
    return named_by_tests(trees.tree, gone)


def _too_large_to_copy(trees: Trees, with_all: CheckOutcome) -> list[bytes]:
    """Gives the folders that no copy can have, and that the file of a skipped test names."""
    test_files = {os.fsencode(test.file) for test in with_all.skipped}
    folders = [path for path in with_all.left_out if _is_folder(trees, path)]
    names = {os.path.basename(path) for path in folders}
    code_by_name = code_that_names(trees.tree, names, trees.project.state)
    return [path for path in folders if code_by_name[os.path.basename(path)] & test_files]


def _is_folder(trees: Trees, path: bytes) -> bool:
    return (trees.project.root / os.fsdecode(path)).is_dir()
