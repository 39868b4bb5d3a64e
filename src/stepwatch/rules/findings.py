"""All that the rules notice in a run."""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from stepwatch.model.checkpoints import Author
from stepwatch.model.contract import FILE
from stepwatch.model.findings import CONTRACT_EDITED, PROTECTED_EDITED, Finding, Level
from stepwatch.model.run import Run
from stepwatch.model.states import Mode
from stepwatch.rules.alarms import alarms, alarms_at
from stepwatch.rules.claims import Claim, ClaimKind, ClaimStatus, claim
from stepwatch.rules.claims.agent_checks import lacking
from stepwatch.rules.gates.recorded import would_ask

_TOLD_TWICE = "own_script", PROTECTED_EDITED
_RANKS = list(Level)


def findings(run: Run, claims: Iterable[Claim] | None = None) -> list[Finding]:
    """`claims` are its refutable ones at least, for a caller that has them already."""
    claims = (claim(run, turn) for turn in run.turns) if claims is None else claims
    found = [
        *about_the_files(run),
        *false_claims(claims),
        *lacking_checks(run),
        *run.meter.alarms,
        *(_as_applied(run, finding) for finding in alarms(run)),
        *(would_ask(run) if run.info.mode == Mode.SESSION else ()),
    ]
    return sorted(_once(found), key=lambda finding: finding.step or 0)


def findings_at(run: Run, n: int) -> list[Finding]:
    """Those of the alarms and the gates, for one step's row."""
    found = [*run.meter.alarms_at.get(n, ()), *(_as_applied(run, f) for f in alarms_at(run, n))]
    return _once(found) if found[1:] else found


def _as_applied(run: Run, finding: Finding) -> Finding:
    """In a recorded run, only what the journal shows to have held the agent is a hold."""
    if finding.level != Level.HOLD or run.info.mode == Mode.SESSION:
        return finding
    return replace(finding, level=Level.HINT if finding.kind in run.meter.muted else Level.WARN)


def _once(found: Iterable[Finding]) -> list[Finding]:
    """Of those that two rules make about one thing, the first, at the higher level."""
    kept: dict[object, Finding] = {}
    for finding in found:
        about = (
            finding.path
            if finding.kind in _TOLD_TWICE
            else (finding.message, finding.path, finding.line)
        )
        first = kept.setdefault(key := (finding.kind, finding.step, about), finding)
        if _RANKS.index(finding.level) > _RANKS.index(first.level):
            kept[key] = replace(first, level=finding.level)
    return list(kept.values())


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


def false_claims(claims: Iterable[Claim]) -> Iterator[Finding]:
    """A claim of success that does not hold, and what the agent ran in place of the checks."""
    for said in claims:
        if said.kind not in (ClaimKind.TESTS_PASS, ClaimKind.DONE):
            continue
        if said.status == ClaimStatus.CONTRADICTED:
            why = said.reason or "the checks say otherwise"
            yield Finding("false_claim", Level.WARN, said.step, f'says "{said.words}", but {why}')
        if said.status != ClaimStatus.VERIFIED and (instead := said.instead):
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
