"""Leads the agent through a task's stages: it gets the next only when the last is verified."""

from stepwatch.model import events as ev
from stepwatch.model.checkpoints import Checkpoint
from stepwatch.model.findings import SIGN_OFF, Finding, Level
from stepwatch.model.states import StageState
from stepwatch.model.verdicts import Verdict
from stepwatch.model.words import PAUSED_FOR_ROLLBACK, stage_name
from stepwatch.rules.evidence import evidence
from stepwatch.rules.headline import what_fails
from stepwatch.rules.stages import is_unfinished, stage_task
from stepwatch.supervisor.hold.agent_messages import remind
from stepwatch.supervisor.hold.effects import RollBackStage
from stepwatch.supervisor.hold.limits import hold_for, warn
from stepwatch.supervisor.hold.transition import Transition

WAITS_AT_TURN_END = "its turn ends once the checks have had their say"


def sign_off(change: Transition) -> None:
    """Notes that the user approves of the present stage, with the files as they are."""
    change.update(signed_off=_stage_and_tree(change))


def is_signed_off(change: Transition) -> bool:
    return change.state.signed_off == _stage_and_tree(change) and is_unfinished(change.run)


def reopen_unsigned_stage(change: Transition) -> None:
    """Makes a stage active again if the user has sent the agent back to work with no sign-off."""
    if change.state.rule == SIGN_OFF or change.state.is_ending:
        return
    if _awaits_sign_off(change) and not is_signed_off(change):
        _record(change, change.contract.stage, StageState.ACTIVE, again=True)


def find_stage(change: Transition, *, is_task_forgotten: bool) -> None:
    """Enters the stage that the files belong to, at the start or after a rollback."""
    run = change.run
    records = [run.stage(place) for place in range(len(change.contract.stages))]
    if not records:
        return
    standing = {0, *(step.n for step in run.lineage(run.tip))}
    place = 0
    for candidate, record in enumerate(records):
        if record.start and record.start.step in standing:
            place = candidate
    has_begun = records[place].start is not None
    is_undone = records[place].state == StageState.PASSED and records[place].step not in standing
    if place == change.contract.stage and has_begun and not (is_task_forgotten or is_undone):
        return
    for other, record in enumerate(records):
        wanted = StageState.PASSED if other < place else StageState.WAITING
        if other != place and record.state != wanted:
            _record(change, other, wanted)
    remind(change, _enter(change, place, again=has_begun))


def take_up_stage(change: Transition, *, has_note: bool) -> None:
    """Goes on with an ended run's stage. To take it up at a sign-off with no note is to sign."""
    verdict = change.run.verdict
    if not has_note and verdict and verdict.good and _awaits_sign_off(change):
        remind(change, _pass_stage(change))
    else:
        find_stage(change, is_task_forgotten=True)


def judge_stage(change: Transition) -> str | None:
    """Gives what a turn goes on with, "" if it may end, or None if it has to wait."""
    run = change.run
    checks = change.contract.checks
    if run.checkpoint is None or (checks and change.contract.when is None):
        return ""
    if not change.has_verdict(WAITS_AT_TURN_END):
        return None
    if checks and run.verdict is None:  # The user has stopped the checks.
        return ""
    if run.verdict and not run.verdict.good:
        return _retry_stage(change, run.checkpoint)
    if _hold_for_sign_off(change):
        return None
    return _pass_stage(change)


def _stage_and_tree(change: Transition) -> tuple[int, str]:
    checkpoint = change.run.checkpoint
    return change.contract.stage, checkpoint.tree if checkpoint else ""


def _awaits_sign_off(change: Transition) -> bool:
    return change.run.stage(change.contract.stage).state == StageState.AWAITS_SIGN_OFF


def _record(change: Transition, place: int, state: StageState, *, again: bool = False) -> None:
    change.record(ev.StageChanged(change.now, place, state, again))


def _enter(change: Transition, place: int, *, again: bool = False) -> str:
    """Makes a stage the active one, and gives its task."""
    contract = change.contract
    if contract.stage != place:
        contract = contract.at_stage(place)
        change.record(ev.ContractSet(change.now, contract))
    _record(change, place, StageState.ACTIVE, again=again)
    change.update(signed_off=None)
    return stage_task(contract)


def _hold_for_sign_off(change: Transition) -> bool:
    contract = change.contract
    stage = contract.stages[contract.stage]
    if not stage.sign_off or is_signed_off(change) or not contract.profile.holds:
        return False
    _record(change, contract.stage, StageState.AWAITS_SIGN_OFF)
    message = f"{stage_name(contract, contract.stage)} awaits your sign-off"
    return hold_for(change, Finding(SIGN_OFF, Level.HOLD, len(change.run.steps), message))


def _pass_stage(change: Transition) -> str:
    """Records the present stage as passed. Gives the next one's task, or "" after the last."""
    place = change.contract.stage
    _record(change, place, StageState.PASSED)
    if place + 1 == len(change.contract.stages):
        return ""
    return f"Stage {place + 1} is verified.\n{_enter(change, place + 1)}"


def _retry_stage(change: Transition, checkpoint: Checkpoint) -> str | None:
    """Gives the evidence against a stage that has failed, if it has a retry left."""
    run = change.run
    place = change.contract.stage
    stage = change.contract.stages[place]
    record = run.stage(place)
    change.update(signed_off=None)
    if record.state == StageState.FAILED or _is_talking_with_user(change):
        return ""
    if record.attempts > stage.retries:
        _fail_stage(change)
        return ""
    found = evidence(run, checkpoint)
    change.record(ev.SentBack(change.now, found, record.attempts))
    _record(change, place, StageState.RETRYING)
    text = f"The stage is not done.\n{found}\n\n{stage_task(change.contract)}"
    if not (stage.roll_back and record.start and record.start.checkpoint != checkpoint):
        return text
    if change.state.pause:  # The user is stepping, so their pause has to outlast the rollback.
        change.update_pause(permits=0)
    else:
        change.pause(PAUSED_FOR_ROLLBACK)
    change.effects.append(RollBackStage(record.start, text))
    return None


def _is_talking_with_user(change: Transition) -> bool:
    """Whether the turn only answered a prompt of theirs, or ends with a question to them."""
    turns = change.run.turns
    if len(turns) > 1 and change.run.prompted_at > turns[-2].at and not turns[-1].changed:
        return True
    ends_with_question = turns[-1].message.rstrip(" \n*_").endswith("?")
    return ends_with_question and not change.state.traits.is_headless


def _fail_stage(change: Transition) -> None:
    run = change.run
    place = change.contract.stage
    _record(change, place, StageState.FAILED)
    message = f"{stage_name(change.contract, place)} has failed, with no retry left"
    verification = run.verdicts.judged(run.checkpoint)
    if verification and run.verdict == Verdict.FAIL:
        message += f": {what_fails(verification)}"
    warn(change, Finding("stage_failed", Level.HOLD, len(run.steps), message))
