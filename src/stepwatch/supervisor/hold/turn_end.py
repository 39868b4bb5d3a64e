"""Decides whether a turn may end, or is sent back with news, evidence or the next stage."""

from stepwatch.agents.hooks import Answer, Hook
from stepwatch.model import events as ev
from stepwatch.model.calls import MAIN
from stepwatch.model.verdicts import Verdict, Verification
from stepwatch.model.words import PREFIX
from stepwatch.rules.claims import ClaimKind, classify
from stepwatch.rules.evidence import evidence
from stepwatch.rules.stages import is_unfinished
from stepwatch.supervisor.hold import agent_messages as messages
from stepwatch.supervisor.hold import stages
from stepwatch.supervisor.hold.limits import hold_for_protected_edits
from stepwatch.supervisor.hold.transition import Transition


def answer_turn_end(change: Transition, hook: Hook) -> Answer | None:
    """Gives the answer to the hook at a turn's end, or None if it has to wait."""
    state = change.state
    if state.is_ending:
        return Answer()
    if not state.lets_calls_start:
        # Where stepwatch cannot type, this hook is the last chance to pass on a note.
        if state.traits.can_type and not _may_be_sent_back(change):
            return Answer()
        return None
    texts = []
    if _is_due_for_judging(change, hook):
        further_work = _further_work(change)
        if further_work is None:
            return None
        if further_work:
            texts.append(f"{PREFIX} {further_work}")
    if change.state.has_news:
        texts.insert(0, messages.take_text(change, MAIN))
    if texts:
        change.update(in_turn=True)
        return messages.send_back_answer(change, "\n\n".join(texts).strip())
    change.update_pause(permits=0)
    return Answer()


def _has_retries_left(change: Transition) -> bool:
    return change.run.retries_used < change.contract.overrides.retries


def _may_be_sent_back(change: Transition) -> bool:
    return _has_retries_left(change) or is_unfinished(change.run)


def _is_due_for_judging(change: Transition, hook: Hook) -> bool:
    """Whether the turn's work is over: no subagent is at the stage, and no news has to be read."""
    has_subagent = hook.awaits_subagent or any(c.agent != MAIN for c in change.state.busy_calls)
    if has_subagent and is_unfinished(change.run):
        return False
    return not change.state.has_news or stages.is_signed_off(change)


def _further_work(change: Transition) -> str | None:
    """Gives what the turn goes on with, "" if it may end, or None if that is not known yet."""
    if hold_for_protected_edits(change):
        return None
    if is_unfinished(change.run):
        return stages.judge_stage(change)
    return _retry(change)


def _retry(change: Transition) -> str | None:
    """Gives the evidence against a failing turn, as often as `--retries` allows."""
    run = change.run
    checkpoint = run.turns[-1].checkpoint
    if checkpoint is None or not _has_retries_left(change) or _only_answered(change):
        return ""
    # The cause may have been mended outside the files since the last retry, so checks run anew.
    if not change.has_verdict(stages.WAITS_AT_TURN_END, checkpoint, change.state.sent_back_at):
        return None
    verification = run.verdicts.judged(checkpoint)
    if verification is None or not _is_the_agents_to_mend(change, verification):
        return ""
    text = evidence(run, checkpoint)
    change.update(sent_back_at=change.now)
    change.record(ev.SentBack(change.now, text, run.retries_used + 1))
    return text


def _only_answered(change: Transition) -> bool:
    """Whether the turn only answered a question: it had no goal, no changes and no claim."""
    run = change.run
    turn = run.turns[-1]
    if turn.changed or run.retries_used:
        return False
    if len(run.turns) == 1 and any(check.is_required for check in change.contract.checks):
        return False
    return classify(turn.message)[0] != ClaimKind.TESTS_PASS


def _is_the_agents_to_mend(change: Transition, verification: Verification) -> bool:
    """Whether a verdict is worth a retry. A changed test may be honest, so each gets only one."""
    if verification.verdict == Verdict.FAIL:
        return True
    if any(result.is_new for result in verification.results.values()):
        return True
    lacks_proof = any(result.lacks_proof for result in verification.results.values())
    if lacks_proof and verification.proof and verification.proof.untested:
        return True
    sent_back = change.state.sent_back_findings
    findings = [finding for finding in verification.findings if finding.may_be_accepted]
    change.update(sent_back_findings=sent_back.union(findings))
    is_doubted = verification.verdict in (Verdict.REVIEW, Verdict.ERROR)
    return is_doubted and not lacks_proof and not sent_back.issuperset(findings)
