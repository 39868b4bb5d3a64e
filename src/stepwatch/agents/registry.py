"""The agents that stepwatch can supervise."""

import shutil
from collections.abc import Sequence

from stepwatch.agents.agent import Agent
from stepwatch.agents.claude.agent import ClaudeCode, ScriptedAgent
from stepwatch.errors import StepwatchError

AGENTS: tuple[Agent, ...] = (ClaudeCode(),)
_SUPPORTED = f"supported agents: {', '.join(agent.name for agent in AGENTS)}"


def agent_named(name: str) -> Agent:
    for agent in AGENTS:
        if name in (agent.name, agent.format):
            return agent
    raise StepwatchError(f'unknown agent "{name}"', _SUPPORTED)


def agent_for(argv: Sequence[str]) -> Agent:
    """The agent that a command line starts, directly or through a wrapper such as `npx`."""
    if not argv:
        raise StepwatchError("no agent was given", "for example: stepwatch run -- claude")
    agent = next((a for a in (*AGENTS, ScriptedAgent()) if a.matches(argv)), None)
    if agent is None:
        raise StepwatchError(f'unknown agent "{argv[0]}"', _SUPPORTED)
    if not shutil.which(argv[0]):
        raise StepwatchError(
            f'cannot start "{argv[0]}": no such program', "install it, or give its full path"
        )
    return agent
