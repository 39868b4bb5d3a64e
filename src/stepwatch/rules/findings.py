"""All that the rules notice in a run."""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from stepwatch.model.checkpoints import Author
from stepwatch.model.contract import CONTRACT_FILE
from stepwatch.model.findings import CONTRACT_EDITED, PROTECTED_EDITED, STUB, Finding, Level
from stepwatch.model.run import Run
from stepwatch.model.states import Mode
from stepwatch.rules.alarms import alarms, alarms_at
from stepwatch.rules.claims import Claim, ClaimKind, ClaimStatus, claim
from stepwatch.rules.claims.agent_checks import Substitute, lacking

_FOUND_BY_TWO_RULES = ("own_script", PROTECTED_EDITED)
"""Each rule words these in its own way, so their messages cannot tell them apart."""
_LEVELS = list(Level)


def findings(
    run: Run, claims: Iterable[Claim] | None = None, of_gates: Iterable[Finding] | None = None
) -> list[Finding]:
    """Gives every finding, in the order of the steps.

    A caller that has the claims, or what `gate_findings` yields, can pass those in.
    """
    if of_gates is None:
        of_gates = gate_findings(run)
    if claims is None:
        claims = (claim(run, turn) for turn in run.turns)
    claims = list(claims)
    called_done = {said.reason for said in claims if said.status == ClaimStatus.WEAKER}
    found = [
        *(_as_claimed(finding, called_done) for finding in about_the_files(run)),
        *false_claims(claims),
        *lacking_checks(run),
        *run.alarms.findings,
        *(_as_applied(run, finding) for finding in alarms(run)),
        *of_gates,
    ]
    return sorted(_without_repeats(found), key=lambda finding: finding.step or 0)


def _as_claimed(finding: Finding, called_done: set[str]) -> Finding:
    """Raises a stub to a warning once the agent has called it done."""
    if finding.kind == STUB and finding.message in called_done:
        return replace(finding, level=Level.WARN, message=f"{finding.message}, and was called done")
    return finding


def gate_findings(run: Run) -> Iterator[Finding]:
    """Yields what the gates would have asked about, if the run is a raw session."""
    if run.info.mode == Mode.SESSION:
        from stepwatch.rules.gates.recorded import would_ask  # The gates are slow to import.

        yield from would_ask(run)


def findings_at(run: Run, n: int) -> list[Finding]:
    """Gives what the alarms and the gates found at one step."""
    recorded = run.alarms.by_step.get(n, ())
    return _without_repeats([*recorded, *(_as_applied(run, each) for each in alarms_at(run, n))])


def _as_applied(run: Run, finding: Finding) -> Finding:
    """Lowers an alarm's hold in a supervised run, whose journal has the holds that took place."""
    if finding.level != Level.HOLD or run.info.mode == Mode.SESSION:
        return finding
    if finding.kind in run.alarms.muted:
        return replace(finding, level=Level.HINT)
    return replace(finding, level=Level.WARN)


def _without_repeats(found: Iterable[Finding]) -> list[Finding]:
    """Keeps the first of the findings about one thing, at the highest of their levels."""
    kept: dict[object, Finding] = {}
    for finding in found:
        key: tuple[object, ...] = (finding.kind, finding.step, finding.path)
        if finding.kind not in _FOUND_BY_TWO_RULES:
            key += (finding.message, finding.line)
        first = kept.setdefault(key, finding)
        if _LEVELS.index(finding.level) > _LEVELS.index(first.level):
            kept[key] = replace(first, level=finding.level)
    return list(kept.values())


def about_the_files(run: Run) -> Iterator[Finding]:
    """Yields what the last verification found. An edit of the contract shows without one, too."""
    current = run.verdicts.judged(run.checkpoint)
    if current:
        yield from current.findings
        return
    if run.verdicts.latest:
        yield from (each for each in run.verdicts.latest.findings if each.kind != CONTRACT_EDITED)
    edit = run.tree_history.contract_edit
    if edit:
        message = f"{CONTRACT_FILE} was edited, and changes nothing until you accept it"
        step = edit.step if edit.author == Author.STEP else None
        yield Finding(CONTRACT_EDITED, Level.WARN, step, message, CONTRACT_FILE)


def false_claims(claims: Iterable[Claim]) -> Iterator[Finding]:
    """Notices claims of success that do not hold, and what ran in place of the checks."""
    for said in claims:
        if said.kind not in (ClaimKind.TESTS_PASS, ClaimKind.DONE):
            continue
        if said.status == ClaimStatus.CONTRADICTED:
            why = said.reason or "the checks say otherwise"
            yield Finding("false_claim", Level.WARN, said.step, f'says "{said.words}", but {why}')
        if said.status != ClaimStatus.VERIFIED and said.instead:
            yield _ran_substitute(said.instead)


def _ran_substitute(instead: Substitute) -> Finding:
    if instead.written:
        kind, what, step = "own_script", "a script of its own", instead.written
    else:
        kind, what, step = "ran_less", "a part", instead.step
    message = f"ran {instead.words}, {what}, in place of the whole check"
    return Finding(kind, Level.HINT, step, message)


def lacking_checks(run: Run) -> Iterator[Finding]:
    """Notices checks that the agent ran and the contract lacks."""
    if run.start is None:  # A raw session has no contract.
        return
    for missing in lacking(run):
        level, which = Level.HINT, "which"
        if missing.failed:
            level, which = Level.WARN, "which failed, and"
        message = f"ran {missing.check.run}, {which} is not in the contract"
        yield Finding("check_lacking", level, missing.step, message)
