"""What a run needs from its user, ranked. The screen's banner shows the first."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto

from stepwatch.model.calls import Call
from stepwatch.model.checkpoints import Point
from stepwatch.model.findings import CONTRACT_EDITED, SIGN_OFF, Finding, Level
from stepwatch.model.rows import Remark, RemarkKind
from stepwatch.model.run import Run
from stepwatch.model.states import Mode, State
from stepwatch.model.verdicts import Verdict, Verification
from stepwatch.model.words import NEEDS_REVIEW
from stepwatch.rules.alarms import stall
from stepwatch.rules.claims import ClaimStatus
from stepwatch.rules.claims.agent_checks import lacking
from stepwatch.rules.culprit import culprit, point_before
from stepwatch.rules.findings import about_the_files, findings_at
from stepwatch.rules.headline import is_untested, standing_claim, verdict_line
from stepwatch.rules.stages import has_failed_stage, is_unfinished, left_open

_MAX_WARNING_AGE = 10
"""Steps after which a warning no longer counts."""


class Urgency(Enum):
    URGENT = auto()
    """Something has failed, or the agent waits for an answer."""
    ATTENTION = auto()
    GOOD_NEWS = auto()
    NEWS = auto()


class NeedKind(Enum):
    RUN_FAILED = auto()
    TASK_NOT_DONE = auto()

    AGENT_ASKS = auto()
    GATE_ASKS = auto()
    AWAITS_SIGN_OFF = auto()
    HELD_BY_RULE = auto()
    PAUSING = auto()
    HELD_AFTER_ROLLBACK = auto()
    HELD_ON_FAILURE = auto()
    """The user holds the agent, no call waits, and the checks fail."""
    HELD_BY_USER = auto()

    CONTROL_LOST = auto()
    AWAITS_RESTART = auto()
    STEPS_APPROXIMATE = auto()

    STAGE_FAILED = auto()
    WARNING = auto()
    STALLED = auto()

    CLAIM_BEING_CHECKED = auto()
    CLAIM_UNVERIFIED = auto()
    AGENTS_CHECK_FAILED = auto()
    """The contract's checks pass, but one that only the agent ran has failed."""
    CLAIM_OVERSTATED = auto()
    WORK_UNTESTED = auto()
    """The checks pass, but they run none of the changed code, or that is only a stub."""
    CLAIM_CONFIRMED = auto()
    CHECK_ERROR = auto()
    TESTS_CHANGED = auto()
    SEEKING_CULPRIT = auto()
    CULPRIT_UNSOUGHT = auto()
    CHECKS_FAIL = auto()
    CHECKS_FAIL_UNCLAIMED = auto()
    """Nothing is known to be newly broken, and the agent claims no success."""

    CONTRACT_EDITED = auto()
    RUN_IN_DOUBT = auto()

    ENDED_UNCHECKED = auto()
    HOOKS_MISSING = auto()
    FIRST_STAGE_WAITS = auto()
    WORK_UNCHECKED = auto()
    AWAITS_PROMPT = auto()


_URGENCIES = {
    NeedKind.AGENT_ASKS: Urgency.URGENT,
    NeedKind.GATE_ASKS: Urgency.URGENT,
    NeedKind.HELD_ON_FAILURE: Urgency.URGENT,
    NeedKind.CONTROL_LOST: Urgency.URGENT,
    NeedKind.STAGE_FAILED: Urgency.URGENT,
    NeedKind.SEEKING_CULPRIT: Urgency.URGENT,
    NeedKind.CULPRIT_UNSOUGHT: Urgency.URGENT,
    NeedKind.CHECKS_FAIL: Urgency.URGENT,
    NeedKind.CLAIM_CONFIRMED: Urgency.GOOD_NEWS,
    NeedKind.STEPS_APPROXIMATE: Urgency.NEWS,
    NeedKind.STALLED: Urgency.NEWS,
    NeedKind.CHECKS_FAIL_UNCLAIMED: Urgency.NEWS,
    NeedKind.FIRST_STAGE_WAITS: Urgency.NEWS,
    NeedKind.AWAITS_PROMPT: Urgency.NEWS,
}
"""Every other kind asks for attention."""


