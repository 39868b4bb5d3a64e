"""Answers the agent's hooks. The caller runs one method at a time."""

import time
from collections.abc import Awaitable, Callable

from stepwatch.agents.hooks import Answer, Hook, Moment
from stepwatch.model import events as ev
from stepwatch.model.calls import MAIN, Call, Outcome
from stepwatch.model.words import NOT_RUN, PAUSED_BY_USER, PAUSED_FOR_ROLLBACK, PREFIX
from stepwatch.rules.stages import is_unfinished, restatement
from stepwatch.runs.workspace import Workspace
from stepwatch.supervisor.checkpointer import Steps
from stepwatch.supervisor.hold.agent_messages import Outbox
from stepwatch.supervisor.hold.state import Barrier, Ticket
from stepwatch.supervisor.hold.umpire import Umpire
from stepwatch.supervisor.process.draft import Draft
from stepwatch.supervisor.session.pairs import Prompts

_STALE = "This call was not run, since it was planned before those changes."
_UNREAD = f"{PREFIX} {NOT_RUN}read this message first, and make the call again if it still fits."
_DENIED_BEFORE = Answer(f"{PREFIX} {NOT_RUN}this call was refused.", refuse=True)
_STILL_HELD = Answer(f"{PREFIX} {NOT_RUN}the user has paused you. Make it again.", refuse=True)
_INTERRUPTED = Answer(f"{PREFIX} {NOT_RUN}the user interrupted you.", refuse=True)
_UNAPPROVED = Answer(f"{PREFIX} {NOT_RUN}the user has not approved this call.", refuse=True)
_STOPPED = Answer(f"{PREFIX} The user stopped this run.", refuse=True, halt=True)


