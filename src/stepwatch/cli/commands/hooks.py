"""`stepwatch hooks`"""

from argparse import Namespace
from pathlib import Path

from stepwatch.agents.registry import hooked_agent_named
from stepwatch.cli.current_project import this_project
from stepwatch.cli.output import print_json, say
from stepwatch.cli.run_requests import ask
from stepwatch.errors import StepwatchError
from stepwatch.runs.client import live_status
from stepwatch.runs.requests import SwitchHooks


def main(args: Namespace) -> int:
    agent, project, on = hooked_agent_named(args.agent), this_project(), args.action == "install"
    file = None
    try:
        file = ask(project, SwitchHooks(on, agent.name), str) if live_status(project) else None
    except StepwatchError:
        if live_status(project):  # Otherwise the run has just ended.
            raise
    if file is None:
        project.prepare()
        file = str((agent.install_hooks if on else agent.remove_hooks)(project) or "")
    if args.json:
        print_json({"agent": agent.name, "installed": on, "file": file or None})
    elif on:
        say(f"hooks added to {file}")
        inside = " Keep that change out of your commits." * Path(file).is_relative_to(project.root)
        say(f"They do nothing until `stepwatch watch` runs.{inside}")
        if not agent.reloads_hooks:
            say(f"If {agent.title} is running, start it again so that it loads them.")
    else:
        say(f"hooks removed from {file}" if file else "no hooks of stepwatch's were installed")
    return 0
