"""`stepwatch demo`"""

import os
import sys
from argparse import Namespace
from contextlib import chdir, closing, suppress

from stepwatch.agents.scripted.agent import ScriptedAgent
from stepwatch.cli.commands.attach import open_cockpit
from stepwatch.cli.headless import run_headless, start_daemon
from stepwatch.cli.output import require_terminal, say
from stepwatch.demo.project import CHECK, scratch_project
from stepwatch.errors import StepwatchError
from stepwatch.model.contract import When, Wishes
from stepwatch.model.states import Mode
from stepwatch.processes import own_module
from stepwatch.runs.client import Client
from stepwatch.runs.orders import Orders


def main(args: Namespace) -> int:
    if not args.headless:
        if args.json:
            raise StepwatchError("--json needs --headless", "the UI prints no document")
        require_terminal("add --headless to run the demo without it")
    with scratch_project() as project, chdir(project.root):
        argv = [*own_module(ScriptedAgent.MODULE), *(["-p"] * args.headless)]
        orders = Orders(
            Mode.RUN,
            os.fsencode(project.root),
            argv=tuple(map(os.fsencode, argv)),
            wishes=Wishes((CHECK,)),
            when=When.BACKGROUND,
            headless=args.headless,
        )
        if args.headless:
            say("A scripted agent, with no model, edits a scratch project.", "bold", sys.stderr)
            return run_headless(orders, as_json=args.json)
        start_daemon(orders)
        try:
            open_cockpit(project)
        finally:  # The project is about to go, so its run must not outlive this command.
            if client := Client.to(project):
                with closing(client), suppress(StepwatchError):
                    client.ask({"do": "Stop"})
    return 0