@dataclass(frozen=True)
class UserNeed:
    kind: NeedKind
    detail: str = ""
    """The reason that the run gives, or the line that sets the claim against the verdict."""
    step: int | None = None
    call: Call | None = None
    """The call that waits."""
    finding: Finding | None = None
    command: str = ""
    """Of the agent's own check that failed."""
    last_good: Point | None = None
    """The point before the culprit, once that is known."""

    @property
    def urgency(self) -> Urgency:
        return _URGENCIES.get(self.kind, Urgency.ATTENTION)

    @property
    def is_only_news(self) -> bool:
        """Whether it is worth telling, but asks nothing of the user."""
        return self.urgency in (Urgency.NEWS, Urgency.GOOD_NEWS)


def needs(run: Run, now: float) -> Iterator[UserNeed]:
    """Yields what needs the user, the most urgent first. `now` tells whether the agent stalls.

    It is lazy, so that whoever wants only the first pays only for that.
    """
    yield from _of_the_ending(run)
    if run.has_agent:
        yield from _of_the_hold(run)
        yield from _of_control(run)
        yield from _of_the_stage(run)
        yield from _of_the_rules(run, now)
    yield from _of_the_work(run)
    yield from _of_the_state(run)


def needs_of_a_recording(run: Run) -> Iterator[UserNeed]:
    """Yields what the end of a recording leaves for its user, the most urgent first."""
    need = verdict_need(run)
    if need is None and run.steps and run.rows[-1] is run.steps[-1]:
        need = warning_at(run, len(run.steps))
    if need and not need.is_only_news:
        yield need
    yield from _doubts(run)
    if need and need.is_only_news:
        yield need


def _of_the_ending(run: Run) -> Iterator[UserNeed]:
    if run.ended and run.ended.failed:
        yield UserNeed(NeedKind.RUN_FAILED, run.ended.reason)
    reason = left_open(run)
    if reason:
        yield UserNeed(NeedKind.TASK_NOT_DONE, reason)


def _of_the_hold(run: Run) -> Iterator[UserNeed]:
    status = run.status
    rollback = _fresh_rollback(run)
    if status.state == State.WAITING:
        yield UserNeed(NeedKind.AGENT_ASKS, status.reason)
    elif status.rule and not rollback:
        yield _held_by_rule(run)
    elif status.state == State.PAUSING:
        yield UserNeed(NeedKind.PAUSING, status.reason)
    elif status.state == State.HELD and rollback:
        yield UserNeed(NeedKind.HELD_AFTER_ROLLBACK, rollback.text)
    elif status.state == State.HELD:
        yield _held_by_user(run)


def _held_by_user(run: Run) -> UserNeed:
    status = run.status
    if status.pending:
        return UserNeed(NeedKind.HELD_BY_USER, status.reason, call=status.pending[0])
    if not status.approximate and failure_need(run):
        return UserNeed(NeedKind.HELD_ON_FAILURE, status.reason)
    return UserNeed(NeedKind.HELD_BY_USER, status.reason)


def _held_by_rule(run: Run) -> UserNeed:
    status = run.status
    reason = run.alarms.hold.message if run.alarms.hold else status.reason
    for call in status.pending:
        if call.id == status.question:
            return UserNeed(NeedKind.GATE_ASKS, reason, call=call)
    if status.rule == SIGN_OFF:
        return UserNeed(NeedKind.AWAITS_SIGN_OFF, reason)
    return UserNeed(NeedKind.HELD_BY_RULE, reason)


def _fresh_rollback(run: Run) -> Remark | None:
    """The row of a rollback, if nothing but changes of stage has happened since."""
    for row in reversed(run.rows):
        if not isinstance(row, Remark):
            return None
        if row.kind == RemarkKind.ROLLBACK:
            return row
        if row.kind != RemarkKind.STAGE:
            return None
    return None