class Control:
    def __init__(self, space: Workspace, barrier: Barrier, steps: Steps, umpire: Umpire) -> None:
        self._space, self._barrier, self._steps, self._umpire = space, barrier, steps, umpire
        self.outbox = Outbox(space, barrier)
        self.type_message: Callable[[str], bool] | None = None
        """Sends an idle agent a prompt, where stepwatch owns its terminal. False if it cannot."""
        self.restart: Callable[[str], Awaitable[None]] | None = None
        """Starts the agent with a prompt, on a conversation that was rewound and is untouched."""
        self.referee: Callable[[], str | None] = lambda: ""
        """What a turn that is about to end is sent back with; None while that is not known."""
        self.is_signed_off: Callable[[], bool] = lambda: False
        self.may_act_unhooked: Callable[[Hook], bool] = lambda hook: False
        self.has_asked = False
        """A single step has let such a request through, and no call has come of it."""
        self.is_prompted = False
        """The agent was started with a prompt of ours."""
        self.draft, self.prompts = Draft(), Prompts()
        self._sees_batches = self._sees_compactions = self._is_free = False

    async def arrive(self, ticket: Ticket) -> None:
        hook, barrier, answer = ticket.hook, self._barrier, Answer()
        barrier.hooked = True
        if earlier := self._earlier_answer(hook):
            ticket.answer.set_result(earlier)
            return
        if hook.moment in (Moment.BEFORE_CALL, Moment.BEFORE_REQUEST, Moment.TURN_END):
            await self._steps.end(hook.results)
            await self._before_parking(hook)
            barrier.parked.append(ticket)
            await self.release()
            return
        match hook.moment:
            case Moment.PROMPT:
                answer = await self._prompt(hook)
            case Moment.ASKING:
                barrier.asking = barrier.asking or hook.text
            case Moment.ANSWERED:
                barrier.asking = None
            case Moment.AFTER_CALL | Moment.AFTER_BATCH:
                barrier.asking = None
                if hook.moment == Moment.AFTER_CALL:  # A batch lists refused calls too.
                    await self._steps.catch_refused(hook.results, logged=False)
                await self._steps.end(hook.results)
                answer = self.outbox.tell(hook)
                if hook.moment == Moment.AFTER_BATCH:
                    self._model_is_asked(hook.agent)
            case Moment.COMPACTED:
                self.compacted()
                self._sees_compactions, answer = True, self.outbox.tell(hook)
            case Moment.TURN_FAILED:
                self.turn_over()
        if not ticket.answer.done():
            ticket.answer.set_result(answer)

    def _earlier_answer(self, hook: Hook) -> Answer | None:
        """Gives the answer that stands, for a call that is asked about a second time."""
        step = self._space.run.by_call.get(hook.call.id) if hook.call and hook.is_recheck else None
        if step is None:
            return None
        if step.outcome == Outcome.DENIED:
            return _DENIED_BEFORE
        return Answer()

    async def _before_parking(self, hook: Hook) -> None:
        if hook.moment == Moment.BEFORE_REQUEST:
            return
        await self._steps.try_save()
        if hook.call:
            self._steps.untrack(hook.call)
            self._barrier.in_turn = self._barrier.in_turn or hook.agent == MAIN
        else:
            await self._steps.end_all(None if hook.alone else MAIN)
            self._space.record(ev.TurnEnded(time.time(), hook.text))
            self.turn_over()

    def _model_is_asked(self, agent: str) -> None:
        self._sees_batches = True
        self._steps.begin_batch(agent)
        if agent != MAIN or self.outbox.news is None:
            self.outbox.outdated.pop(agent, None)

    def compacted(self, *, logged: bool = False) -> None:
        """`logged`: the session says so, which comes later than a hook."""
        run = self._space.run
        if not (logged and self._sees_compactions) and run.ledger.contract.manner.holds:
            self.outbox.remind(restatement(run))

    def withdraw(self) -> None:
        """The user has interrupted the agent, which may have left its hooks waiting."""
        for ticket in [ticket for ticket in self._barrier.parked if ticket.hook.agent == MAIN]:
            self._barrier.parked.remove(ticket)
            if not ticket.answer.done():
                ticket.answer.set_result(_INTERRUPTED if ticket.hook.call else Answer())

    def turn_over(self) -> None:
        self._barrier.in_turn, self._barrier.asking = False, None
        self.outbox.outdated.pop(MAIN, None)

    async def _prompt(self, hook: Hook) -> Answer:
        barrier, outbox, self.restart = self._barrier, self.outbox, None
        await self._steps.try_save()
        if hook.text and not hook.text.startswith(PREFIX):
            self.draft.clear()
            if self.prompts.is_new(hook.text, logged=False):
                self._space.record(ev.Prompted(time.time(), hook.text, hook.prompt_id))
            if barrier.paused == PAUSED_FOR_ROLLBACK or (barrier.rule and not barrier.pending):
                barrier.open()  # A prompt of the user's own hands back.
        if outbox.briefing.has_rollback or barrier.paused:
            await outbox.gather()
        outbox.briefing.forget()
        if not barrier.in_turn:
            outbox.outdated.pop(MAIN, None)
        barrier.in_turn, barrier.asking = True, None
        await self.release()
        return outbox.tell(hook)

    def forget_agent(self) -> None:
        """It was ended, and another will take its place."""
        for ticket in self._barrier.parked:
            ticket.answer.cancel()
        self._barrier.parked.clear()
        self._barrier.question = None
        self.outbox.clear()
        self.draft.clear()
        self.turn_over()

    async def set_free(self, *, for_good: bool) -> None:
        """The run ends. `for_good`: its agent goes on unwatched, so this is its last news."""
        barrier, self._is_free = self._barrier, for_good
        if for_good and barrier.parked:
            await self._steps.try_save()
            await self.outbox.gather()
            barrier.open()  # What its calls change from here on is not the user's doing.
        for ticket in barrier.parked:
            if not ticket.answer.done():
                ticket.answer.set_result(self._let_go(ticket))

    def _let_go(self, ticket: Ticket) -> Answer:
        if ticket.ruling:
            return _UNAPPROVED
        if (call := ticket.hook.call) is None:
            return Answer()
        if refusal := self._refuse_if_outdated(call):
            return refusal
        answer = self.outbox.tell(ticket.hook)
        return self._refuse_if_overdue(call) or answer  # No later hook will be answered.

    def drop_void_question(self) -> None:
        """Its call was withdrawn, so there is nothing to hold the agent for."""
        barrier = self._barrier
        if barrier.question and barrier.question not in barrier.parked and not barrier.closed:
            was_stepped = barrier.question.was_stepped
            barrier.open()
            if was_stepped:
                barrier.pause(PAUSED_BY_USER)

    async def release(self) -> None:
        """Answers the parked hooks that may be answered, oldest first."""
        barrier = self._barrier
        barrier.judging = ""
        for ticket in sorted(barrier.parked, key=lambda t: t.hook.moment == Moment.BEFORE_REQUEST):
            answer = None if ticket.answer.done() else self._decide(ticket)
            if answer or ticket.answer.done():
                barrier.parked.remove(ticket)
            if answer:
                ticket.answer.set_result(answer)

    def _decide(self, ticket: Ticket) -> Answer | None:
        barrier, hook, call = self._barrier, ticket.hook, ticket.hook.call
        if hook.moment == Moment.BEFORE_REQUEST:
            return self._decide_request(hook)
        if call is None:
            return self._decide_turn_end(hook)
        if self._is_free:
            return self._let_go(ticket)
        if barrier.closed:
            if not barrier.is_ended_by_rule:
                self._steps.refuse(call, f"{NOT_RUN}the run was stopped.")
            return _STOPPED
        if not barrier.lets_through:
            return None
        if refusal := self._refuse_if_outdated(call) or self._refuse_if_overdue(call):
            return refusal
        if (answer := self._umpire.judge(ticket, call)) is None:
            return None
        barrier.permits, self.has_asked = max(barrier.permits - 1, 0), False
        if answer.refuse:
            return self.outbox.refuse(call.agent, answer.text)
        self._steps.start(call)
        return self.outbox.tell(hook)

    def _refuse_if_outdated(self, call: Call) -> Answer | None:
        if (news := self.outbox.outdating(call)) is None:
            return None
        if not self._sees_batches:  # Nothing would tell us that the model has planned anew.
            del self.outbox.outdated[call.agent]
        told = self.outbox.take(call.agent) or (
            f"{PREFIX} The files were changed." if call.agent == MAIN else news.text
        )
        self._steps.refuse(call, f"{NOT_RUN}it was planned before the files were changed.")
        return self.outbox.refuse(call.agent, f"{told}\n{_STALE}")

    def _refuse_if_overdue(self, call: Call) -> Answer | None:
        """Gives a message that was too long for earlier answers, in place of the call's result."""
        if call.agent not in self.outbox.overdue:
            return None
        self._steps.refuse(call, f"{NOT_RUN}the agent was given a long message first.")
        return self.outbox.refuse(call.agent, _UNREAD)

    def _decide_request(self, hook: Hook) -> Answer | None:
        """A model that is asked while its call is held would go on without that call."""
        barrier = self._barrier
        if not barrier.closed and any(call.agent == hook.agent for call in barrier.pending):
            return None
        if barrier.paused and not barrier.closed and self.may_act_unhooked(hook):
            barrier.permits = 0 if self.has_asked else barrier.permits
            self.has_asked = barrier.permits > 0
            if not barrier.permits:
                return None
        barrier.asking = barrier.asking if barrier.running else None
        answer = self.outbox.tell(hook)
        self._model_is_asked(hook.agent)
        return answer

    def _decide_turn_end(self, hook: Hook) -> Answer | None:
        barrier, run = self._barrier, self._space.run
        if barrier.closed:
            return Answer()
        if not barrier.lets_through:
            # Where we cannot type, this hook is the last chance for a note. For a retry, always.
            may_go_on = run.retried < run.ledger.contract.wishes.retries or is_unfinished(run)
            return Answer() if self.type_message and not may_go_on else None
        is_helped = hook.awaits_subagent or any(call.agent != MAIN for call in barrier.busy)
        is_judged = not (is_helped and is_unfinished(run))  # The stage is still being worked on.
        told = ""
        if is_judged and (not self.outbox.has_news or self.is_signed_off()):
            if (found := self.referee()) is None:
                barrier.judging = "its turn ends once the checks have had their say"
                return None
            told = found and f"{PREFIX} {found}"
        if self.outbox.has_news:
            told = f"{self.outbox.take()}\n\n{told}".strip()
        if told:
            barrier.in_turn = True
            return self.outbox.send_back(told)
        barrier.permits = 0
        return Answer()

    def expire(self, ticket: Ticket) -> None:
        """The agent is about to give up on this hook, and would then run the call."""
        if not ticket.answer.done():
            self._barrier.parked.remove(ticket)
            if ticket.hook.call:
                self._steps.refuse(ticket.hook.call, f"{NOT_RUN}the hold outlasted its hook.")
            ticket.answer.set_result(_STILL_HELD if ticket.hook.call else Answer())
