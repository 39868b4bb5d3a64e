"""Starts the agent's process under the guard, and kills it."""

import asyncio
import os
from collections.abc import Callable, Sequence
from pathlib import Path

from stepwatch import processes
from stepwatch.agents.agent import Agent, Launch, RunSetup
from stepwatch.runs.process_tree import ProcessTree
from stepwatch.supervisor.end_request import EndRequest
from stepwatch.supervisor.process.agent_process import AgentProcess, ProcessStart
from stepwatch.supervisor.process.guard import Guard

Spawn = Callable[[ProcessStart], AgentProcess]


class AgentLauncher:
    def __init__(
        self,
        agent: Agent,
        argv: Sequence[str],
        setup: RunSetup,
        process_tree: ProcessTree,
        guard: Guard | None,
        spawn: Spawn,
        end_request: EndRequest,
    ) -> None:
        """A watched agent has no `argv` and no `guard`, and is never launched."""
        self._agent = agent
        self._process_tree = process_tree
        self._guard = guard
        self._spawn = spawn
        self._end_request = end_request
        self._prepared: Launch | None = None
        self.argv = argv
        """As the user gave it."""
        self.setup = setup
        self.process: AgentProcess | None = None
        self.generation = 0
        """Changes when the agent is started or killed, so that a late hook is known as such."""

    @property
    def records(self) -> Sequence[Path]:
        """The files that the prepared agent is going to keep about itself."""
        return self._prepared.records if self._prepared else ()

    async def prepare(self, argv: Sequence[str]) -> None:
        """Adds the hooks to a command, for the next `start`."""
        self._prepared = await asyncio.to_thread(self._agent.launch, argv, self.setup)

    def start(self) -> None:
        assert self._prepared and self._guard
        members = self._process_tree.members
        env = {**os.environ, **self._prepared.env, **members.environment}
        self._guard.wait_until_ready()
        process = self._spawn(ProcessStart(self._prepared.argv, env, members.mark_this_process))
        self.process = process
        self._guard.watch(process.pid, process.terminal)
        self.generation += 1
        self._process_tree.adopt(process.pid)

        def end_run_unless_replaced(_exit_code: object) -> None:
            if self.process is process:
                self._end_request.make()

        process.exit_code.add_done_callback(end_run_unless_replaced)

    async def kill(self) -> None:
        """Kills the agent with no warning: it might run a held call, or add to its session."""
        process = self.process
        if process is None:
            return
        self.process = None
        self.generation += 1
        processes.kill(self._process_tree.everyone)
        await process.exit_code
        process.close()
