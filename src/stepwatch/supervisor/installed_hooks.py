"""Finds out whether a watched agent has loaded the hooks, and installs or removes them."""

import asyncio
import time
from pathlib import Path

import psutil

from stepwatch import processes
from stepwatch.agents.agent import Agent, HookedAgent
from stepwatch.agents.registry import hooked_agent_named
from stepwatch.runs.process_tree import ProcessTree
from stepwatch.runs.requests import SwitchHooks
from stepwatch.store.project import Project
from stepwatch.supervisor.hold.events import HooksLookedUp, PauseLifted
from stepwatch.supervisor.hold.owner import Hold

_RELOAD_SECONDS = 3
"""A running agent takes about two seconds to load hooks that were added to its settings."""


class InstalledHooks:
    def __init__(
        self, agent: Agent, project: Project, hold: Hold, process_tree: ProcessTree
    ) -> None:
        self._agent = agent
        self._project = project
        self._hold = hold
        self._process_tree = process_tree

    def look_up(self) -> None:
        """Tells the hold whether the watched agent's hooks are going to reach it."""
        agent = self._agent
        file = agent.hooks_file(self._project) if isinstance(agent, HookedAgent) else None
        if file is None:
            self._hold.send(HooksLookedUp(are_installed=False))
        elif isinstance(agent, HookedAgent) and agent.reloads_hooks:
            ready_at = time.time() + _RELOAD_SECONDS
            self._hold.send(HooksLookedUp(are_installed=True, ready_at=ready_at))
        else:
            awaits_restart = not self._hold.state.last_hook_at and self._started_before(file)
            self._hold.send(HooksLookedUp(are_installed=True, awaits_restart=awaits_restart))

    async def switch(self, request: SwitchHooks) -> str:
        """Installs or removes an agent's hooks, and names the file that was changed, if any."""
        agent = hooked_agent_named(request.agent or self._agent.name)
        change = agent.install_hooks if request.on else agent.remove_hooks
        file = await asyncio.to_thread(change, self._project)
        if not self._hold.state.traits.owns_agent and agent.name == self._agent.name:
            self.look_up()
            if not request.on:
                self._hold.send(PauseLifted())
        return str(file or "")

    def _started_before(self, file: Path) -> bool:
        """Whether the agent's process is older than the last change to this file."""
        process = self._process_tree.agent
        if process is None:
            return False
        try:
            return time.time() - processes.age(process) < file.stat().st_mtime
        except (OSError, psutil.Error):
            return False
