"""One verification of a tree: gather, decide, explain."""

from collections.abc import Collection

from stepwatch.cleanroom.check_runner import CheckProgress
from stepwatch.model.contract import Contract
from stepwatch.model.findings import Finding
from stepwatch.model.verdicts import CheckResult
from stepwatch.verify.decide import decide
from stepwatch.verify.explain import explain
from stepwatch.verify.gather import gather
from stepwatch.verify.needs import NeedsChanged
from stepwatch.verify.trees import Trees


def verify(
    trees: Trees,
    contract: Contract,
    progress: CheckProgress,
    confirmed: Collection[tuple[str, str]] = (),
) -> tuple[list[CheckResult], list[Finding]]:
    """Gives each check's result, and the findings about them all.

    `confirmed`: the checks and tests that an earlier verification has seen fail twice.
    """
    try:
        all_evidence = gather(trees, contract, progress, confirmed)
    except NeedsChanged:
        return verify(trees.against(trees.spec), contract, progress)
    results = [decide(evidence) for evidence in all_evidence]
    return results, explain(trees, contract, all_evidence)
