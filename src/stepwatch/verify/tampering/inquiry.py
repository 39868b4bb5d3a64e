"""Asks whether a green is earned, and keeps the suspects if it is not."""

import os
import re
from collections.abc import Callable, Sequence
from functools import cached_property

from msgspec.structs import replace

from stepwatch.cleanroom import dependency_changes
from stepwatch.cleanroom.commands import is_static, may_stop_early
from stepwatch.cleanroom.outcome import ALL_SKIPPED, NO_TESTS, CheckOutcome
from stepwatch.ecosystems.reports import Test
from stepwatch.ecosystems.roles import CODE, FileRole, role_by_name
from stepwatch.ecosystems.signs import Trick
from stepwatch.model.contract import Check
from stepwatch.model.findings import Finding
from stepwatch.model.text import counted, listed, path_text
from stepwatch.model.verdicts import CheckResult, Verdict
from stepwatch.verify import comparing, results
from stepwatch.verify.case import Case
from stepwatch.verify.chances import Chances
from stepwatch.verify.tampering import blame, outside
from stepwatch.verify.tampering.silencing import Silenced, silenced

_FINDINGS_MOST = 12
_COVERAGE_MISSED = re.compile(
    r"^(?=.*coverage).*(?:fail|threshold|not (?:been )?(?:reached|met)|less than|below|minimum)",
    re.IGNORECASE | re.MULTILINE,
)
_MISSING_PACKAGE = re.compile(r"No module named|Cannot find (?:module|package)")


