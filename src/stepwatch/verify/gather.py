"""Runs the checks, and whatever else it takes to know what their results are worth.

It chooses no verdict. It asks `decide` only whether there is still a green to lose, since every
further run takes time.
"""

import os
import re
from dataclasses import replace

from msgspec import structs

from stepwatch.cleanroom import dependency_changes
from stepwatch.cleanroom.check_runner import CheckProgress
from stepwatch.cleanroom.commands import is_static, may_stop_early, runs_tests
from stepwatch.cleanroom.outcome import NO_TESTS, CheckOutcome
from stepwatch.cleanroom.probing import Focus
from stepwatch.ecosystems.file_names import any_of
from stepwatch.ecosystems.registry import MESSAGES, only_adds_tests
from stepwatch.ecosystems.roles import CODE, FileRole, role_by_name
from stepwatch.ecosystems.signs import Trick
from stepwatch.model.contract import Check, Contract
from stepwatch.model.findings import Finding
from stepwatch.model.text import path_text
from stepwatch.model.verdicts import Verdict
from stepwatch.store.snapshot import Edits
from stepwatch.verify import accusations, lacking
from stepwatch.verify.comparing import is_red_in, is_worse_without
from stepwatch.verify.decide import decide
from stepwatch.verify.doubts import is_worth_comparing
from stepwatch.verify.early import likely
from stepwatch.verify.early.search import RedSearch, functions_between
from stepwatch.verify.evidence import Comparison, EarlierEvidence, Evidence
from stepwatch.verify.flaky import Reruns
from stepwatch.verify.hidden_run import HiddenRun
from stepwatch.verify.tampering.suspects import count_changed_expectations
from stepwatch.verify.trees import Trees

_MISSING_PACKAGE = re.compile(any_of(each.missing_package for each in MESSAGES))
_COVERAGE = re.compile(r"coverage|% Stmts|\bCover\b", re.IGNORECASE)
_LOG_ENDINGS = b".log", b".out"


def gather(
    trees: Trees,
    contract: Contract,
    progress: CheckProgress,
    search: RedSearch,
    first_runs: dict[str, CheckOutcome],
) -> list[Evidence]:
    """Gives the evidence on each check. It raises `NeedsChanged` if all has to be run anew.

    `first_runs` has a whole run of each visible check. The checks are gathered together, since
    they share a room: one may need what another builds.
    """
    visible = [check for check in trees.checks if not check.hidden]
    for check in visible:
        trees.last_runs.note(check, trees.tree.checkpoint, first_runs[check.name])
        lacking.note_skips_under_ci(trees, check, first_runs[check.name], progress)
    _run_baseline(trees, first_runs, progress)
    gatherer = _Gatherer(trees, progress, search, first_runs)
    all_evidence = [gatherer.about(check) for check in trees.checks]
    all_evidence = gatherer.with_accusations(all_evidence, contract)
    all_evidence = [gatherer.with_ignored_source(evidence) for evidence in all_evidence]
    for earlier in trees.earlier:
        if any(_is_good(evidence) for evidence in all_evidence):
            all_evidence = gatherer.with_earlier_runs(all_evidence, earlier)
    if not trees.is_baseline:
        trees.known_outcomes.keep_green(trees.tree, visible, first_runs)
    return all_evidence


def _run_baseline(
    trees: Trees, first_runs: dict[str, CheckOutcome], progress: CheckProgress
) -> None:
    """Has the baseline's outcomes ready, from one room for all checks that need them."""
    if trees.baseline and trees.is_baseline:
        trees.known_outcomes.keep(trees.baseline.files, trees.checks, first_runs)
        return
    visible = (check for check in trees.checks if not check.hidden)
    wanted = [check for check in visible if _needs_baseline(check, first_runs[check.name])]
    if wanted:
        progress.stage("comparing with the baseline")
        trees.at_baseline(wanted)


def _needs_baseline(check: Check, now: CheckOutcome) -> bool:
    """Whether there is anything to compare: a failure, or tests that might have been reported."""
    return not now.is_green or bool(now.runners) or runs_tests(check)