def _is_newly_broken(run: Run) -> bool:
    return run.verdicts.symptom(run.checkpoint) is not None


def _of_control(run: Run) -> Iterator[UserNeed]:
    """Yields what stepwatch cannot do to this agent. A new failure of the checks hides it."""
    status = run.status
    has_bad_verdict = run.verdict is not None and not run.verdict.good
    if has_bad_verdict and _is_newly_broken(run):
        return
    if not status.in_control and run.info.mode == Mode.RUN:
        yield UserNeed(NeedKind.CONTROL_LOST)
    elif status.awaits_restart:
        yield UserNeed(NeedKind.AWAITS_RESTART, status.reason)
    elif _is_approximate_start(run):
        yield UserNeed(NeedKind.STEPS_APPROXIMATE)


def _is_approximate_start(run: Run) -> bool:
    """Whether an agent with no hooks has just begun, so that there is nothing else to tell."""
    return run.status.approximate and not run.turns and not run.alarms.run_warning


def _of_the_stage(run: Run) -> Iterator[UserNeed]:
    if run.status.state != State.IDLE or not has_failed_stage(run):
        return
    if run.verdict is None or not run.verdict.good:
        yield UserNeed(NeedKind.STAGE_FAILED, verdict_line(run) or "")


def _of_the_rules(run: Run, now: float) -> Iterator[UserNeed]:
    """Yields the last warning, and a stall. A new failure of the checks hides both."""
    if _is_newly_broken(run):
        return
    if not _fresh_rollback(run):
        yield from _last_warning(run)
    stalled = stall(run, now)
    if stalled:
        yield UserNeed(NeedKind.STALLED, stalled.message)


def _last_warning(run: Run) -> Iterator[UserNeed]:
    """Yields the last warning, unless the user has spoken since, or it is old or undone."""
    newest = len(run.steps)
    oldest = max(run.usage.last_hand_over.step, newest - _MAX_WARNING_AGE)
    for n in range(newest, oldest, -1):
        if run.steps[n - 1].undone:
            return
        warning = warning_at(run, n)
        if warning:
            yield warning
            return


def warning_at(run: Run, n: int) -> UserNeed | None:
    """The last finding of step `n` that is more than a hint."""
    for finding in reversed(findings_at(run, n)):
        if finding.level != Level.HINT:
            return UserNeed(NeedKind.WARNING, finding.message, step=n, finding=finding)
    return None


def _of_the_work(run: Run) -> Iterator[UserNeed]:
    """Yields the verdict, an edit of the contract, and a doubt about the whole run."""
    verdict = verdict_need(run)
    if verdict and verdict.is_only_news:
        yield from _doubts(run)
        yield verdict
        yield from _of_the_contract(run)
        return
    if verdict:
        yield verdict
    yield from _of_the_contract(run)
    yield from _doubts(run)


def _doubts(run: Run) -> Iterator[UserNeed]:
    """Yields a warning about the whole run. It has no row to mark, so it outranks mere news."""
    if run.alarms.run_warning:
        yield UserNeed(
            NeedKind.RUN_IN_DOUBT,
            run.alarms.run_warning.message_with_step,
            finding=run.alarms.run_warning,
        )


def _of_the_contract(run: Run) -> Iterator[UserNeed]:
    """Yields an edit of the contract's file, until the user has prompted on past it."""
    edit = run.tree_history.contract_edit
    if edit and edit.at < run.prompted_at:
        return
    for finding in about_the_files(run):
        if finding.kind == CONTRACT_EDITED:
            yield UserNeed(NeedKind.CONTRACT_EDITED, finding.message_with_step, finding=finding)
            return


