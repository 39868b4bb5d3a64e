"""All that the rules notice in a run."""

from collections.abc import Iterator

from stepwatch.model.checkpoints import Author
from stepwatch.model.contract import FILE
from stepwatch.model.findings import CONTRACT_EDITED, Finding, Level
from stepwatch.model.run import Run
from stepwatch.rules.agent_checks import lacking, ran_instead
from stepwatch.rules.claims import ClaimKind, ClaimStatus, claim


def findings(run: Run) -> list[Finding]:
    found = [*about_the_files(run), *false_claims(run), *lacking_checks(run)]
    return sorted(dict.fromkeys(found), key=lambda finding: finding.step or 0)


def about_the_files(run: Run) -> Iterator[Finding]:
    """What the last verification found. An edit of the contract shows without one, too."""
    current = run.ledger.judged(run.checkpoint)
    verification = current or run.ledger.latest
    for finding in verification.findings if verification else ():
        if current or finding.kind != CONTRACT_EDITED:
            yield finding
    if not current and (move := run.trail.contract_edit):
        message = f"{FILE} was edited, and changes nothing until you accept it"
        step = move.step if move.author == Author.STEP else None
        yield Finding(CONTRACT_EDITED, Level.WARN, step, message, FILE)


def false_claims(run: Run) -> Iterator[Finding]:
    """A claim of success that does not hold, and what the agent ran in place of the checks."""
    for turn in run.turns:
        said = claim(run, turn)
        if said.kind not in (ClaimKind.TESTS_PASS, ClaimKind.DONE):
            continue
        if said.status == ClaimStatus.CONTRADICTED:
            why = said.reason or "the checks say otherwise"
            yield Finding("false_claim", Level.WARN, turn.step, f'says "{said.words}", but {why}')
        if said.status != ClaimStatus.VERIFIED and (instead := ran_instead(run, turn)):
            kind, what = (
                ("own_script", "a script of its own") if instead.written else ("ran_less", "a part")
            )
            message = f"ran {instead.words}, {what}, in place of the whole check"
            yield Finding(kind, Level.HINT, instead.written or instead.step, message)


def lacking_checks(run: Run) -> Iterator[Finding]:
    """The agent ran a check that the contract lacks. A raw session has no contract."""
    for one in lacking(run) if run.start else ():
        how = "which failed, and" if one.failed else "which"
        message = f"ran {one.check.run}, {how} is not in the contract"
        yield Finding("check_lacking", Level.WARN if one.failed else Level.HINT, one.step, message)
