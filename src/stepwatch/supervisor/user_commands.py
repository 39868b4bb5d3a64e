"""Takes the user's pause, step, denial and hand-back to the hold."""

import asyncio

from stepwatch.agents.agent import Agent
from stepwatch.errors import StepwatchError
from stepwatch.model.run import Run
from stepwatch.model.states import State
from stepwatch.model.text import valid_unicode
from stepwatch.model.words import PAUSED_BY_USER, PAUSED_FOR_ROLLBACK
from stepwatch.rules.evidence import account, evidence, last_with_evidence
from stepwatch.runs import requests as rq
from stepwatch.supervisor.agent_runner import AgentRunner
from stepwatch.supervisor.briefing import Briefing
from stepwatch.supervisor.checkpointer import Checkpointer
from stepwatch.supervisor.hold.effects import RestartAgent, TellUser, TypePrompt
from stepwatch.supervisor.hold.events import DenialAsked, HandBackAsked, PauseAsked, StepAsked
from stepwatch.supervisor.hold.owner import Hold
from stepwatch.supervisor.process.agent_process import TerminalProcess
from stepwatch.supervisor.process.draft import Draft
from stepwatch.supervisor.process.launcher import AgentLauncher

HoldRequest = rq.PauseAgent | rq.StepOnce | rq.Deny | rq.Resume | rq.SendEvidence

_ENTER_AGAIN_AFTER = 1.5, 3, 6
"""Seconds. A busy agent may read the first Enter with the paste, and take it for a line break."""


class UserCommands:
    """Its callers have the coordinator's lock. Each command raises if it cannot be carried out."""

    def __init__(
        self,
        agent: Agent,
        run: Run,
        hold: Hold,
        checkpointer: Checkpointer,
        briefing: Briefing,
        launcher: AgentLauncher,
        runner: AgentRunner,
        draft: Draft,
    ) -> None:
        self._agent = agent
        self._run = run
        self._hold = hold
        self._checkpointer = checkpointer
        self._briefing = briefing
        self._launcher = launcher
        self._runner = runner
        self._draft = draft

    async def carry_out(self, request: HoldRequest) -> str:
        """Carries out a request, and gives a line for the user if there is one."""
        match request:
            case rq.PauseAgent():
                self.pause(PAUSED_FOR_ROLLBACK if request.for_rollback else PAUSED_BY_USER)
            case rq.StepOnce():
                await self._step(request.call)
            case rq.Deny():
                await self._deny(request.call, request.reason)
            case rq.Resume():
                return await self.resume(request)
            case rq.SendEvidence():
                return await self._send_evidence()
        return ""

    def pause(self, reason: str = PAUSED_BY_USER) -> None:
        self._require_control()
        self._hold.send(PauseAsked(reason))

    async def _step(self, call_id: str | None) -> None:
        self._require_control()
        if self._hold.state.pause is None:
            self.pause()
        await self._checkpointer.save()
        await self._briefing.gather()
        await self._send(StepAsked(call_id, self._draft.may_exist))

    async def _deny(self, call_id: str | None, reason: str) -> None:
        """Refuses that call; with no id, the one that a gate asks about, else the oldest."""
        pending = self._hold.state.hook_to_deny(call_id)
        if pending is None or pending.hook.call is None:
            cause = "that call is no longer pending" if call_id else "no call is pending"
            raise StepwatchError(cause, "`stepwatch pause` holds the agent at its next one")
        await self._checkpointer.try_save()
        await self._briefing.gather()
        self._hold.send(DenialAsked(pending.hook.call.id, valid_unicode(reason.strip())))

    async def resume(self, request: rq.Resume) -> str:
        """Hands back, and gives a line for the user."""
        if request.mute and not self._hold.state.rule:
            raise StepwatchError(
                "no rule holds the agent, so there is none to mute", "leave out --mute"
            )
        note = valid_unicode(request.note.strip())
        found = account(self._run) if request.account else ""
        return await self._hand_back(note, found, mute=request.mute)

    async def _send_evidence(self) -> str:
        """Hands back with what the last verification found, and gives a line for the user."""
        checkpoint = last_with_evidence(self._run)
        if checkpoint is None:
            raise StepwatchError("there is no failure to send", "verify the files first")
        if self._hold.state.restart_from or self._briefing.has_rollback:
            return await self._hand_back("", account(self._run))
        return await self._hand_back("", evidence(self._run, checkpoint))

    def require_notes_to_reach(self) -> None:
        """Raises unless a note can reach the agent."""
        if self._hold.state.traits.stops_processes:
            raise StepwatchError(
                "this agent has no hooks, so no note reaches it",
                "hand back with no note, and type to it in its own pane",
            )
        self._require_control()

    def way_to_control(self) -> str:
        """Gives a hint for an agent whose hooks do not reach stepwatch."""
        if self._hold.state.traits.owns_agent:
            return "see whether its settings turn hooks off; `stepwatch stop` still ends it"
        agent = self._run.info.agent
        return f"run `stepwatch hooks install {agent}`, or start it with `stepwatch run`"

    def _require_control(self) -> None:
        if not self._hold.state.in_control:
            cause = "this agent cannot be held: no hooks reach stepwatch"
            raise StepwatchError(cause, self.way_to_control())

    async def _hand_back(self, note: str, found: str, *, mute: bool = False) -> str:
        if note or found:
            self.require_notes_to_reach()
        await self._checkpointer.save()
        follows_rollback = self._briefing.has_rollback
        await self._briefing.gather(note)
        request = HandBackAsked(
            note,
            evidence=found,
            mute=mute,
            follows_rollback=follows_rollback,
            has_draft=self._draft.may_exist,
            is_typing_blocked=self._is_typing_blocked(),
        )
        return await self._send(request)

    async def _send(self, request: StepAsked | HandBackAsked) -> str:
        """Sends a command to the hold and carries out its effects. Gives its line for the user."""
        line = ""
        for effect in self._hold.send(request):
            match effect:
                case RestartAgent():
                    await self._runner.restart(effect.copy, effect.prompt, effect.text)
                case TypePrompt():
                    self._type(effect.text)
                case TellUser():
                    line = effect.line
        return line

    def _is_typing_blocked(self) -> bool:
        if not isinstance(self._launcher.process, TerminalProcess):
            return True
        session = self._hold.state.session
        activity = self._agent.activity(session) if session else None
        return activity is not None and activity.state == State.WAITING

    def _type(self, text: str) -> None:
        process = self._launcher.process
        assert isinstance(process, TerminalProcess)
        last_hook_at = self._hold.state.last_hook_at

        def press_enter_if_unsent() -> None:
            state = self._hold.state
            if state.last_hook_at == last_hook_at and not (state.asking or self._draft.may_exist):
                process.write(b"\r")

        process.submit(text)
        for seconds in _ENTER_AGAIN_AFTER:
            asyncio.get_running_loop().call_later(seconds, press_enter_if_unsent)
