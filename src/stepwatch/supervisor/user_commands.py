"""Carries out the user's pause, step, deny and hand-back. The caller runs one at a time."""

import time

from stepwatch.errors import StepwatchError
from stepwatch.model import events as ev
from stepwatch.model.calls import MAIN
from stepwatch.model.findings import SIGN_OFF
from stepwatch.model.states import Mode
from stepwatch.model.text import clip, valid_unicode
from stepwatch.model.words import (
    DENIED_BY_USER,
    NOT_APPROVED,
    PAUSED_BY_USER,
    PAUSED_FOR_ROLLBACK,
    PREFIX,
)
from stepwatch.rules.evidence import account, evidence, last_failure
from stepwatch.rules.stages import is_unfinished
from stepwatch.runs.requests import Resume
from stepwatch.runs.workspace import Workspace
from stepwatch.supervisor.briefing import News
from stepwatch.supervisor.checkpointer import Steps
from stepwatch.supervisor.hold.answers import Control
from stepwatch.supervisor.hold.parts import first_part
from stepwatch.supervisor.hold.state import Barrier, Ticket
from stepwatch.supervisor.hold.umpire import Umpire

_PROMPT_MOST = 120_000
"""Bytes. Linux allows 128 KiB for one argument."""
_TYPED_MOST = 10_000