def verdict_need(run: Run) -> UserNeed | None:
    """What the verdict on the present files, or a claim that has none yet, means for the user."""
    line = verdict_line(run)
    if line is None:
        return None
    if run.verdict is None and run.verdicts.running:
        return UserNeed(NeedKind.CLAIM_BEING_CHECKED, line)
    if run.verdict is None:
        return UserNeed(NeedKind.CLAIM_UNVERIFIED, line)
    if run.verdict.good:
        return _of_a_good_verdict(run, line)
    if run.verdict == Verdict.ERROR and not _is_newly_broken(run):
        return UserNeed(NeedKind.CHECK_ERROR, line)
    if run.verdict != Verdict.REVIEW:
        return _of_a_failure(run, line)
    if _was_review_seen(run):
        return None
    return UserNeed(NeedKind.TESTS_CHANGED, line)


def failure_need(run: Run) -> UserNeed | None:
    """The verdict's need, if it is a failure that the user must deal with."""
    need = verdict_need(run)
    if need and need.urgency == Urgency.URGENT:
        return need
    return None


def _of_a_good_verdict(run: Run, line: str) -> UserNeed:
    for own in lacking(run):
        if own.failed:
            return UserNeed(
                NeedKind.AGENTS_CHECK_FAILED, line, step=own.step, command=own.check.run
            )
    claim = standing_claim(run)
    if claim and claim.status == ClaimStatus.CONTRADICTED:
        return UserNeed(NeedKind.CLAIM_OVERSTATED, line)
    is_weaker = claim is not None and claim.status == ClaimStatus.WEAKER
    if is_weaker or is_untested(run.verdicts.judged(run.checkpoint)):
        return UserNeed(NeedKind.WORK_UNTESTED, line)
    return UserNeed(NeedKind.CLAIM_CONFIRMED, line)


def _of_a_failure(run: Run, line: str) -> UserNeed:
    search = run.bisection(run.checkpoint)
    if search and search.running:
        return UserNeed(NeedKind.SEEKING_CULPRIT, line)
    symptom = run.verdicts.symptom(run.checkpoint)
    can_be_sought = symptom is not None and not symptom.unproven
    was_sought_in_vain = search is not None and bool(search.cause)
    found = culprit(run)
    if can_be_sought and not found and not was_sought_in_vain:
        return UserNeed(NeedKind.CULPRIT_UNSOUGHT, line)
    last_good = point_before(run, found) if found else None
    if can_be_sought or standing_claim(run):
        return UserNeed(NeedKind.CHECKS_FAIL, line, last_good=last_good)
    return UserNeed(NeedKind.CHECKS_FAIL_UNCLAIMED, line, last_good=last_good)


def _was_review_seen(run: Run) -> bool:
    """Whether the user has prompted on past a `review` verdict with the same causes."""
    present = run.verdicts.judged(run.checkpoint)
    if present is None:
        return False
    for earlier in reversed(run.verdicts.verifications.values()):
        if earlier.verdict and earlier.ended < run.prompted_at:
            return earlier.verdict == Verdict.REVIEW and _causes(present) <= _causes(earlier)
    return False


def _causes(verification: Verification) -> set[object]:
    if verification.findings:
        return {(finding.kind, finding.path, finding.lines) for finding in verification.findings}
    return {result.cause for result in verification.results.values()}


def _of_the_state(run: Run) -> Iterator[UserNeed]:
    """Yields what is left to say of a run in which nothing has gone wrong."""
    status = run.status
    if run.ended:
        if run.ended.reason == NEEDS_REVIEW:
            yield UserNeed(NeedKind.ENDED_UNCHECKED)
    elif not status.in_control:
        yield UserNeed(NeedKind.HOOKS_MISSING)
    elif status.approximate:
        if not _is_approximate_start(run):
            yield UserNeed(NeedKind.STEPS_APPROXIMATE)
    elif status.state == State.IDLE and not run.info.scripted:
        yield _of_an_idle_agent(run)


def _of_an_idle_agent(run: Run) -> UserNeed:
    if not run.turns and is_unfinished(run):
        return UserNeed(NeedKind.FIRST_STAGE_WAITS)
    if run.turns and not run.contract.profile.verifies:
        return UserNeed(NeedKind.WORK_UNCHECKED)
    return UserNeed(NeedKind.AWAITS_PROMPT)
