"""`stepwatch hooks` lets `watch` control an agent, or undoes that."""

from dataclasses import dataclass
from pathlib import Path

from stepwatch.agents.agent import HookedAgent
from stepwatch.agents.registry import hooked_agent_named, hooked_agent_names
from stepwatch.cli.current_project import this_project
from stepwatch.cli.output import print_json, say
from stepwatch.cli.parser import CommandParser
from stepwatch.cli.run_requests import ask
from stepwatch.errors import StepwatchError
from stepwatch.runs.client import live_status
from stepwatch.runs.requests import SwitchHooks
from stepwatch.store.project import Project


@dataclass(frozen=True)
class HooksArguments:
    json: bool
    action: str
    agent: str


def add_arguments(parser: CommandParser) -> None:
    parser.add_json_flag()
    parser.add_argument("action", choices=("install", "remove"))
    *names, last_name = hooked_agent_names()
    parser.add_argument("agent", metavar="AGENT", help=f"{', '.join(names)} or {last_name}")
    parser.set_body(run, HooksArguments)


def run(args: HooksArguments) -> int:
    agent = hooked_agent_named(args.agent)
    project = this_project()
    install = args.action == "install"
    file = _switch_hooks(project, agent, install=install)
    if args.json:
        print_json({"agent": agent.name, "installed": install, "file": file or None})
    elif install:
        _show_installed(project, agent, file)
    elif file:
        say(f"hooks removed from {file}")
    else:
        say("no hooks of stepwatch's were installed")
    return 0


def _switch_hooks(project: Project, agent: HookedAgent, *, install: bool) -> str:
    """Installs or removes the hooks, through the live run if there is one. Gives their file."""
    if live_status(project):
        try:
            return ask(project, SwitchHooks(install, agent.name), str)
        except StepwatchError:
            if live_status(project):  # Otherwise the run has just ended.
                raise
    project.prepare()
    if install:
        return str(agent.install_hooks(project))
    return str(agent.remove_hooks(project) or "")


def _show_installed(project: Project, agent: HookedAgent, file: str) -> None:
    say(f"hooks added to {file}")
    advice = "They do nothing until `stepwatch watch` runs."
    if Path(file).is_relative_to(project.root):
        advice += " Keep that change out of your commits."
    say(advice)
    if not agent.reloads_hooks:
        say(f"If {agent.title} is running, start it again so that it loads them.")
