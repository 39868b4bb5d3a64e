"""Starts the agent, and starts it again when its conversation is taken back."""

import asyncio
import os
from collections.abc import Callable, Sequence
from pathlib import Path

from stepwatch import processes
from stepwatch.agents.agent import Agent, Launch, RunSetup
from stepwatch.runs.process_tree import ProcessTree
from stepwatch.supervisor.process.agent_process import AgentProcess, ProcessStart
from stepwatch.supervisor.process.guard import Guard

Spawn = Callable[[ProcessStart], AgentProcess]


class Launcher:
    def __init__(self, agent: Agent, family: ProcessTree, exited: Callable[[], None]) -> None:
        self._agent, self._family, self._exited = agent, family, exited
        self.guard: Guard | None = None
        self.argv: list[str] = []
        """As the user gave it."""
        self.setup: RunSetup | None = None
        self.spawn: Spawn | None = None
        self.child: AgentProcess | None = None
        self.life = 0
        """Changes when the agent is ended or started, so that a late hook is known as such."""
        self._next: Launch | None = None

    @property
    def records(self) -> Sequence[Path]:
        return self._next.records if self._next else ()

    async def prepare(self, argv: Sequence[str]) -> None:
        assert self.setup
        self._next = await asyncio.to_thread(self._agent.launch, argv, self.setup)

    def start(self) -> None:
        assert self._next and self.spawn and self.guard
        env = {**os.environ, **self._next.env, **self._family.members.environment}
        self.guard.wait_until_ready()
        start = ProcessStart(self._next.argv, env, self._family.members.mark_this_process)
        self.child = child = self.spawn(start)
        self.guard.watch(child.pid, child.terminal)
        self.life += 1
        self._family.adopt(child.pid)
        child.exit_code.add_done_callback(lambda _: self.child is child and self._exited())

    async def kill(self) -> None:
        """With no warning: it would run a held call, or add its last words to the session."""
        if child := self.child:
            self.child, self.life = None, self.life + 1
            processes.kill(self._family.everyone)
            await child.exit_code
            child.close()
