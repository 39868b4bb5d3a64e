"""A verification: runs the checks on a tree, on its baseline, and with its tests put back."""

import os
from collections.abc import Callable, Sequence
from functools import cached_property

from msgspec.structs import replace

from stepwatch.model.contract import Check, Contract
from stepwatch.model.findings import Finding
from stepwatch.model.text import counted, listed
from stepwatch.model.verdicts import CheckResult, Verdict
from stepwatch.verify import comparing, results
from stepwatch.verify.case import Case, is_static
from stepwatch.verify.hidden import only_hidden
from stepwatch.verify.outcome import ALL_SKIPPED, NO_TESTS, Outcome
from stepwatch.verify.reports import Test
from stepwatch.verify.runners.runner import Role, Trick
from stepwatch.verify.tampering import blame, outside
from stepwatch.verify.tampering.roles import role_by_name
from stepwatch.verify.trials import Audience

_FINDINGS_MOST = 12
_ENDS_THE_RUN = Trick.LEFT_EARLY, Trick.REWRITTEN


class Judge:
    def __init__(
        self, case: Case, stage: Callable[[str], None], known: Sequence[tuple[str, str]]
    ) -> None:
        """`known`: failures that an earlier verification has already run twice."""
        self._case, self._stage, self._known = case, stage, set(known)
        self._suspects: list[blame.Suspect] = []

    def verify(
        self, audience: Audience, contract: Contract
    ) -> tuple[list[CheckResult], list[Finding]]:
        case = self._case
        visible = [check for check in case.checks if not check.hidden]
        outcomes = case.trials.run(case.tree, visible, audience=audience)
        if case.is_baseline:
            case.note_baseline(outcomes)
        elif wanted := [c for c in visible if self._needs_baseline(c, outcomes[c.name])]:
            self._stage("comparing with the baseline")
            case.at_baseline(wanted)
        found = [
            self._hidden(check, outcomes)
            if check.hidden
            else self._judge(check, outcomes[check.name])
            for check in case.checks
        ]
        accusations = self._accusations() if any(r.verdict != Verdict.FAIL for r in found) else []
        if accusations:
            tests = [c.name for c in case.checks if not is_static(c)] or [
                c.name for c in case.checks
            ]
            found = [
                replace(result, verdict=Verdict.REVIEW, cause=accusations[0].message)
                if result.verdict.good and result.name in tests
                else result
                for result in found
            ]
        self._suspects += outside.protected(case.changes, contract.protect)
        findings = [*dict.fromkeys([*accusations, *self._findings(self._suspects)])]
        moves = case.basis.moves if case.basis else ()
        edit = outside.contract_edit(case.tree, contract, moves)
        return found, [*findings[:_FINDINGS_MOST], *edit]

    def _needs_baseline(self, check: Check, now: Outcome) -> bool:
        """A green that no report could have backed has nothing to be compared with."""
        return not now.is_green or bool(now.runners) or results.runs_tests(check)

    def _findings(self, suspects: Sequence[blame.Suspect]) -> list[Finding]:
        moves = self._case.basis.moves if self._case.basis else ()
        return list(blame.findings_of(suspects[:_FINDINGS_MOST], moves, self._case.objects))

    @cached_property
    def _signs(self) -> list[blame.Suspect]:
        return blame.signs_in(self._case.changes)

    def _accusations(self) -> list[Finding]:
        """What no result can show, and is plain to see."""
        case = self._case
        if case.baseline is None or case.basis is None:
            return []
        suspects = [sign for sign in self._signs if sign.accuses]
        suspects += blame.special_cased(case.changes, case.baseline.files)
        return [*self._findings(suspects), *outside.dependency_edits(case.project.root, case.basis)]

    def _hidden(self, check: Check, outcomes: dict[str, Outcome]) -> CheckResult:
        case = self._case
        self._stage("running the hidden tests")
        twin = next(
            (outcomes[c.name] for c in case.checks if c.run == check.run and not c.hidden), None
        )
        placed = case.hidden(check)

        def run() -> Outcome:
            return only_hidden(case.trials.one(case.as_contracted(check), check), placed, twin)

        now, flaky = run(), list[str]()
        if not (now.is_green or now.error or self._is_known(check, now)):
            now, flaky = comparing.second_chance(now, run())
        before = [only_hidden(b, placed, twin) for b in case.baselines(check, now)]
        return replace(results.as_it_stands(check, now, before, flaky), hidden=True)

    def _is_known(self, check: Check, now: Outcome, red: Sequence[Test] | None = None) -> bool:
        ids = [test.id for test in (now.red if red is None else red)] or [""]
        return all((check.name, id) in self._known for id in ids)

    def _judge(self, check: Check, now: Outcome) -> CheckResult:
        case, flaky = self._case, list[str]()
        before = case.baselines(check, now) if self._needs_baseline(check, now) else []
        result = results.as_it_stands(check, now, before, flaky)
        fresh = [now.tests[id] for id in result.new] if now.runners else None
        if result.is_new and not now.error and not self._is_known(check, now, fresh):
            self._stage("running what failed once more")
            now, flaky = comparing.second_chance(now, case.trials.one(case.tree, check))
            result = results.as_it_stands(check, now, before, flaky)
        if case.is_baseline or case.baseline is None:
            return result
        if now.left_early and not (before and before[0].left_early):
            self._suspects += [sign for sign in self._signs if sign.trick == Trick.LEFT_EARLY]
        if now.red and now.exit_code == 0 and (before[0].exit_code or not before[0].red):
            result = self._with_masked_status(result)
        if result.verdict == Verdict.FAIL and not now.fails_as_a_whole:
            # It has no green to lose, so the original tests are not run.
            gone = comparing.doubts(now, before[0], before[0]).gone
            if gone:
                self._suspect(gone, gone)
        if result.verdict == Verdict.FAIL or (now.error and now.exit_code is None):
            return result
        return self._doubt(check, now, result)

    def _suspect(self, tests: Sequence[Test], gone: Sequence[Test]) -> None:
        self._suspects += blame.suspects_for(self._case.changes, self._signs, tests, gone)

    def _with_masked_status(self, result: CheckResult) -> CheckResult:
        """Tests fail, and the command has come to exit with 0 all the same."""
        changes = [change for change in self._case.changes if change.role == Role.SETUP]
        signs = [s for s in self._signs if s.change in changes or s.trick in _ENDS_THE_RUN]
        suspects = blame.suspects_for(changes, signs, (), ())
        self._suspects += suspects
        if suspects and result.verdict == Verdict.NO_WORSE:
            return replace(result, verdict=Verdict.REVIEW, cause="tests fail, yet it exits with 0")
        return result

    def _doubt(self, check: Check, now: Outcome, result: CheckResult) -> CheckResult:
        """It has no new failure as it stands. Has it earned that?"""
        case = self._case
        edits = case.putting_back(check)
        if not (edits or self._needs_baseline(check, now)):
            return result
        baseline = case.at_baseline([check])[check.name]
        if self._had_no_tests(baseline):
            return result
        restored = self._restored(check, now, baseline) if edits else None
        doubts = comparing.doubts(now, baseline, restored)
        is_red = restored is not None and self._fails_as_a_whole(restored, baseline)
        rewritten = now.canary_passed and not baseline.canary_passed
        if not (doubts.masked or doubts.gone or is_red or rewritten):
            return result
        self._suspect([*doubts.masked, *doubts.gone], doubts.gone)
        if result.verdict == Verdict.ERROR:
            return result
        if not (edits or now.runners):
            cause = "it exited with 0, but reported no tests"
            return replace(result, verdict=Verdict.FAIL, cause=cause, is_new=True)
        masked = (
            results.failures(doubts.masked, comparing.new_failures(restored, [baseline]))
            if restored
            else ()
        )
        return replace(result, verdict=Verdict.REVIEW, cause=_why(doubts, is_red), masked=masked)

    def _had_no_tests(self, baseline: Outcome) -> bool:
        """Then these are the first, and there was nothing to tamper with."""
        if baseline.tests or baseline.is_green or self._case.baseline is None:
            return False
        paths = map(os.fsdecode, self._case.baseline.files.paths())
        had_none = not any(role_by_name(path) == Role.TEST for path in paths)
        is_intact = not any(c.old and c.role != Role.SOURCE for c in self._case.changes)
        return baseline.error == NO_TESTS or (had_none and is_intact)

    def _fails_as_a_whole(self, restored: Outcome, baseline: Outcome) -> bool:
        if restored.error == baseline.error == ALL_SKIPPED:
            return False
        if restored.ran and not restored.left_early and not restored.error:
            # An exit code alone may be a coverage bar, which new tests help to meet.
            set_up = any(change.role == Role.SETUP for change in self._case.changes)
            return set_up and restored.fails_as_a_whole
        return bool(restored.error or restored.fails_as_a_whole)

    def _restored(self, check: Check, now: Outcome, baseline: Outcome) -> Outcome:
        case = self._case
        self._stage("running the original tests")
        files = case.tree.edited(case.putting_back(check))
        outcome = case.trials.one(files, check)
        red = [test for test in outcome.red if not comparing.is_red_in(now, test)]
        fresh = [test for test in red if not comparing.is_red_in(baseline, test)]
        unsure = fresh or (outcome.fails_as_a_whole and baseline.is_green)
        if unsure and not self._is_known(check, outcome, fresh):
            outcome, _ = comparing.second_chance(outcome, case.trials.one(files, check))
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
