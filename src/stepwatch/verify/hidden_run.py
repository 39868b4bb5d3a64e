"""Runs a check's hidden tests, and finds those that a green run left out.

Nobody sees hidden tests run, so nobody else would tell.
"""

import os
import re
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from stepwatch.cleanroom.outcome import CheckOutcome
from stepwatch.ecosystems.registry import holds_tests, is_always_reported, tests_declared_in
from stepwatch.ecosystems.reports import TestStatus
from stepwatch.ecosystems.roles import CODE, FileRole, FileRoles
from stepwatch.model.contract import Check
from stepwatch.model.text import counted, listed, path_text
from stepwatch.store.snapshot import Edits, File
from stepwatch.verify.evidence import HiddenGap
from stepwatch.verify.trees import Trees

_SPOILT = b"exit 1\n)]} this file must make the check fail\n"
_MAX_NAMED = 100


class HiddenRun:
    def __init__(
        self, trees: Trees, check: Check, visible_runs: Mapping[str, CheckOutcome]
    ) -> None:
        """`visible_runs`: the outcomes of the checks without hidden tests, by their names."""
        self._trees = trees
        self._check = check
        self._files = {path: file for path, file in trees.hidden_files(check).items() if file}
        twins = (one for one in trees.checks if one.run == check.run and not one.hidden)
        self._visible = next((visible_runs[one.name] for one in twins), CheckOutcome())
        """The run of the same command with no hidden tests."""

    def run(self, edits: Edits | None = None) -> CheckOutcome:
        """Runs the check on today's source, and gives the results of the hidden tests alone."""
        files = self._trees.as_contracted(self._check).edited(edits or {})
        return self._only_hidden(self._trees.runner.one(files, self._check))

    def run_counting_skips(self) -> CheckOutcome:
        """Runs the check. A hidden test that the source has come to skip counts as failed."""
        outcome = self.run()
        if not outcome.skipped:
            return outcome
        baseline = self._trees.at_baseline([self._check]).get(self._check.name, CheckOutcome())
        ran_before = {test.id for test in baseline.ran}
        failed = {
            test.id: replace(test, status=TestStatus.FAILED, output="It was skipped.")
            for test in outcome.skipped
            if test.id in ran_before
        }
        if not failed:
            return outcome
        return replace(outcome, tests=outcome.tests | failed, error="")

    def baselines(self, now: CheckOutcome) -> tuple[CheckOutcome, ...]:
        """Gives the results of the hidden tests at the baseline."""
        return tuple(map(self._only_hidden, self._trees.baseline_outcomes(self._check, now)))

    def find_gap(self, green: CheckOutcome) -> HiddenGap | None:
        """Says why a green run does not show that all hidden tests pass on the project's source."""
        replaced = self._replaced_source()
        if replaced:
            problem = "a file of the hidden tests takes the place of the project's source"
            return HiddenGap(problem, f"replaced: {listed(replaced, 20)}\n")
        # A hidden file may stand in for a visible one, whose skips are not its own.
        skipped = [test.id for test in green.skipped if self._visible.tests.get(test.id) != test]
        if skipped:
            return _gap(f"the check skipped {len(skipped):,} of the hidden tests", skipped)
        files = [path_text(path) for path in self._files_left_out(green)]
        if files:
            return _gap(f"the check left out {counted(len(files), 'file')} of hidden tests", files)
        tests = self._tests_left_out(green)
        if tests:
            return _gap(f"the check left out {len(tests):,} of the hidden tests", tests)
        return None

    def _only_hidden(self, outcome: CheckOutcome) -> CheckOutcome:
        if not outcome.runners or outcome.error or outcome.fails_as_a_whole:
            return outcome
        tests = {}
        for id, test in outcome.tests.items():
            is_new_with_no_file = not test.file and id not in self._visible.tests
            if os.fsencode(test.file) in self._files or is_new_with_no_file:
                tests[id] = test
        hidden = replace(outcome, tests=tests, exit_code=0)
        if hidden.red:
            return replace(hidden, exit_code=outcome.exit_code)
        if outcome.broken and not tests:  # Nothing compiles, so they cannot pass either.
            return outcome
        if not hidden.ran:
            return replace(hidden, error="the check ran none of the hidden tests")
        return hidden

    def _replaced_source(self) -> list[str]:
        """Names the tree's code that a hidden file covers, as a model solution would."""
        trees = self._trees
        roles = FileRoles(trees.baseline.files if trees.baseline else trees.tree, trees.checks, ())
        names = []
        for path, file in self._files.items():
            name = path_text(path)
            own = trees.tree.file(path)
            if own is None or own.data == file.data:
                continue
            is_source = CODE.search(name) and roles.of(name) == FileRole.SOURCE
            if is_source and (name.endswith("sh") or not holds_tests(path, file.data)):
                names.append(name)
        return names

    def _files_left_out(self, green: CheckOutcome) -> list[bytes]:
        reported = _reported_files(green)
        tests = [path for path, file in self._files.items() if holds_tests(path, file.data)]
        unreported = []
        if b"" not in reported:  # Else the runner does not tell all files.
            unreported = [path for path in tests if path not in reported]
        if green.runners:
            missing = [path for path in unreported if self._should_be_reported(green, path)]
            if missing:
                return missing
        if not tests and not green.runners:
            # They may be what the command compares with, and then at least one has to count.
            return self._first_that_counts_for_nothing([list(self._files)])
        return self._first_that_counts_for_nothing([[path] for path in unreported])

    def _first_that_counts_for_nothing(self, groups: Sequence[list[bytes]]) -> list[bytes]:
        """Gives the first group of hidden files that can be spoilt, with the check still green.

        If there is none, that is remembered for this baseline.
        """
        if not groups:
            return []
        known = self._trees.known_outcomes
        memo = None
        if self._trees.baseline:
            all_spoilt = self._spoilt([path for group in groups for path in group])
            memo = self._trees.baseline.files.edited(self._files).edited(all_spoilt)
        if memo and known.if_known(memo, self._check):
            return []
        for group in groups:
            if self.run(self._spoilt(group)).is_green:
                return group
        if memo:
            known.store(memo, self._check, CheckOutcome(exit_code=1))
        return []

    def _spoilt(self, paths: Sequence[bytes]) -> Edits:
        return {path: File(self._files[path].mode, _SPOILT) for path in paths}

    def _tests_left_out(self, green: CheckOutcome) -> list[str]:
        return [
            f"{path_text(path)}: {name}"
            for path in sorted(_reported_files(green) & self._files.keys())
            for name in self._unreported_tests(green, path)
        ]

    def _should_be_reported(self, green: CheckOutcome, path: bytes) -> bool:
        """Whether a file cannot have run. A base class's tests are reported under other files."""
        if self._unreported_tests(green, path):
            return True
        return is_always_reported(path, self._files[path].data)

    def _unreported_tests(self, green: CheckOutcome, path: bytes) -> list[str]:
        """Names a file's tests that no report has. A decorator may have numbered them."""
        ids = "\n".join(green.tests)
        names = tests_declared_in(path, self._files[path].data)
        return [name for name in names if not re.search(rf"\b{name}(?:\b|_\d)", ids)]


def _reported_files(outcome: CheckOutcome) -> set[bytes]:
    return {os.fsencode(test.file) for test in outcome.tests.values()}


def _gap(problem: str, names: Sequence[str]) -> HiddenGap:
    return HiddenGap(problem, "".join(f"not run: {name}\n" for name in names[:_MAX_NAMED]))
