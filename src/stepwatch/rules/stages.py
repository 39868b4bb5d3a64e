"""How far a task in stages has come, and what the agent is told of it."""

from stepwatch.model.contract import Contract, Origin
from stepwatch.model.policy import Decision
from stepwatch.model.run import Run
from stepwatch.model.states import Mode, StageState
from stepwatch.model.text import clip, listed
from stepwatch.model.verdicts import Verdict
from stepwatch.model.words import stage_name

_TASK_MOST = 3000


def is_unfinished(run: Run) -> bool:
    stages = run.ledger.contract.stages
    return bool(stages) and run.meter.stage(len(stages) - 1).state != StageState.PASSED


def _left(run: Run) -> list[int]:
    """The stages that a run which has ended did not pass."""
    places = range(len(run.ledger.contract.stages) if run.ended else 0)
    left = [place for place in places if run.meter.stage(place).state != StageState.PASSED]
    return [] if run.info.mode == Mode.MANUAL else left


def unsigned(run: Run) -> str | None:
    """No check can make up for a sign-off."""
    contract = run.ledger.contract
    place = next((place for place in _left(run) if contract.stages[place].sign_off), None)
    return None if place is None else f"{stage_name(contract, place)} has not been signed off"


def left_open(run: Run) -> str | None:
    """Why a run that has ended with good checks is not done."""
    if not (run.verdict and run.verdict.good and (left := _left(run))):
        return None
    return unsigned(run) or f"the agent left during {stage_name(run.ledger.contract, left[0])}"


def has_failed_stage(run: Run) -> bool:
    return run.meter.stage(run.ledger.contract.stage).state == StageState.FAILED


def score(run: Run) -> float:
    """The weighted share of all the stages' checks that passed at the last verdict."""
    contract, latest = run.ledger.contract, run.ledger.judged(run.checkpoint) or run.ledger.latest
    total = earned = 0.0
    for place, stage in enumerate(contract.stages):
        has_passed = run.meter.stage(place).state == StageState.PASSED
        for check in stage.checks:
            result = latest.results.get(check.name) if latest else None
            total += check.weight
            earned += check.weight * (result.verdict == Verdict.PASS if result else has_passed)
    return earned / total if total else float(not is_unfinished(run))


def stage_task(contract: Contract) -> str:
    """Gives the prompt for the contract's present stage."""
    stage, count = contract.stages[contract.stage], len(contract.stages)
    lines = [f'Stage {contract.stage + 1} of {count}, "{stage.name}". Do only this, then stop.']
    lines.append(stage.prompt)
    if stage.checks:
        lines.append(f"It is done when these pass: {', '.join(c.run for c in stage.checks)}")
    if contract.stage:
        lines.append("The checks of the earlier stages must keep passing.")
    return "\n".join(lines)


def restatement(run: Run) -> str:
    """For a model whose conversation has been compacted."""
    contract = run.ledger.contract
    prompts = run.asked.standing
    lines = [f"The user's first request: {clip(text, _TASK_MOST)}" for text in prompts[:1]]
    lines += [f"Their latest: {clip(text, _TASK_MOST)}" for text in prompts[1:]]
    lines += [stage_task(contract)] if is_unfinished(run) else []
    checks = [c.run for c in contract.checks if not c.hidden and c.origin != Origin.STAGE]
    if checks and contract.manner.verifies:
        lines.append(f"Your work is checked on a clean copy with: {listed(checks, 8)}")
    if contract.protect:
        lines.append(f"Do not change these paths: {listed(contract.protect, 20)}")
    if contract.manner.is_strict:
        lines.append("Do not change the existing tests or their set-up.")
    for gate in contract.gates:
        what = (
            gate.pattern.command or gate.pattern.path or gate.pattern.matches or gate.pattern.tool
        )
        if gate.then == Decision.DENY and not gate.script:
            lines.append(f"Not allowed: {what}. {gate.reason}".strip())
    opening = "Your conversation was compacted, so here are the task and its rules again."
    return "\n".join([opening, *lines]) if lines else ""
