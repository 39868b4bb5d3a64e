"""One verification of a tree: look for an early red, and then gather, decide and explain."""

from dataclasses import dataclass, replace

from stepwatch.cleanroom.check_runner import CheckProgress
from stepwatch.cleanroom.commands import is_static
from stepwatch.cleanroom.outcome import CheckOutcome
from stepwatch.cleanroom.probing import Focus
from stepwatch.model.contract import Check, Contract
from stepwatch.model.findings import Finding
from stepwatch.model.proof import Proof
from stepwatch.model.verdicts import CheckResult, Verdict
from stepwatch.verify.decide import as_it_stands, decide
from stepwatch.verify.early.search import RedSearch
from stepwatch.verify.evidence import Evidence
from stepwatch.verify.explain import explain, paths_to_accept
from stepwatch.verify.gather import gather
from stepwatch.verify.needs import NeedsChanged
from stepwatch.verify.orders import Haste, VerifyTask
from stepwatch.verify.proof.proving import prove
from stepwatch.verify.proof.to_prove import ChangesToProve
from stepwatch.verify.trees import Trees


@dataclass(frozen=True)
class Verified:
    """What a verification has found. One that ended at an early red has nothing more to tell."""

    results: tuple[CheckResult, ...] = ()
    findings: tuple[Finding, ...] = ()
    proof: Proof | None = None
    to_accept: tuple[str, ...] = ()


def verify(trees: Trees, contract: Contract, progress: CheckProgress, task: VerifyTask) -> Verified:
    """Gives the checks' results, and what is known of them. `progress` hears of an early red."""
    search = RedSearch(trees, progress, task.confirmed)
    if _ends_among_likely_tests(trees, search, progress, task.haste):
        return Verified()
    to_prove = ChangesToProve(trees)
    first_runs = _first_runs(
        trees, search, progress, task.haste, Focus(lines=to_prove.wanted_lines)
    )
    if first_runs is None:
        return Verified()
    try:
        all_evidence = gather(trees, contract, progress, search, first_runs)
    except NeedsChanged:
        return verify(trees.against(trees.spec), contract, progress, VerifyTask(haste=Haste.NONE))
    proof = None
    if all(_may_be_green(evidence) for evidence in all_evidence):
        proof = prove(trees, to_prove.of_the_product(), all_evidence, progress)
    is_accepted = trees.baseline is not None and not any(one.is_product for one in trees.changes)
    if contract.require_proof and not is_accepted:
        all_evidence = _with_required_proof(all_evidence, proof)
    findings = explain(trees, contract, all_evidence, proof)
    results = tuple(map(decide, all_evidence))
    return Verified(results, tuple(findings), proof, paths_to_accept(trees, all_evidence, findings))


def _ends_among_likely_tests(
    trees: Trees, search: RedSearch, progress: CheckProgress, haste: Haste
) -> bool:
    """Runs the likely failures. Whether they show a red at which the verification may end."""
    for check in _checks_to_hurry(trees, haste):
        red = search.among_likely_tests(check, is_eager=haste == Haste.FAIL_FAST)
        if red:
            progress.red(decide(red))
            return haste != Haste.SHOW_RED
    return False


def _first_runs(
    trees: Trees, search: RedSearch, progress: CheckProgress, haste: Haste, whole: Focus
) -> dict[str, CheckOutcome] | None:
    """Runs each check whole. It gives None if it may end at a red, and finds one."""
    visible = [check for check in trees.checks if not check.hidden]
    hurried = _checks_to_hurry(trees, haste)
    if not hurried or haste == Haste.SHOW_RED:
        return trees.runner.run(trees.tree, visible, focus=whole, progress=progress)
    old_failures = {id for check in visible for id in search.old_failures(check)}
    stopping = replace(whole, old_failures=old_failures)
    runs = trees.runner.run(trees.tree, visible, focus=stopping, progress=progress)
    for check in visible:
        is_worth_confirming = runs[check.name].stopped or check in hurried
        red = search.confirm(check, runs[check.name]) if is_worth_confirming else None
        if red:
            progress.red(decide(red))
            return None
    stopped = [check for check in visible if runs[check.name].stopped]
    return runs | trees.runner.run(trees.tree, stopped, focus=whole, progress=progress)


def _checks_to_hurry(trees: Trees, haste: Haste) -> list[Check]:
    """Gives the checks in which to run some tests first may save time."""
    if haste == Haste.NONE or trees.baseline is None or trees.is_baseline:
        return []
    checks = (check for check in trees.checks if not (check.hidden or is_static(check)))
    return [one for one in checks if haste == Haste.FAIL_FAST or trees.last_runs.of(one).is_slow]


def _may_be_green(evidence: Evidence) -> bool:
    """Whether a check passes as it stands, so that at worst it needs review."""
    has_no_verdict = decide(evidence).verdict in (Verdict.FAIL, Verdict.ERROR)
    return not has_no_verdict and as_it_stands(evidence).verdict.good


def _with_required_proof(all_evidence: list[Evidence], proof: Proof | None) -> list[Evidence]:
    """Lays the requirement on the checks that run code, or else on all."""
    are_all_static = all(is_static(evidence.check) for evidence in all_evidence)
    return [
        replace(evidence, required_proof=proof)
        if not evidence.check.hidden and (are_all_static or not is_static(evidence.check))
        else evidence
        for evidence in all_evidence
    ]
