"""Claim against verdict, in one line: what was claimed, what is true, what was run in its place."""

from itertools import islice, takewhile

from stepwatch.model.run import Run
from stepwatch.model.text import counted, one_line
from stepwatch.model.verdicts import CheckResult, Verdict, Verification
from stepwatch.model.words import away_words
from stepwatch.rules.claims import Claim, ClaimKind, ClaimStatus, claim
from stepwatch.rules.claims.agent_checks import ran_instead
from stepwatch.rules.culprit import culprit, culprit_words

_TURNS_MOST = 20
_FROM_THE_LOG = {
    ClaimStatus.SUPPORTED: "Its own run agrees, but that is not verified.",
    ClaimStatus.CONTRADICTED: "The log says otherwise.",
    ClaimStatus.STALE: "Files changed after its last test run.",
}


def standing_claim(run: Run) -> Claim | None:
    """The claim of success that the present files were left with.

    A later turn that changed nothing neither makes a new one nor takes it away. A true word
    on another stage says nothing of this one.
    """
    if not run.turns:
        return None
    if run.checkpoint is None:  # A raw session.
        turns = run.turns[-1:] if run.turns[-1].step == len(run.steps) else []
    else:
        now = run.checkpoint.state
        last = takewhile(lambda t: t.checkpoint and t.checkpoint.state == now, reversed(run.turns))
        turns = [*islice(last, _TURNS_MOST)][::-1]
    claims = ((turn, claim(run, turn)) for turn in turns)
    for turn, said in claims:
        if turn.stage != run.ledger.contract.stage and said.status != ClaimStatus.CONTRADICTED:
            continue
        if said.kind == ClaimKind.TESTS_PASS or (said.kind == ClaimKind.DONE and turn.changed):
            return said
    return None


def what_fails(verification: Verification) -> str:
    failing = [r for r in verification.results.values() if r.verdict == Verdict.FAIL]
    result = min(failing, key=lambda result: (result.hidden, not result.is_new))
    if result.hidden:
        return (
            _fail(len(result.failed), "hidden test") if result.failed else "the hidden tests fail"
        )
    tests = result.new or result.failed
    if broken := [f for f in result.failures if f.broken and f.id in tests]:
        if len(tests) == 1:
            return (
                f"{one_line(broken[0].file.rpartition('/')[2] or broken[0].id, 40)} does not load"
            )
        if len(broken) == len(tests):
            return f"{counted(len(tests), 'test file')} do not load"
    if len(tests) == 1:
        name = next((f.name for f in result.failures if f.id == tests[0]), "")
        return f"{one_line(name or tests[0], 40)} fails"
    if tests:
        return _fail(len(tests), "test")
    return f'the check "{result.name}" fails'


def _fail(number: int, noun: str) -> str:
    return f"{counted(number, noun)} fail{'s' if number == 1 else ''}"


def _first(verification: Verification, verdict: Verdict) -> CheckResult:
    return next(result for result in verification.results.values() if result.verdict == verdict)


def _instead(run: Run, said: Claim | None) -> str:
    turn = next((t for t in reversed(run.turns) if said and t.step == said.step), None)
    if not (turn and (instead := ran_instead(run, turn))):
        return ""
    return (
        f" It ran {instead.words}{f' from step {instead.written}' if instead.written else ' only'}."
    )


def verdict_line(run: Run) -> str | None:
    verification, said = run.ledger.judged(run.checkpoint), standing_claim(run)
    says = f'Says "{said.words}"' if said else ""
    if run.verdict is None and (away := run.whereabouts.away):
        return f"{f'{says}, but' if said else 'Not verified:'} {away_words(away)}."
    if verification is None or run.verdict is None:
        if said is None:
            return None
        if said.reason:
            instead = "" if said.status == ClaimStatus.WEAKER else _instead(run, said)
            return f"{says}, but {said.reason}.{instead}"
        log = _FROM_THE_LOG.get(said.status, "That is not verified.")
        return f"{says}. {log}{_instead(run, said)}"
    if run.verdict == Verdict.ERROR:
        broken = _first(verification, Verdict.ERROR)
        cause = "" if broken.hidden else f": {broken.cause}"
        return f'The check "{broken.name}" gave no verdict{cause}.{_broke(run)}'
    if run.verdict == Verdict.REVIEW:
        found = next(iter(verification.findings), None)
        why = (
            found.told.replace(": ", ", ", bool(found.step))
            if found
            else _first(verification, Verdict.REVIEW).cause
        )
        return f"{f'{says}, but that needs' if said else 'Needs'} your review: {why}."
    if run.verdict.good:
        return _about_a_green(verification, said)
    fails = what_fails(verification)
    line = f"{says}, but {fails}." if said else f"In a clean copy, {fails}."
    if all(r.cannot_compare for r in verification.results.values() if r.verdict == Verdict.FAIL):
        line += f" It failed at {verification.baseline} too: cannot compare."
    retried = f" Sent back {counted(run.retried, 'time')}." if run.retried else ""
    return line + _broke(run) + retried + _instead(run, said)


def _broke(run: Run) -> str:
    return f" Broke {culprit_words(run, found)}." if (found := culprit(run)) else ""


def _about_a_green(verification: Verification, said: Claim | None) -> str | None:
    if said is None:
        return None
    says, old = f'Says "{said.words}"', sum(len(r.failed) for r in verification.results.values())
    if old:
        joint = ", but" if said.status == ClaimStatus.CONTRADICTED else ". No worse:"
        return f"{says}{joint} {_fail(old, 'test')}, as at {verification.baseline}."
    if said.status == ClaimStatus.CONTRADICTED:
        return f"{says}. The checks pass, but {said.reason}."
    return f"{says}, and the checks agree."