class Helm:
    def __init__(
        self, space: Workspace, barrier: Barrier, steps: Steps, control: Control, umpire: Umpire
    ) -> None:
        self._space, self._barrier, self._steps = space, barrier, steps
        self._control, self._outbox, self._umpire = control, control.outbox, umpire

    def pause(self, reason: str = PAUSED_BY_USER) -> None:
        if not self._barrier.in_control:
            cause = "this agent cannot be held: no hooks reach stepwatch"
            raise StepwatchError(cause, self.way_to_control())
        self._barrier.pause(reason)

    def way_to_control(self) -> str:
        info = self._space.run.info
        if info.mode == Mode.WATCH:
            return f"run `stepwatch hooks install {info.agent}`, or start it with `stepwatch run`"
        return "see whether its settings turn hooks off; `stepwatch stop` still ends it"

    def need_ear(self) -> None:
        """Raises unless a note can reach the agent."""
        if self._barrier.brakes:
            raise StepwatchError(
                "this agent has no hooks, so no note reaches it",
                "hand back with no note, and type to it in its own pane",
            )
        if not self._barrier.hooked:
            self.pause()

    async def step(self, id: str | None) -> None:
        barrier, permits = self._barrier, self._barrier.permits
        asked = barrier.question.hook.call if barrier.question else None
        if barrier.rule and (asked is None or id in (None, asked.id)):
            self._umpire.overrule()
        id = id or (asked.id if asked else None)
        self.pause()
        await self._steps.save()
        await self._outbox.gather()
        barrier.permits = permits + max(len(barrier.pending) * barrier.together, 1)
        self._control.has_asked = False
        await self._restart()
        barrier.parked.sort(key=lambda t: not (t.hook.call and t.hook.call.id == id))
        await self._control.release()

    async def _restart(self) -> bool:
        control = self._control
        if control.restart is None or control.draft.may_exist:
            return False
        if control.type_message and not (self._outbox.has_news or self._outbox.reminder):
            return False  # Its turn had ended, and there is nothing to say.
        restart, control.restart = control.restart, None
        text = self._outbox.take()
        prompt, rest = first_part(text or f"{PREFIX} Go on.", _PROMPT_MOST)
        try:
            await restart(prompt)
        except StepwatchError:
            if text:  # It waits for the next attempt.
                self._outbox.add(News(text))
            raise
        if rest:
            self._outbox.overdue[MAIN] = rest
        return True

    async def send_evidence(self) -> str:
        run = self._space.run
        if (checkpoint := last_failure(run)) is None:
            raise StepwatchError("there is no failure to send", "verify the files first")
        is_past = self._control.restart or self._outbox.briefing.has_rollback
        told = account(run) if is_past else evidence(run, checkpoint)
        return await self._hand_back("", told)

    async def resume(self, request: Resume) -> str:
        """Gives a line for the user."""
        if request.mute and not self._barrier.rule:
            raise StepwatchError(
                "no rule holds the agent, so there is none to mute", "leave out --mute"
            )
        told = account(self._space.run) if request.account else ""
        return await self._hand_back(valid_unicode(request.note.strip()), told, mute=request.mute)

    async def _hand_back(self, note: str, evidence: str, *, mute: bool = False) -> str:
        barrier, outbox, control, run = self._barrier, self._outbox, self._control, self._space.run
        has_words = bool(note or evidence)
        if has_words:
            self.need_ear()
        await self._steps.save()
        idle = not barrier.in_turn and not any(t.hook.agent == MAIN for t in barrier.parked)
        has_stage = bool(outbox.reminder) and is_unfinished(run)
        wake = idle and (has_words or has_stage or outbox.briefing.has_rollback)
        # A note may well say no, so it approves nothing.
        withholds = (
            has_words and not mute and (barrier.question is not None or barrier.rule == SIGN_OFF)
        )
        if not withholds and not outbox.briefing.has_rollback:
            self._umpire.overrule(mute=mute)
        await outbox.gather(note)
        if note or (
            not evidence and (outbox.news or barrier.paused not in (None, PAUSED_FOR_ROLLBACK))
        ):
            self._space.record(ev.HandedBack(time.time(), clip(note)))
        if evidence:
            outbox.add(News(f"{PREFIX} {evidence}"))
            self._space.record(ev.SentBack(time.time(), clip(evidence)))
            note = note or "What the checks found comes with this message."
        if refused := withholds and barrier.question in barrier.parked and barrier.question:
            self._refuse(refused, "The user did not approve this call.", f"{NOT_APPROVED}.")
        barrier.open()
        await control.release()
        if barrier.brakes:
            outbox.clear()
        if refused:
            return "handed back, and the call was not run: only a plain `resume` approves it"
        if await self._restart() or not (idle and (outbox.has_news or has_stage)):
            return "handed back"
        if wake and control.draft.may_exist:
            return "there may be text in the agent's prompt: it will be told when you send that"
        if len(note) > _TYPED_MOST:  # The hook of this prompt brings it in any case.
            note = "A long note from the user follows."
        if wake and control.type_message and control.type_message(f"{PREFIX} {note or 'Go on.'}"):
            return "handed back"
        return "the agent is idle: it will be told with your next prompt"

    async def deny(self, id: str | None, reason: str) -> None:
        """By default the call that a gate asks about, else the oldest."""
        barrier, reason = self._barrier, valid_unicode(reason.strip())
        waiting = (t for t in (barrier.question, *barrier.parked) if t in barrier.parked and t)
        ticket = next((t for t in waiting if t.hook.call and id in (None, t.hook.call.id)), None)
        if ticket is None or ticket.answer.done():
            cause = "that call is no longer pending" if id else "no call is pending"
            raise StepwatchError(cause, "`stepwatch pause` holds the agent at its next one")
        await self._steps.try_save()
        await self._outbox.gather()
        why = f": {reason}" if reason else "."
        self._refuse(ticket, f"The user denied this call{why}", DENIED_BY_USER + why)
        if ticket is barrier.question:  # It was held only to ask that.
            barrier.question, barrier.rule = None, ""
            if ticket.was_stepped:
                barrier.pause(PAUSED_BY_USER)
            else:
                self._space.record(ev.HandedBack(time.time(), ""))
                barrier.open()
            await self._control.release()

    def _refuse(self, ticket: Ticket, told: str, recorded: str) -> None:
        assert ticket.hook.call
        if ticket in self._barrier.parked:
            self._barrier.parked.remove(ticket)
        self._steps.refuse(ticket.hook.call, recorded)
        if not ticket.answer.done():
            ticket.answer.set_result(self._outbox.refuse(ticket.hook.agent, f"{PREFIX} {told}"))