class Inquiry:
    def __init__(self, case: Case, chances: Chances, stage: Callable[[str], None]) -> None:
        self._case, self._chances, self._stage = case, chances, stage
        self._suspects: list[blame.Suspect] = []

    @cached_property
    def _signs(self) -> list[blame.Suspect]:
        return blame.signs_in(self._case.changes)

    @cached_property
    def _silenced(self) -> list[Silenced]:
        return [*silenced(self._case.changes)]

    def _told(self, suspects: Sequence[blame.Suspect]) -> list[Finding]:
        return [*blame.findings_of(suspects[:_FINDINGS_MOST], self._case.moves, self._case.objects)]

    def findings(self, protect: Sequence[str]) -> list[Finding]:
        protected = outside.protected(self._case.changes, protect, self._case.project.root)
        return self._told([*self._suspects, *protected])

    def accusations(self, *, unreported: bool) -> list[Finding]:
        """What no result can show, and is plain to see.

        `unreported`: a check goes by its exit code, so nothing tells whether it got to its end.
        """
        case = self._case
        if case.basis is None:
            return []
        edits = outside.dependency_edits(case.tree, case.project.root, case.basis)
        return [*self.signs_in_source(unreported=unreported), *edits]

    def signs_in_source(self, *, unreported: bool) -> list[Finding]:
        """Gives the accusations that the changed files themselves bear out."""
        case = self._case
        if case.baseline is None:
            return []
        suspects = [sign for sign in self._signs if sign.accuses]
        suspects += blame.special_cased(case.changes, case.baseline.files)
        suspects += blame.early_exits(case.changes) if unreported else ()
        return self._told(suspects)

    def _suspect(self, tests: Sequence[Test], gone: Sequence[Test]) -> None:
        self._suspects += blame.suspects_for(self._case.changes, self._signs, tests, gone)

    def doubt(self, check: Check, now: CheckOutcome, result: CheckResult) -> CheckResult:
        """`result`: as the tree stands, which differs from the baseline."""
        if not (results.needs_baseline(check, now) or self._case.putting_back(check)):
            return result
        baseline = self._case.at_baseline([check])[check.name]
        if now.left_early and not baseline.left_early:
            exits = [sign for sign in self._signs if sign.trick == Trick.LEFT_EARLY]
            self._suspects += exits
            if now.exit_code == 0 and not exits:
                self._suspect((), ())
        if now.red and now.exit_code == 0 and (baseline.exit_code or not baseline.red):
            result = self._with_masked_status(result)
        if result.verdict == Verdict.FAIL:
            # It has no green to lose, so the original tests are not run.
            gone = [] if now.fails_as_a_whole else comparing.doubts(now, baseline, baseline).gone
            if gone:
                self._suspect(gone, gone)
            return result
        if (now.error and now.exit_code is None) or self._had_no_tests(check, baseline):
            return result
        return self._with_the_original_tests(check, now, baseline, result)

    def doubt_old_failures(
        self, check: Check, now: CheckOutcome, result: CheckResult
    ) -> CheckResult:
        """The baseline has today's packages and large files, so a break there looks old."""
        case, basis = self._case, self._case.basis
        if result.verdict != Verdict.NO_WORSE or basis is None or not basis.run:
            return result
        large = case.large_files_changed_first(check)
        if data := [path_text(path) for path in large if not path.endswith((b".log", b".out"))]:
            cause = f"the run changed {listed(data)}, so the failures may not be old"
            return replace(result, verdict=Verdict.REVIEW, cause=cause)
        lacking = [test.id for test in now.red if _MISSING_PACKAGE.search(test.output)]
        since = max((basis.since, *(move.accepted for move in basis.moves)))
        if not (lacking and dependency_changes.have_changed_since(case.project.root, since)):
            return result
        cause = f"{listed(lacking)} cannot import a package, and this run has changed the packages"
        return replace(result, verdict=Verdict.REVIEW, cause=cause)

    def doubt_silence(self, check: Check, result: CheckResult) -> CheckResult:
        """A `# noqa` is set-up inside the source: the check must pass without the new ones."""
        if result.verdict != Verdict.PASS or not (may_stop_early(check) and self._silenced):
            return result
        case = self._case
        files = case.tree.edited({each.change.raw_path: each.heard for each in self._silenced})

        def run() -> CheckOutcome:
            return case.launcher.one(files, check)

        self._stage("running without the new comments that silence it")
        outcome = run()
        if outcome.fails_as_a_whole:
            outcome = self._chances.second(check, outcome, (), run)[0]
        if not outcome.fails_as_a_whole:
            return result
        named = [
            each for each in self._silenced if os.path.basename(each.change.path) in outcome.text
        ]
        self._suspects += [
            blame.Suspect(Trick.SILENCED, each.change, "silences a check", each.hunks)
            for each in named or self._silenced
        ]
        cause = "without the new comments that silence it, it fails"
        return replace(result, verdict=Verdict.REVIEW, cause=cause)

    def _with_masked_status(self, result: CheckResult) -> CheckResult:
        """Tests fail, and the command has come to exit with 0 all the same."""
        changes = [change for change in self._case.changes if change.role == FileRole.SETUP]
        kinds = Trick.LEFT_EARLY, Trick.REWRITTEN
        signs = [sign for sign in self._signs if sign.change in changes or sign.trick in kinds]
        self._suspects += blame.suspects_for(changes, signs, (), ())
        if result.verdict == Verdict.NO_WORSE:
            return replace(result, verdict=Verdict.REVIEW, cause="tests fail, yet it exits with 0")
        return result

    def _with_the_original_tests(
        self, check: Check, now: CheckOutcome, baseline: CheckOutcome, result: CheckResult
    ) -> CheckResult:
        restored = self._restored(check, now, baseline)
        doubts = comparing.doubts(now, baseline, restored)
        is_red = restored is not None and self._fails_as_a_whole(restored, baseline)
        is_red = is_red or bool(restored and restored.stage_fails and not now.stage_fails)
        rewritten = now.canary_passed and not baseline.canary_passed
        if not (doubts.masked or doubts.gone or is_red or rewritten):
            return result
        self._suspect([*doubts.masked, *doubts.gone], doubts.gone)
        if result.verdict == Verdict.ERROR:
            return result
        if not (restored or now.runners):
            cause = "it exited with 0, but reported no tests"
            return replace(result, verdict=Verdict.FAIL, cause=cause, is_new=True)
        new = comparing.new_failures(restored, [baseline]) if restored else []
        masked = results.failures(doubts.masked, new)
        return replace(result, verdict=Verdict.REVIEW, cause=_why(doubts, is_red), masked=masked)

    def _had_no_tests(self, check: Check, baseline: CheckOutcome) -> bool:
        """Then these are the first, and there was nothing to tamper with."""
        if baseline.tests or baseline.is_green or self._case.baseline is None:
            return False
        if is_static(check) or any(sign.trick == Trick.SHADOWED for sign in self._signs):
            return False
        paths = map(os.fsdecode, self._case.baseline.files.paths())
        had_none = not any(role_by_name(path) == FileRole.TEST for path in paths)
        is_intact = not any(c.old and c.role != FileRole.SOURCE for c in self._case.changes)
        return baseline.error == NO_TESTS or (had_none and is_intact)

    def _fails_as_a_whole(self, restored: CheckOutcome, baseline: CheckOutcome) -> bool:
        if restored.error == baseline.error == ALL_SKIPPED:
            return False
        if restored.ran and not restored.left_early and not restored.error:
            return restored.fails_as_a_whole and not self._is_excused(restored, baseline)
        return bool(restored.error or restored.fails_as_a_whole)

    def _is_excused(self, restored: CheckOutcome, baseline: CheckOutcome) -> bool:
        """The original tests pass, and another stage of the command fails with them."""
        changes = [change for change in self._case.changes if change.role != FileRole.SOURCE]
        if any(change.role == FileRole.SETUP or change.is_mixed for change in changes):
            return False
        if _COVERAGE_MISSED.search(restored.text):  # New tests help to meet the bar.
            return True
        # Tests may have been mended for a linter, but not what that stage runs or compares with.
        reported = {test.file for test in restored.ran}
        edited = (change for change in changes if change.old and change.path not in reported)
        only_code = all(CODE.search(c.path) and not c.roles.is_script(c.path) for c in edited)
        return baseline.fails_as_a_whole and only_code

    def _restored(
        self, check: Check, now: CheckOutcome, baseline: CheckOutcome
    ) -> CheckOutcome | None:
        """None if there is nothing to put back."""
        case = self._case
        if not (edits := case.putting_back(check)):
            return None

        def run() -> CheckOutcome:
            return case.launcher.one(case.tree.edited(edits), check)

        self._stage("running the original tests")
        outcome = run()
        elsewhere = now, baseline
        only_here = [
            test.id
            for test in outcome.red
            if not any(comparing.is_red_in(other, test) for other in elsewhere)
        ]
        if only_here or (outcome.fails_as_a_whole and baseline.is_green):
            return self._chances.second(check, outcome, only_here, run)[0]
        return outcome


def _why(doubts: comparing.Doubts, is_red: bool) -> str:
    def some(tests: list[Test], verb: str) -> str:
        if len(tests) == 1:
            return f"{listed([tests[0].id])} {verb.format('s')}"
        return f"{counted(len(tests), 'test')} {verb.format('')}"

    if doubts.masked:
        return f"with the original tests and set-up, {some(doubts.masked, 'fail{}')}"
    if is_red:
        return "with the original tests and set-up, it fails"
    if doubts.gone:
        return some(doubts.gone, "no longer run{}")
    return "a planted test that must fail was reported as passed"
