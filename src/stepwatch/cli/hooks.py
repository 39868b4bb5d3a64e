"""`stepwatch hooks`"""

from argparse import Namespace

from stepwatch.agents.registry import agent_named
from stepwatch.cli.calling import ask
from stepwatch.cli.here import this_project
from stepwatch.cli.output import print_json, say
from stepwatch.supervisor.client import live_status
from stepwatch.supervisor.requests import SwitchHooks


def main(args: Namespace) -> int:
    agent, project, on = agent_named(args.agent), this_project(), args.action == "install"
    if live_status(project):
        file = ask(project, SwitchHooks(on), str)
    else:
        file = str((agent.install_hooks if on else agent.remove_hooks)(project) or "")
    if args.json:
        print_json({"agent": agent.name, "installed": on, "file": file or None})
    elif on:
        say(f"hooks added to {file}")
        say("They do nothing until `stepwatch watch` runs. Keep that file out of your commits.")
    else:
        say(f"hooks removed from {file}" if file else "no hooks of stepwatch's were installed")
    return 0
