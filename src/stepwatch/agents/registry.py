"""The agents that stepwatch knows. It can supervise any other command too."""

import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from stepwatch.agents.agent import Agent, HookedAgent
from stepwatch.agents.environment import environment
from stepwatch.agents.names import AGENT_NAMES, EXAMPLE_AGENT
from stepwatch.agents.plain import PlainCommand
from stepwatch.agents.scripted.agent import ScriptedAgent
from stepwatch.errors import StepwatchError
from stepwatch.model.text import inert

if TYPE_CHECKING:
    from stepwatch.agents.wrapped import PossibleStart


def agents() -> list[Agent]:
    """Makes a new instance of each known agent."""
    return [import_module(f"stepwatch.agents.{name}.agent").AGENT() for name in AGENT_NAMES]


def agent_named(name: str) -> Agent:
    """Finds an agent by its command or its sessions' format. Any other is a plain command."""
    known = (agent for agent in agents() if name == agent.format or agent.flags_start([name]))
    return next(known, PlainCommand(name))


def agent_naming_sessions_like(session: Path) -> Agent | None:
    """Finds the agent whose session files have such a name. A prefix tells more than a suffix."""
    fitting = [agent for agent in agents() if fnmatchcase(session.name, agent.session_glob)]
    return min(fitting, key=lambda agent: agent.session_glob.startswith("*"), default=None)


def hooked_agent_names() -> list[str]:
    return [agent.name for agent in agents() if isinstance(agent, HookedAgent)]


def hooked_agent_named(name: str) -> HookedAgent:
    """Finds an agent that has hooks, and raises for any other name."""
    agent = agent_named(name)
    if isinstance(agent, HookedAgent):
        return agent
    hint = f"agents with hooks: {', '.join(hooked_agent_names())}"
    if isinstance(agent, PlainCommand):
        raise StepwatchError(f'unknown agent "{name}"', hint)
    raise StepwatchError(f"{name} has no hooks", hint)


def agent_started_by(argv: Sequence[str]) -> Agent | None:
    """Finds the agent that a command line starts, directly or through a wrapper such as `npx`."""
    starting = (agent for agent in (*agents(), ScriptedAgent()) if agent.flags_start(argv))
    return min(starting, key=lambda agent: agent.flags_start(argv), default=None)


def agent_for(argv: Sequence[str]) -> Agent:
    """Gives the agent for a run of this command. It raises if that cannot be supervised."""
    if not argv:
        raise StepwatchError("no agent was given", f"for example: stepwatch run -- {EXAMPLE_AGENT}")
    if not shutil.which(argv[0]):
        if "/" in argv[0] and Path(argv[0]).exists():
            raise StepwatchError(
                f'cannot start "{argv[0]}": it is not executable', "see `chmod +x`"
            )
        raise StepwatchError(
            f'cannot start "{argv[0]}": no such program', "install it, or give its full path"
        )
    agent = agent_started_by(argv)
    if agent:
        from stepwatch.agents.wrapped import starts_in_own_script

        _check_starts(starts_in_own_script(argv))
        return agent
    check_wrapped_agents(argv)
    return PlainCommand(argv[0])


def check_wrapped_agents(argv: Sequence[str]) -> None:
    """Raises if a command line, or a script that it runs, starts an agent in a refused way."""
    from stepwatch.agents.wrapped import possible_starts

    _check_starts(possible_starts(argv))


def _check_starts(starts: Iterable["PossibleStart"]) -> None:
    """Raises for the first start that its agent refuses, and names the script that it is in."""
    known = agents()
    for start in starts:
        for agent in known:
            at = agent.flags_start(start.words)
            if not at:
                continue
            program = start.words[:at]
            try:
                agent.check_flags(start.words[at:])
                agent.check_program(program, environment(program, start.variables))
            except StepwatchError as error:
                if not start.script:
                    raise
                cause = f"in the script {inert(start.script)}: {error.message}"
                raise StepwatchError(cause, error.hint) from error


def _latest_sessions(root: Path) -> Iterator[tuple[Agent, Path]]:
    for agent in agents():
        with suppress(StepwatchError, OSError):
            if session := agent.find_session(root):
                yield agent, session


def _last_written(found: Iterable[tuple[Agent, Path]], root: Path) -> tuple[Agent, Path] | None:
    def written(one: tuple[Agent, Path]) -> float:
        agent, session = one
        return next((stored.at for stored in agent.sessions(root) if stored.session == session), 0)

    return max(found, key=written, default=None)


def live_session(root: Path) -> tuple[Agent, Path] | None:
    """Finds a project's live session and its agent. Of several, it is the last written."""
    live = (found for found in _latest_sessions(root) if found[0].pid_of(found[1], root))
    return _last_written(live, root)


def last_session(root: Path) -> tuple[Agent, Path] | None:
    """Finds the session in a project that any agent wrote last."""
    return _last_written(_latest_sessions(root), root)