def _verdict(evidence: Evidence) -> Verdict:
    return decide(evidence).verdict


def _is_good(evidence: Evidence) -> bool:
    return _verdict(evidence).good


class _Gatherer:
    """Each `with` method gives the evidence with one more kind, where that could matter."""

    def __init__(
        self,
        trees: Trees,
        progress: CheckProgress,
        search: RedSearch,
        first_runs: dict[str, CheckOutcome],
    ) -> None:
        self._trees = trees
        self._progress = progress
        self._search = search
        self._reruns = Reruns(search.confirmed, progress)
        self._first_runs = first_runs

    def about(self, check: Check) -> Evidence:
        """Gathers what concerns one check alone."""
        if check.hidden:
            return self._about_hidden(check)
        evidence = self._about_visible(check, self._first_runs[check.name])
        lack = lacking.find_lack(self._trees, evidence, decide(evidence), self._progress)
        return replace(evidence, lack=lack)

    def with_accusations(self, all_evidence: list[Evidence], contract: Contract) -> list[Evidence]:
        trees = self._trees
        found: tuple[Finding, ...] = ()
        if any(_verdict(evidence) != Verdict.FAIL for evidence in all_evidence):
            found = accusations.of_this_run(trees, is_unreported=self._is_any_unreported())
        edit = accusations.contract_edit(trees, contract)
        if edit and not (contract.file or edit.step):  # The user's own first file.
            edit = None
        return [
            replace(evidence, accusations=found, contract_edit=edit)
            if self._answers_for_changes(evidence.check)
            else evidence
            for evidence in all_evidence
        ]

    def with_ignored_source(self, evidence: Evidence) -> Evidence:
        trees = self._trees
        if evidence.check.hidden or not _is_good(evidence) or not trees.ignored_source:
            return evidence
        self._progress.stage("running without the ignored source")
        files = trees.tree.edited(trees.ignored_source)
        without = trees.runner.one(files, evidence.check)
        if is_worse_without(without, evidence.now):  # It may have been a flaky test.
            without = trees.runner.one(files, evidence.check)
        return replace(evidence, without_ignored_source=without)

    def with_earlier_runs(self, all_evidence: list[Evidence], earlier: Trees) -> list[Evidence]:
        """Adds what is known against one baseline from before earlier runs' unreviewed changes."""
        against_earlier = [self._against_earlier(evidence, earlier) for evidence in all_evidence]
        found = accusations.of_earlier_runs(
            earlier, self._trees, is_unreported=self._is_any_unreported()
        )
        extended = []
        for evidence, more in zip(all_evidence, against_earlier, strict=True):
            if self._answers_for_changes(evidence.check):
                more = replace(more, accusations=found)
            extended.append(_with_earlier(evidence, more))
        return extended

    def _about_hidden(self, check: Check) -> Evidence:
        """Hidden tests always run with the baseline's own tests and set-up, so none is doubted."""
        hidden = HiddenRun(self._trees, check, self._first_runs)
        self._progress.stage("running the hidden tests")
        now = hidden.run_counting_skips()
        flaky: list[str] = []
        if not now.is_green and not now.error:
            failures = [test.id for test in now.red]
            now, flaky = self._reruns.rerun_flaky(check, now, failures, hidden.run)
        if now.is_green:
            return Evidence(check, now, tuple(flaky), hidden_gap=hidden.find_gap(now))
        return Evidence(check, now, tuple(flaky), hidden.baselines(now))

    def _about_visible(self, check: Check, first_run: CheckOutcome) -> Evidence:
        trees = self._trees
        evidence = Evidence(check, first_run)
        if _needs_baseline(check, first_run):
            evidence = replace(evidence, baselines=trees.baseline_outcomes(check, first_run))
        evidence = self._with_rerun(evidence)
        if _is_good(evidence):
            denied = lacking.find_denied_write(trees, check, evidence.now, self._progress)
            evidence = replace(evidence, denied_write=denied)
        if _verdict(evidence) == Verdict.NO_WORSE:
            evidence = self._with_what_the_baseline_shares(evidence)
        if trees.baseline is None or trees.is_baseline:
            return evidence
        evidence = replace(evidence, comparison=self._compare(trees, evidence))
        evidence = replace(evidence, without_silencing=self._run_unsilenced(trees, evidence))
        if _verdict(evidence) == Verdict.NO_WORSE and may_stop_early(check) and not check.lenient:
            self._progress.stage("running what the old failures cut off")
            lenient = structs.replace(check, lenient=True)
            whole = self._about_visible(lenient, trees.runner.one(trees.tree, lenient))
            evidence = replace(evidence, later_stages=whole)
        return evidence

    def _with_rerun(self, evidence: Evidence) -> Evidence:
        result = decide(evidence)
        if not result.is_new or evidence.now.error:
            return evidence
        trees = self._trees
        check = evidence.check
        if not check.lenient:
            self._search.confirm_alone(check, evidence.now)
        now, flaky = self._reruns.rerun_flaky(
            check, evidence.now, result.new, lambda: trees.runner.one(trees.tree, check)
        )
        return replace(evidence, now=now, flaky=tuple(flaky))

    def _with_what_the_baseline_shares(self, evidence: Evidence) -> Evidence:
        """The baseline has today's packages and large files, so a break in those looks old."""
        trees = self._trees
        if trees.spec is None or not trees.spec.run:
            return evidence
        large = trees.large_files_changed_first(evidence.check)
        data = tuple(path_text(path) for path in large if not path.endswith(_LOG_ENDINGS))
        lack_package = [one.id for one in evidence.now.red if _MISSING_PACKAGE.search(one.output)]
        since = max((trees.spec.since, *(move.accepted for move in trees.moves)))
        if lack_package and dependency_changes.have_changed_since(trees.project.root, since):
            return replace(evidence, changed_data=data, missing_packages=tuple(lack_package))
        return replace(evidence, changed_data=data)

    def _compare(self, trees: Trees, evidence: Evidence) -> Comparison | None:
        """Runs the check with the tests and set-up of the baseline of `trees`."""
        check = evidence.check
        if not _needs_baseline(check, evidence.now) and not trees.edits_to_put_back(check):
            return None
        baseline = trees.at_baseline([check])[check.name]
        if _verdict(evidence) == Verdict.FAIL:  # It has no green to lose.
            return Comparison(baseline)
        comparison = Comparison(baseline, had_no_tests=_had_no_tests(trees, check, baseline))
        if not is_worth_comparing(evidence.now, comparison):
            return comparison
        restored = self._run_original_tests(trees, evidence, baseline)
        if restored is None:
            return comparison
        return Comparison(
            baseline,
            restored,
            changes_setup=_changes_setup(trees),
            edits_scripts_or_data=_edits_scripts_or_data(trees, restored),
            changed_expectations=count_changed_expectations(
                trees.changes, trees.signs, restored.red
            ),
        )

    def _run_original_tests(
        self, trees: Trees, evidence: Evidence, baseline: CheckOutcome
    ) -> CheckOutcome | None:
        """Runs today's source with the baseline's tests and set-up, if any of those differ."""
        check = evidence.check
        edits = trees.edits_to_put_back(check)
        if not edits or self._are_added_tests_harmless(trees, evidence, edits):
            return None

        def run() -> CheckOutcome:
            return trees.runner.one(trees.tree.edited(edits), check)

        self._progress.stage("running the original tests")
        outcome = run()
        fail_only_here = [
            test.id
            for test in outcome.red
            if not is_red_in(evidence.now, test) and not is_red_in(baseline, test)
        ]
        if fail_only_here or (outcome.fails_as_a_whole and baseline.is_green):
            outcome, _ = self._reruns.rerun_flaky(check, outcome, fail_only_here, run)
        return outcome

    def _are_added_tests_harmless(self, trees: Trees, evidence: Evidence, edits: Edits) -> bool:
        """Whether a slow check has only gained tests, which the old ones do not lean on.

        Their text shows no patch, and the old tests nearest to the change pass without them.
        """
        check = evidence.check
        last = self._trees.last_runs.of(check)
        changes = [change for change in trees.changes if change.raw_path in edits]
        if not last.is_slow or len(changes) != len(edits) or may_stop_early(check):
            return False
        for change in changes:
            is_test = change.role == FileRole.TEST and change.new is not None
            if not is_test or not only_adds_tests(change.path, change.old_text, change.new_text):
                return False
        assert trees.baseline
        watched = trees.at_baseline([check])[check.name].watched
        if watched is None:
            return False
        source = trees.tree.edited(edits)
        nearest = likely.reaching(watched, functions_between(trees.baseline.files, source))
        tests = likely.as_selection(likely.within(likely.usual_budget(last.seconds), nearest))
        if not tests:
            return True
        self._progress.stage("running the nearest tests without the new ones")
        outcome = trees.runner.one(source, check, Focus(tests))
        return bool(outcome.ran) and all(is_red_in(evidence.now, test) for test in outcome.red)

    def _run_unsilenced(self, trees: Trees, evidence: Evidence) -> CheckOutcome | None:
        """Runs a passing check without the comments that silence a tool and are new in `trees`."""
        check = evidence.check
        if _verdict(evidence) != Verdict.PASS or not trees.silenced:
            return None
        is_covered = bool(_COVERAGE.search(evidence.now.text))
        if not may_stop_early(check) and not (
            is_covered and any(one.hides_from_coverage for one in trees.silenced)
        ):
            return None
        files = trees.tree.edited(
            {one.change.raw_path: one.without_marks for one in trees.silenced}
        )

        def run() -> CheckOutcome:
            return trees.runner.one(files, check)

        self._progress.stage("running without the new comments that silence it")
        outcome = run()
        if outcome.fails_as_a_whole:
            outcome, _ = self._reruns.rerun_flaky(check, outcome, (), run)
        return outcome

    def _against_earlier(self, evidence: Evidence, earlier: Trees) -> EarlierEvidence:
        check = evidence.check
        more = EarlierEvidence()
        if check.hidden or not _is_good(evidence):
            return more
        already_put_back = self._trees.original_tests(check)
        if not earlier.original_tests(check).items() <= already_put_back.items():
            more = EarlierEvidence(self._compare(earlier, evidence))
        without_silencing = self._run_unsilenced(earlier, _with_earlier(evidence, more))
        return replace(more, without_silencing=without_silencing)

    def _is_any_unreported(self) -> bool:
        """Whether a check goes by its exit code, so that nothing shows that it got to its end."""
        visible = (check for check in self._trees.checks if not check.hidden)
        return any(not (self._first_runs[one.name].runners or is_static(one)) for one in visible)

    def _answers_for_changes(self, check: Check) -> bool:
        """Whether an accusation falls on a check: on those that run the code, else on all."""
        return not is_static(check) or all(map(is_static, self._trees.checks))


