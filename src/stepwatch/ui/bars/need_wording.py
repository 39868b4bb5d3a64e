"""The words and the keys for each need that rules/needs_user.py ranks."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

from stepwatch.model.checkpoints import Point
from stepwatch.model.findings import BUDGET, PROTECTED_EDITED
from stepwatch.model.points import verified_point
from stepwatch.model.run import Run
from stepwatch.model.states import Mode, State
from stepwatch.model.text import counted, listed, one_line
from stepwatch.model.words import NO_HOOKS, VERDICT_SIGNS
from stepwatch.rules.evidence import last_failure
from stepwatch.rules.needs_user import NeedKind, Urgency, UserNeed, failure_need, needs
from stepwatch.ui.bars.bar import KeyOffer
from stepwatch.ui.connection import RunConnection
from stepwatch.ui.sentences import capitalised

_RULES_ABOUT_RED_CHECKS = BUDGET, "new_failure"
_QUIT = "quit", "quit"
_GO_ON = "pause", "go on"
_HAND_BACK = "hand_back", "hand back"
_ROLL_BACK = "roll_back", "roll back"
_SEND_EVIDENCE = "send_evidence", "send evidence"
_RESTORE = "restore", "restore"
_REVIEW = "accept", "review"
_VERIFY = "verify", "verify"
_DENY = "deny", "deny"
_MUTE = "mute", "mute"


@dataclass(frozen=True)
class BannerText:
    text: str
    offers: Sequence[KeyOffer] = ()
    urgency: Urgency = Urgency.NEWS


_FIXED = {
    NeedKind.RUN_FAILED: BannerText("The run has ended: {}.", [_QUIT]),
    NeedKind.TASK_NOT_DONE: BannerText("! The task is not done: {}.", [_QUIT]),
    NeedKind.PAUSING: BannerText("Pausing: {}", [_GO_ON]),
    NeedKind.CONTROL_LOST: BannerText(
        "Not in control: the agent is at work and its hooks are silent. It cannot be paused.",
        [("quit", "stop it")],
    ),
    NeedKind.AWAITS_RESTART: BannerText("Not in control yet: {}."),
    NeedKind.STEPS_APPROXIMATE: BannerText(NO_HOOKS),
    NeedKind.CLAIM_BEING_CHECKED: BannerText("{} Checking…"),
    NeedKind.CHECK_ERROR: BannerText("! {}", [("edit_checks", "edit checks")]),
    NeedKind.CONTRACT_EDITED: BannerText("! {}.", [_REVIEW]),
    NeedKind.RUN_IN_DOUBT: BannerText("! {}.", [("verify_pane", "see all")]),
    NeedKind.ENDED_UNCHECKED: BannerText(
        "The run has ended with no checks, and needs your review.",
        [("widen", "widen the diff"), _QUIT],
    ),
    NeedKind.WORK_UNCHECKED: BannerText(
        "No checks run in this profile: its work needs your review."
    ),
}
"""The needs whose wording rests on nothing but their detail, which takes the place of `{}`."""


def damage_note(run: Run) -> str:
    """A sentence to append, if records of the run had to be skipped."""
    if run.skipped:
        return f" {counted(run.skipped, 'damaged record')} skipped."
    return ""


class NeedWording:
    def __init__(self, connection: RunConnection) -> None:
        self._connection = connection
        self._run = connection.run
        self._verified: Point | None = None
        self._verified_for: object = None
        self._writers = {
            NeedKind.AGENT_ASKS: self._agent_asks,
            NeedKind.GATE_ASKS: self._gate_asks,
            NeedKind.AWAITS_SIGN_OFF: self._awaits_sign_off,
            NeedKind.HELD_BY_RULE: self._held_by_rule,
            NeedKind.HELD_AFTER_ROLLBACK: self._held_by_user,
            NeedKind.HELD_ON_FAILURE: self._held_by_user,
            NeedKind.HELD_BY_USER: self._held_by_user,
            NeedKind.STAGE_FAILED: self._stage_failed,
            NeedKind.WARNING: self._warning,
            NeedKind.STALLED: self._stalled,
            NeedKind.CLAIM_UNVERIFIED: self._claim_unverified,
            NeedKind.AGENTS_CHECK_FAILED: self._agents_check_failed,
            NeedKind.CLAIM_OVERSTATED: self._checks_pass,
            NeedKind.WORK_UNTESTED: self._work_untested,
            NeedKind.CLAIM_CONFIRMED: self._checks_pass,
            NeedKind.TESTS_CHANGED: self._tests_changed,
            NeedKind.SEEKING_CULPRIT: self._checks_fail,
            NeedKind.CULPRIT_UNSOUGHT: self._checks_fail,
            NeedKind.CHECKS_FAIL: self._checks_fail,
            NeedKind.CHECKS_FAIL_UNCLAIMED: self._checks_fail,
            NeedKind.HOOKS_MISSING: self._hooks_missing,
            NeedKind.FIRST_STAGE_WAITS: self._first_stage_waits,
            NeedKind.AWAITS_PROMPT: self._awaits_prompt,
        }

    def of_first_need(self) -> BannerText:
        for need in needs(self._run, time.time()):
            return self.of(need)
        return self._no_need()

    def of(self, need: UserNeed) -> BannerText:
        fixed = _FIXED.get(need.kind)
        if fixed:
            return BannerText(fixed.text.format(need.detail), fixed.offers, need.urgency)
        return replace(self._writers[need.kind](need), urgency=need.urgency)

    def _no_need(self) -> BannerText:
        run = self._run
        if run.ended:
            words = f"The run has ended: {run.ended.reason}.{damage_note(run)}"
            return BannerText(words, [_QUIT])
        if run.info.scripted:
            return BannerText("Demo: this agent is scripted. Its edits and the checks are real.")
        if run.status.state == State.RUNNING and run.status.reason:
            return BannerText(f"{capitalised(run.status.reason)}…")
        return BannerText(damage_note(run).strip() or "Nothing needs you now.")

    def _agent_asks(self, need: UserNeed) -> BannerText:
        if self._connection.has_terminal:
            return BannerText(f"The agent {need.detail}", [("agent", "answer")])
        return BannerText(f"In its own terminal, the agent {need.detail}")

    def _gate_asks(self, need: UserNeed) -> BannerText:
        assert need.call
        offers = [("pause", "allow once"), _DENY, ("hand_back", "note"), _MUTE]
        return BannerText(f"{capitalised(need.detail)}. Next: {need.call.summary}", offers)

    def _rules_hold_words(self, need: UserNeed) -> str:
        verb = "Held" if self._run.status.state == State.HELD else "Holding"
        return f"{verb}: {need.detail}."

    def _awaits_sign_off(self, need: UserNeed) -> BannerText:
        offers = [("pause", "sign off"), ("hand_back", "ask for changes"), _ROLL_BACK]
        return BannerText(self._rules_hold_words(need), offers)

    def _held_by_rule(self, need: UserNeed) -> BannerText:
        status = self._run.status
        offers = [_GO_ON]
        if not status.approximate:
            offers.append(("hand_back", "with a note"))
        if status.rule == PROTECTED_EDITED:
            offers.append(_RESTORE)
        elif status.rule in _RULES_ABOUT_RED_CHECKS and self._verified_point():
            offers.append(("roll_back_to_green", "roll back"))
        else:
            offers.append(_ROLL_BACK)
        return BannerText(self._rules_hold_words(need), [*offers, _MUTE])

    def _held_by_user(self, need: UserNeed) -> BannerText:
        """Words the hold, together with a failure that the user may want to deal with in it."""
        status = self._run.status
        words = f"Held: {need.detail}."
        if status.background:
            words += f" Still running: {listed(status.background, 2)}."
        if status.approximate:
            words += " A long stop can lose a model reply."
            return BannerText(words, [_GO_ON, ("step", "one step"), _ROLL_BACK])
        if need.kind == NeedKind.HELD_AFTER_ROLLBACK:
            evidence = "send_evidence", "with what went wrong"
            second = evidence if last_failure(self._run) else _VERIFY
            return BannerText(words, [_HAND_BACK, second, ("undo", "undo")])
        failure = self._failure()
        if need.call:
            offers = [("step", "run it"), _DENY, _HAND_BACK]
            if failure:
                offers += [offer for offer in failure.offers if offer != _SEND_EVIDENCE]
            return BannerText(f"{words} Next: {need.call.tool} {need.call.summary}", offers)
        if failure:
            return BannerText(f"{words} {failure.text}", [*failure.offers, _HAND_BACK])
        return BannerText(words, [_HAND_BACK, _ROLL_BACK])

    def _failure(self) -> BannerText | None:
        need = failure_need(self._run)
        return self._checks_fail(need) if need else None

    def _stage_failed(self, need: UserNeed) -> BannerText:
        number = self._run.contract.stage + 1
        words = f"✗ Stage {number} has failed, with no retry left. {need.detail}"
        offers = [_SEND_EVIDENCE, ("hand_back", "note"), ("roll_back_to_green", "roll back")]
        return BannerText(words, offers)

    def _warning(self, need: UserNeed) -> BannerText:
        assert need.finding
        offers = [_RESTORE] if need.finding.kind == PROTECTED_EDITED else []
        return BannerText(f"! Step {need.step}: {need.detail}.", offers)

    def _stalled(self, need: UserNeed) -> BannerText:
        return BannerText(f"{capitalised(need.detail)}.")

    def _claim_unverified(self, need: UserNeed) -> BannerText:
        run = self._run
        if self._connection.project and run.contract.checks and not run.other_worktree.path:
            return BannerText(need.detail, [_VERIFY])
        return BannerText(need.detail)

    def _agents_check_failed(self, need: UserNeed) -> BannerText:
        words = f"{need.detail} But {one_line(need.command, 40)} failed at step {need.step}."
        return BannerText(words, [("add_check", "add that check")])

    def _checks_pass(self, need: UserNeed) -> BannerText:
        assert self._run.verdict
        return BannerText(f"{VERDICT_SIGNS[self._run.verdict]} {need.detail}")

    def _evidence_offers(self) -> list[KeyOffer]:
        """The offer to send the evidence, if it would reach the agent."""
        status = self._run.status
        if self._connection.is_live and status.in_control and not status.approximate:
            return [_SEND_EVIDENCE]
        return []

    def _work_untested(self, need: UserNeed) -> BannerText:
        return BannerText(f"! {need.detail}", self._evidence_offers())

    def _tests_changed(self, need: UserNeed) -> BannerText:
        return BannerText(f"? {need.detail}", [_REVIEW, *self._evidence_offers()])

    def _checks_fail(self, need: UserNeed) -> BannerText:
        words = f"✗ {need.detail}"
        offers = self._evidence_offers()
        if need.kind == NeedKind.SEEKING_CULPRIT:
            return BannerText(f"{words} Seeking the step…", offers)
        if need.kind == NeedKind.CULPRIT_UNSOUGHT:
            return BannerText(words, [*offers, ("bisect", "find the step")])
        point = need.last_good or self._verified_point()
        if point:
            label = point.label.removeprefix("step ")
            offers.append(("roll_back_to_green", f"roll back to {label}"))
        return BannerText(words, offers)

    def _verified_point(self) -> Point | None:
        """The last point that passed. It may lie far back, so it is sought only after a change."""
        run = self._run
        verdicts = run.verdicts
        counts = len(verdicts.verifications), len(verdicts.running), verdicts.latest is None
        state = len(run.rows), run.checkpoint, verdicts.contract.stage, counts
        if state != self._verified_for:
            self._verified = verified_point(run)
            self._verified_for = state
        return self._verified

    def _hooks_missing(self, need: UserNeed) -> BannerText:
        words = "No hooks: stepwatch cannot pause, deny or send notes, and diffs are approximate."
        if self._run.info.mode == Mode.WATCH:
            return BannerText(words, [("install_hooks", "install hooks")])
        return BannerText(words)

    def _first_stage_waits(self, need: UserNeed) -> BannerText:
        words = "The first stage goes to the agent with your first prompt."
        if self._connection.has_terminal:
            return BannerText(words, [("hand_back", "start it now")])
        return BannerText(words)

    def _awaits_prompt(self, need: UserNeed) -> BannerText:
        if not self._connection.has_terminal:
            return self._no_need()
        words = f"The agent waits for your prompt.{damage_note(self._run)}"
        return BannerText(words, [("agent", "type to it")])
