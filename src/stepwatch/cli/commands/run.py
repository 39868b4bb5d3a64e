"""`stepwatch run`"""

import os
from argparse import Namespace

from stepwatch.agents.registry import agent_for
from stepwatch.cli.commands.attach import open_cockpit
from stepwatch.cli.current_project import this_project
from stepwatch.cli.headless import run_headless, start_daemon
from stepwatch.cli.output import has_terminal, require_terminal
from stepwatch.cli.run_flags import with_policy
from stepwatch.errors import StepwatchError
from stepwatch.model.states import Mode
from stepwatch.model.text import clip
from stepwatch.runs.orders import Orders
from stepwatch.verify.choices import wishes_of


def main(args: Namespace) -> int:
    argv = args.agent
    agent, project = agent_for(argv), this_project()
    orders = Orders(
        Mode.RUN,
        os.fsencode(project.root),
        argv=tuple(map(os.fsencode, argv)),
        wishes=with_policy(wishes_of(args.check, args.done, retries=args.retries), args),
        label=clip(args.label),
        headless=args.headless,
    )
    if args.headless:
        quiet = agent.is_interactive(argv) and has_terminal()
        return run_headless(orders, as_json=args.json, quiet=quiet)
    if args.json:
        raise StepwatchError("--json needs --headless", "the UI prints no document")
    require_terminal("add --headless to run without it")
    start_daemon(orders)
    return open_cockpit(project)