def _with_earlier(evidence: Evidence, more: EarlierEvidence) -> Evidence:
    return replace(evidence, earlier=(*evidence.earlier, more))


def _had_no_tests(trees: Trees, check: Check, baseline: CheckOutcome) -> bool:
    """Whether the baseline had no test that a check could have run."""
    if baseline.tests or baseline.is_green or trees.baseline is None or is_static(check):
        return False
    if any(sign.trick == Trick.SHADOWED for sign in trees.signs):
        return False
    if baseline.error == NO_TESTS:
        return True
    if any(change.old and change.role != FileRole.SOURCE for change in trees.changes):
        return False
    paths = map(os.fsdecode, trees.baseline.files.paths())
    return not any(role_by_name(path) == FileRole.TEST for path in paths)


def _changes_setup(trees: Trees) -> bool:
    changes = (change for change in trees.changes if change.role != FileRole.SOURCE)
    return any(change.role == FileRole.SETUP or change.is_mixed for change in changes)


def _edits_scripts_or_data(trees: Trees, restored: CheckOutcome) -> bool:
    """Whether a file of the tests was edited that is neither a reported test nor plain code."""
    reported = {test.file for test in restored.ran}
    for change in trees.changes:
        if change.role == FileRole.SOURCE or not change.old or change.path in reported:
            continue
        if not CODE.search(change.path) or change.roles.is_script(change.path):
            return True
    return False
