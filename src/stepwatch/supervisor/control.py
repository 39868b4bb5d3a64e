"""Answers the agent's hooks, and carries out pause, step, deny and hand-back.

The caller runs one method at a time.
"""

import asyncio
import time
from collections.abc import Callable

from stepwatch.agents.agent import Answer, Hook, Moment
from stepwatch.errors import StepwatchError
from stepwatch.model import events as ev
from stepwatch.model.calls import MAIN, Action, Call
from stepwatch.model.text import clip
from stepwatch.rules.evidence import evidence as evidence_for
from stepwatch.rules.evidence import last_failure
from stepwatch.supervisor.briefing import PREFIX, Briefing, News
from stepwatch.supervisor.draft import Draft
from stepwatch.supervisor.gate import Gate, Ticket
from stepwatch.supervisor.steps import Steps
from stepwatch.supervisor.workspace import Workspace

BY_USER = "paused by you"
BY_ROLLBACK = "paused for a rollback"
_STALE = "This call was not run, since it was planned before those changes."
_STILL_HELD = Answer(f"{PREFIX} Not run: the user has paused you. Make it again.", refuse=True)
_STOPPED = Answer(f"{PREFIX} The user stopped this run.", refuse=True, halt=True)


class Control:
    def __init__(self, space: Workspace, gate: Gate, steps: Steps) -> None:
        self._space, self._gate, self._steps = space, gate, steps
        self.briefing = Briefing(space.run)
        space.recorder.listeners.append(self.briefing.hear)
        self.type_message: Callable[[str], bool] | None = None
        """Sends an idle agent a prompt, where stepwatch owns its terminal. False if it cannot."""
        self.referee: Callable[[], str | None] = lambda: ""
        """What a turn that is about to end is sent back with; None while that is not known."""
        self.draft = Draft()
        self._news: News | None = None
        """Handed back, and waiting for a hook that reaches the main agent's model."""
        self._outdated: dict[str, News] = {}
        """By agent: what has happened since the model planned the calls that are still to come."""
        self._sees_batches = False

    async def arrive(self, ticket: Ticket) -> None:
        hook, gate, answer = ticket.hook, self._gate, Answer()
        gate.in_control = True
        if hook.moment in (Moment.BEFORE_CALL, Moment.TURN_END):
            await self._steps.try_save()
            await (self._before_call if hook.call else self._turn_end)(ticket)
            await self.release()
            return
        match hook.moment:
            case Moment.PROMPT:
                answer = await self._prompt(hook)
            case Moment.ASKING:
                gate.asking = gate.asking or hook.text
            case Moment.AFTER_CALL:
                gate.asking = None
                await self._steps.end(hook.results)
            case Moment.AFTER_BATCH:
                gate.asking, self._sees_batches = None, True
                await self._steps.end(hook.results)
                answer = self._tell(hook.agent)
                self._outdated.pop(hook.agent, None)
            case Moment.TURN_FAILED:
                self.turn_over()
        if not ticket.answer.done():
            ticket.answer.set_result(answer)

    async def _before_call(self, ticket: Ticket) -> None:
        assert ticket.hook.call
        self._steps.untrack(ticket.hook.call)
        self._gate.in_turn = self._gate.in_turn or ticket.hook.agent == MAIN
        self._gate.parked.append(ticket)

    async def _turn_end(self, ticket: Ticket) -> None:
        await self._steps.end_all(None if ticket.hook.alone else MAIN)
        self._space.record(ev.TurnEnded(time.time(), ticket.hook.text))
        self.turn_over()
        self._gate.parked.append(ticket)

    def turn_over(self) -> None:
        self._gate.in_turn, self._gate.asking = False, None
        self._outdated.pop(MAIN, None)

    async def _prompt(self, hook: Hook) -> Answer:
        gate = self._gate
        await self._steps.try_save()
        if hook.text and not hook.text.startswith(PREFIX):
            self.draft.clear()
            self._space.record(ev.Prompted(time.time(), hook.text, hook.prompt_id))
            if gate.paused == BY_ROLLBACK:  # A prompt of the user's own hands back.
                gate.open()
        if self.briefing.has_rollback or gate.paused:
            await self._gather("")
        self.briefing.forget()
        if not gate.in_turn:
            self._outdated.pop(MAIN, None)
        gate.in_turn, gate.asking = True, None
        await self.release()
        return self._tell(MAIN)

    def _tell(self, agent: str) -> Answer:
        if agent != MAIN or self._news is None:
            return Answer()
        news, self._news = self._news, None
        return Answer(news.text)

    async def release(self) -> None:
        """Answers the parked hooks that may be answered, oldest first."""
        self._gate.judging = False
        for ticket in list(self._gate.parked):
            answer = None if ticket.answer.done() else self._decide(ticket.hook)
            if answer or ticket.answer.done():
                self._gate.parked.remove(ticket)
            if answer:
                ticket.answer.set_result(answer)

    def _decide(self, hook: Hook) -> Answer | None:
        gate, call = self._gate, hook.call
        if call is None:
            return self._decide_turn_end()
        if gate.closed:
            self._steps.refuse(call, "Not run: the run was stopped.")
            return _STOPPED
        if not gate.lets_through:
            return None
        told = self._tell(call.agent).text
        news = self._outdated.get(call.agent)
        if news and _is_outdated(call, news):
            if not self._sees_batches:  # Nothing would tell us that the model has planned anew.
                del self._outdated[call.agent]
            told = told or (
                f"{PREFIX} The files were changed." if call.agent == MAIN else news.text
            )
            self._steps.refuse(call, "Not run: it was planned before the files were changed.")
            return Answer(f"{told}\n{_STALE}", refuse=True)
        gate.permits = max(gate.permits - 1, 0)
        self._steps.start(call)
        return Answer(told)

    def _decide_turn_end(self) -> Answer | None:
        gate = self._gate
        if gate.closed:
            return Answer()
        if not gate.lets_through:
            # Where we cannot type, this hook is the last chance for a note. For a retry, always.
            may_retry = self._space.run.retried < self._space.run.ledger.contract.wishes.retries
            return Answer() if self.type_message and not may_retry else None
        told = self._tell(MAIN).text
        if not told and (found := self.referee()) != "":
            if found is None:
                gate.judging = True
                return None
            told = f"{PREFIX} {found}"
        if told:
            gate.in_turn = True
            return Answer(told, refuse=True)
        gate.permits = 0
        return Answer()

    def expire(self, ticket: Ticket) -> None:
        """The agent is about to give up on this hook, and would then run the call."""
        if not ticket.answer.done():
            self._gate.parked.remove(ticket)
            if ticket.hook.call:
                self._steps.refuse(ticket.hook.call, "Not run: the hold outlasted its hook.")
            ticket.answer.set_result(_STILL_HELD if ticket.hook.call else Answer())

    def pause(self, reason: str = BY_USER) -> None:
        if not self._gate.in_control:
            raise StepwatchError(
                "this agent cannot be held: no hooks reach stepwatch",
                "run `stepwatch hooks install claude`, or press i in the UI",
            )
        self._gate.pause(reason)

    async def step(self, id: str | None) -> None:
        gate, permits = self._gate, self._gate.permits
        self.pause()
        await self._steps.save()
        await self._gather("")
        gate.permits = permits + 1
        gate.parked.sort(key=lambda t: not (t.hook.call and t.hook.call.id == id))
        await self.release()

    async def send_evidence(self) -> str:
        run = self._space.run
        if (checkpoint := last_failure(run)) is None:
            raise StepwatchError("there is no failure to send", "v verifies the files as they are")
        return await self.hand_back("", evidence_for(run, checkpoint))

    async def hand_back(self, note: str, evidence: str = "") -> str:
        """Gives a line for the user."""
        gate, note = self._gate, clip(note.strip())
        if (note or evidence) and not gate.in_control:
            self.pause()  # Raises: nothing reaches this agent.
        await self._steps.save()
        idle = not gate.in_turn and not any(t.hook.agent == MAIN for t in gate.parked)
        wake = idle and bool(note or evidence or self.briefing.has_rollback)
        await self._gather(note)
        if evidence:
            news = News(f"{PREFIX} {evidence}")
            self._news = self._news + news if self._news else news
            self._space.record(ev.SentBack(time.time(), evidence))
            note = "The checks do not pass. The evidence comes with this message."
        elif note or self._news or gate.paused not in (None, BY_ROLLBACK):
            self._space.record(ev.HandedBack(time.time(), note))
        gate.open()
        await self.release()
        if not (idle and self._news):
            return "handed back"
        if wake and self.draft.may_exist:
            return "there may be text in the agent's prompt: it will be told when you send that"
        if wake and self.type_message and self.type_message(f"{PREFIX} {note or 'Go on.'}"):
            return "handed back"
        return "the agent is idle: it will be told with your next prompt"

    async def _gather(self, note: str) -> None:
        news = await asyncio.to_thread(self.briefing.take, self._space.objects, note)
        if news is None:
            return
        self._news = self._news + news if self._news else news
        if news.files:
            agents = {call.agent for call in self._gate.pending}
            for agent in agents | ({MAIN} if self._gate.in_turn else set()):
                self._outdated[agent] = self._news

    async def deny(self, id: str, reason: str) -> None:
        ticket = next((t for t in self._gate.parked if t.hook.call and t.hook.call.id == id), None)
        if ticket is None or ticket.hook.call is None or ticket.answer.done():
            raise StepwatchError("that call is no longer pending", "the agent has withdrawn it")
        call, reason = ticket.hook.call, clip(reason.strip())
        await self._steps.try_save()
        await self._gather("")
        self._gate.parked.remove(ticket)
        text = f"{PREFIX} The user denied this call" + (f": {reason}" if reason else ".")
        self._steps.refuse(call, f"Denied by you: {reason}" if reason else "Denied by you.")
        if not ticket.answer.done():
            told = self._tell(call.agent).text
            ticket.answer.set_result(Answer(f"{text}\n{told}".strip(), refuse=True))


def _is_outdated(call: Call, news: News) -> bool:
    """After a rollback every plan is. After an edit, only a call that may overwrite it."""
    if news.rolled_back:
        return True
    named = call.action == Action.WRITE and any(path in news.files for path in call.paths)
    return named or any(file in (call.command or "") for file in news.files)
