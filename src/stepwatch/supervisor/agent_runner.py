"""Starts the agent, ends it, and starts it again on a rewound conversation."""

import time
from pathlib import Path

from stepwatch.agents.agent import Agent
from stepwatch.errors import StepwatchError
from stepwatch.supervisor.alarm_watch import AlarmWatch
from stepwatch.supervisor.checkpointer import Checkpointer
from stepwatch.supervisor.hold.events import AgentKilled, AgentStarted, RestartFailed
from stepwatch.supervisor.hold.owner import Hold
from stepwatch.supervisor.process.draft import Draft
from stepwatch.supervisor.process.launcher import AgentLauncher
from stepwatch.supervisor.session.merge import SessionMerger


class AgentRunner:
    """Its callers have the coordinator's lock."""

    def __init__(
        self,
        agent: Agent,
        launcher: AgentLauncher,
        hold: Hold,
        checkpointer: Checkpointer,
        merger: SessionMerger,
        alarm_watch: AlarmWatch,
        draft: Draft,
    ) -> None:
        self._agent = agent
        self._launcher = launcher
        self._hold = hold
        self._checkpointer = checkpointer
        self._merger = merger
        self._alarm_watch = alarm_watch
        self._draft = draft
        self.started_at = 0.0

    @property
    def is_running(self) -> bool:
        return self._launcher.process is not None

    def start(self, *, with_prompt: bool = False) -> None:
        """Starts the command that the launcher has prepared."""
        self._merger.start_afresh()
        self._launcher.start()
        self.started_at = time.time()
        self._alarm_watch.skip_earlier_alarms()
        self._hold.send(AgentStarted(with_prompt))
        state = self._hold.state
        has_no_calls = state.traits.stops_processes and state.session is None
        self._checkpointer.makes_steps_of_bursts = has_no_calls

    async def kill(self) -> None:
        """Ends the agent and its open steps, for another to take its place."""
        await self._launcher.kill()
        self._hold.send(AgentKilled())
        self._draft.clear()
        await self._checkpointer.end_all_steps()
        self._merger.start_afresh()

    async def restart(self, copy: Path, prompt: str | None, text: str = "") -> None:
        """Starts the agent on a copy of a session. If that fails, `text` waits for the next try."""
        assert self._agent.conversation
        await self.kill()
        try:
            argv = self._agent.conversation.resume(self._launcher.argv, copy, prompt)
            await self._launcher.prepare(argv)
            self.start(with_prompt=prompt is not None)
        except StepwatchError:
            self._hold.send(RestartFailed(copy, text))
            raise

    async def show_rewound_conversation(self) -> None:
        """Starts the agent in its pane with no prompt, so that the user may also type to it."""
        state = self._hold.state
        if state.restart_from and state.traits.has_own_ui:
            await self.restart(state.restart_from, None)
