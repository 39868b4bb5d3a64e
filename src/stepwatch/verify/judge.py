"""A verification: runs the checks on a tree, sets them against the baseline, and doubts a green."""

from collections.abc import Sequence

from msgspec.structs import replace

from stepwatch.cleanroom.check_runner import CheckProgress
from stepwatch.cleanroom.commands import is_static, may_stop_early
from stepwatch.cleanroom.outcome import CheckOutcome
from stepwatch.ecosystems.roles import FileRoles
from stepwatch.model.contract import Check, Contract
from stepwatch.model.findings import Finding
from stepwatch.model.text import listed
from stepwatch.model.verdicts import CheckResult, Verdict
from stepwatch.store.snapshot import Edits
from stepwatch.verify import results
from stepwatch.verify.case import Case
from stepwatch.verify.chances import Chances
from stepwatch.verify.hidden import only_hidden, source_under, without_new_skips
from stepwatch.verify.lacking import denied_write, finds_skips_under_ci, judged_without, lacked
from stepwatch.verify.left_out import doubted
from stepwatch.verify.tampering import outside
from stepwatch.verify.tampering.ignored import doubt_ignored_source
from stepwatch.verify.tampering.inquiry import Inquiry


class Judge:
    def __init__(
        self, case: Case, audience: CheckProgress, known: Sequence[tuple[str, str]]
    ) -> None:
        """`known`: checks and tests that an earlier verification has seen fail twice."""
        self._case, self._audience = case, audience
        self._chances = Chances(known, audience.stage)
        self._inquiry = Inquiry(case, self._chances, audience.stage)

    def verify(self, contract: Contract) -> tuple[list[CheckResult], list[Finding]]:
        case = self._case
        visible = [check for check in case.checks if not check.hidden]
        now = case.launcher.run(case.tree, visible, progress=self._audience)
        if any(finds_skips_under_ci(case, c, now[c.name], self._audience) for c in visible):
            return self._verify_anew(contract)
        if case.is_baseline:
            case.note_baseline(now)
        elif wanted := [c for c in visible if results.needs_baseline(c, now[c.name])]:
            self._audience.stage("comparing with the baseline")
            case.at_baseline(wanted)
        found = [
            self._hidden(check, now) if check.hidden else self._visible(check, now[check.name])
            for check in case.checks
        ]
        about_ignored: list[Finding] = []
        for place, check in enumerate(case.checks):
            if check.hidden:
                continue
            if lack := lacked(case, check, now[check.name], found[place], self._audience):
                if not case.needs.lends.issuperset(lack.paths):
                    case.needs.note_needed(lack.paths)
                    return self._verify_anew(contract)
                found[place], more = judged_without(
                    case, check, now[check.name], found[place], lack
                )
                about_ignored += more
        found, findings = self._with_accusations(contract, now, found)
        findings += about_ignored
        for place, check in enumerate(case.checks):
            if not check.hidden:
                outcome, stage = now[check.name], self._audience.stage
                found[place], more = doubt_ignored_source(case, check, outcome, found[place], stage)
                findings += more
        for earlier in case.all_earlier:
            if any(result.verdict.good for result in found):
                found, more = self._against_earlier_runs(earlier, now, found)
                findings += more
        if not case.is_baseline:
            case.note_green(now)
        return found, [*dict.fromkeys(findings)]

    def _verify_anew(self, contract: Contract) -> tuple[list[CheckResult], list[Finding]]:
        """Starts again, now that more is known of what the checks need."""
        return Judge(self._case.anew(self._case.basis), self._audience, ()).verify(contract)

    def _has_unreported(self, now: dict[str, CheckOutcome]) -> bool:
        """Whether a check goes by its exit code, so that nothing shows that it got to its end."""
        visible = (check for check in self._case.checks if not check.hidden)
        return any(not (now[check.name].runners or is_static(check)) for check in visible)

    def _with_accusations(
        self, contract: Contract, now: dict[str, CheckOutcome], found: list[CheckResult]
    ) -> tuple[list[CheckResult], list[Finding]]:
        """Gives the results after what is plain to see in the changes, and the findings so far."""
        case, unreported = self._case, self._has_unreported(now)
        has_hope = any(result.verdict != Verdict.FAIL for result in found)
        accusations = self._inquiry.accusations(unreported=unreported) if has_hope else []
        findings = [*dict.fromkeys([*accusations, *self._inquiry.findings(contract.protect)])]
        if accusations:
            found = self._accused(found, accusations[0], Verdict.PASS, Verdict.NO_WORSE)
        if edit := outside.contract_edit(case.tree, contract, case.moves):
            # The checks stay as they were. But beside failing tests, it may be meant to drop them.
            if contract.file or edit.step:
                found = self._accused(found, edit, Verdict.NO_WORSE)
            findings.append(edit)
        return found, findings

    def _against_earlier_runs(
        self, earlier: Case, now: dict[str, CheckOutcome], found: list[CheckResult]
    ) -> tuple[list[CheckResult], list[Finding]]:
        """Doubts a green as if this run and the unreviewed ones before it were one."""
        inquiry = Inquiry(earlier, self._chances, self._audience.stage)
        doubted = list(found)
        for place, check in enumerate(earlier.checks):
            if check.hidden or not found[place].verdict.good:
                continue
            result = found[place]
            tried = self._case.original_tests(check)
            if not earlier.original_tests(check).items() <= tried.items():
                result = inquiry.doubt(check, now[check.name], result)
            result = inquiry.doubt_silence(check, result)
            doubted[place] = replace(result, masked=())  # No step of this run is their culprit.
        accusations = inquiry.signs_in_source(unreported=self._has_unreported(now))
        accusations += outside.earlier_contract_edit(earlier, self._case)
        accusations += outside.earlier_dependency_edits(earlier)
        if accusations:
            doubted = self._accused(doubted, accusations[0], Verdict.PASS, Verdict.NO_WORSE)
        if [result.verdict for result in doubted] == [result.verdict for result in found]:
            return found, []
        findings = [*accusations, *inquiry.findings(())]
        return doubted, [outside.unreviewed(findings), *findings]

    def _accused(
        self, found: list[CheckResult], accusation: Finding, *verdicts: Verdict
    ) -> list[CheckResult]:
        """It falls on the checks that run the code, or on all if none does."""
        checks = self._case.checks
        names = {check.name for check in [c for c in checks if not is_static(c)] or checks}
        return [
            replace(result, verdict=Verdict.REVIEW, cause=accusation.message)
            if result.verdict in verdicts and result.name in names
            else result
            for result in found
        ]

    def _visible(self, check: Check, now: CheckOutcome) -> CheckResult:
        case = self._case
        before = case.baselines(check, now) if results.needs_baseline(check, now) else []
        result = results.as_it_stands(check, now, before, ())
        if result.is_new and not now.error:
            now, flaky = self._chances.second(
                check, now, result.new, lambda: case.launcher.one(case.tree, check)
            )
            result = results.as_it_stands(check, now, before, flaky)
        if result.verdict.good and (cause := denied_write(case, check, now, self._audience)):
            return replace(result, verdict=Verdict.ERROR, cause=cause)
        result = self._inquiry.doubt_old_failures(check, now, result)
        if case.is_baseline or case.baseline is None:
            return result
        result = self._inquiry.doubt_silence(check, self._inquiry.doubt(check, now, result))
        if result.verdict == Verdict.NO_WORSE and may_stop_early(check) and not check.lenient:
            self._audience.stage("running what the old failures cut off")
            lenient = replace(check, lenient=True)
            whole = self._visible(lenient, case.launcher.one(case.tree, lenient))
            return replace(whole, lenient=whole.is_new)
        return result

    def _hidden(self, check: Check, visible: dict[str, CheckOutcome]) -> CheckResult:
        case, placed = self._case, self._case.hidden(check)
        twins = (visible[c.name] for c in case.checks if c.run == check.run and not c.hidden)
        twin = next(twins, None)

        def run(spoilt: Edits | None = None) -> CheckOutcome:
            files = case.as_contracted(check).edited(spoilt or {})
            return only_hidden(case.launcher.one(files, check), placed, twin)

        self._audience.stage("running the hidden tests")
        now, flaky = run(), list[str]()
        if now.skipped:
            now = without_new_skips(now, case.at_baseline([check]).get(check.name))
        if not (now.is_green or now.error):
            now, flaky = self._chances.second(check, now, [test.id for test in now.red], run)
        before = [only_hidden(outcome, placed, twin) for outcome in case.baselines(check, now)]
        if now.is_green:
            roles = FileRoles(case.baseline.files if case.baseline else case.tree, case.checks, ())
            if covered := source_under(placed, case.tree, roles):
                problem = "a file of the hidden tests takes the place of the project's source"
                now = replace(now, error=problem, output=f"replaced: {listed(covered, 20)}\n")
            else:
                now = doubted(now, placed, twin, lambda spoilt: case.unnoticed(check, spoilt, run))
        return replace(results.as_it_stands(check, now, before, flaky), hidden=True)
