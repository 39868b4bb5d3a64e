"""How far a task in stages has come, and what the agent is told of it."""

from collections.abc import Iterator

from stepwatch.model.contract import CheckOrigin, Contract
from stepwatch.model.policy import Decision
from stepwatch.model.run import Run
from stepwatch.model.states import Mode, StageState
from stepwatch.model.text import clip, listed
from stepwatch.model.verdicts import Verdict
from stepwatch.model.words import stage_name

_MAX_TASK = 3000
"""Characters of the user's prompt in a restatement."""


def is_unfinished(run: Run) -> bool:
    """Whether the task has stages, and its last one has not passed."""
    stages = run.contract.stages
    return bool(stages) and run.stage(len(stages) - 1).state != StageState.PASSED


def unsigned(run: Run) -> str | None:
    """Names the first stage whose sign-off an ended run lacks. No check can make up for that."""
    contract = run.contract
    for place in _stages_not_passed(run):
        if contract.stages[place].sign_off:
            return f"{stage_name(contract, place)} has not been signed off"
    return None


def left_open(run: Run) -> str | None:
    """Says why a run that has ended with good checks is not done, if it is not."""
    not_passed = _stages_not_passed(run)
    if not not_passed or run.verdict is None or not run.verdict.good:
        return None
    name = stage_name(run.contract, not_passed[0])
    return unsigned(run) or f"the agent left during {name}"


def has_failed_stage(run: Run) -> bool:
    return run.stage(run.contract.stage).state == StageState.FAILED


def score(run: Run) -> float:
    """Gives the weighted share of all the stages' checks that passed at the last verdict."""
    latest = run.verdicts.judged(run.checkpoint) or run.verdicts.latest
    results = latest.results if latest else {}
    total = 0.0
    earned = 0.0
    for place, stage in enumerate(run.contract.stages):
        for check in stage.checks:
            total += check.weight
            has_passed = run.stage(place).state == StageState.PASSED
            if check.name in results:
                has_passed = results[check.name].verdict == Verdict.PASS
            if has_passed:
                earned += check.weight
    if total:
        return earned / total
    return 0.0 if is_unfinished(run) else 1.0


def _stages_not_passed(run: Run) -> list[int]:
    """Gives the places of the stages that an agent's run did not pass, once it has ended."""
    if not run.ended or run.info.mode == Mode.MANUAL:
        return []
    places = range(len(run.contract.stages))
    return [place for place in places if run.stage(place).state != StageState.PASSED]


def stage_task(contract: Contract) -> str:
    """Gives the prompt for the contract's present stage."""
    stage = contract.stages[contract.stage]
    title = f'Stage {contract.stage + 1} of {len(contract.stages)}, "{stage.name}".'
    lines = [f"{title} Do only this, then stop.", stage.prompt]
    if stage.checks:
        lines.append(f"It is done when these pass: {', '.join(one.run for one in stage.checks)}")
    if contract.stage:
        lines.append("The checks of the earlier stages must keep passing.")
    return "\n".join(lines)


def restatement(run: Run) -> str:
    """Gives the task and its rules again, for a model whose conversation has been compacted."""
    prompts = run.prompts.standing
    lines = [f"The user's first request: {clip(text, _MAX_TASK)}" for text in prompts[:1]]
    lines += [f"Their latest: {clip(text, _MAX_TASK)}" for text in prompts[1:]]
    if is_unfinished(run):
        lines.append(stage_task(run.contract))
    lines += _rules_in_words(run.contract)
    if not lines:
        return ""
    opening = "Your conversation was compacted, so here are the task and its rules again."
    return "\n".join([opening, *lines])


def _rules_in_words(contract: Contract) -> Iterator[str]:
    checks = [
        one.run for one in contract.checks if not one.hidden and one.origin != CheckOrigin.STAGE
    ]
    if checks and contract.profile.verifies:
        yield f"Your work is checked on a clean copy with: {listed(checks, 8)}"
    if contract.protect:
        yield f"Do not change these paths: {listed(contract.protect, 20)}"
    if contract.profile.is_strict:
        yield "Do not change the existing tests or their set-up."
    for gate in contract.gates:
        if gate.then == Decision.DENY and not gate.script:
            pattern = gate.pattern
            what = pattern.command or pattern.path or pattern.matches or pattern.tool
            yield f"Not allowed: {what}. {gate.reason}".strip()
