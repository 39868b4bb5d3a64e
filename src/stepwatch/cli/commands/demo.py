"""`stepwatch demo` has a scripted agent break a scratch project and claim success."""

import os
import sys
from contextlib import chdir, closing, suppress
from dataclasses import dataclass

from stepwatch.agents.scripted.agent import ScriptedAgent
from stepwatch.cli.cockpit import open_cockpit, start_daemon
from stepwatch.cli.headless import run_headless
from stepwatch.cli.output import require_terminal, say
from stepwatch.cli.parser import CommandParser
from stepwatch.demo.project import CHECK, scratch_project
from stepwatch.errors import StepwatchError
from stepwatch.model.contract import Overrides, When
from stepwatch.model.states import Mode
from stepwatch.processes import own_module
from stepwatch.runs.client import Client
from stepwatch.runs.orders import Orders


@dataclass(frozen=True)
class DemoArguments:
    json: bool
    headless: bool


def add_arguments(parser: CommandParser) -> None:
    parser.add_json_flag()
    parser.add_argument("--headless", action="store_true", help="no UI; ends at the false claim")
    parser.set_body(run, DemoArguments)


def run(args: DemoArguments) -> int:
    if not args.headless:
        if args.json:
            raise StepwatchError("--json needs --headless", "the UI prints no document")
        require_terminal("add --headless to run the demo without it")
    with scratch_project() as project, chdir(project.root):
        argv = [*own_module(ScriptedAgent.MODULE)]
        if args.headless:
            argv.append("-p")
        orders = Orders(
            Mode.RUN,
            os.fsencode(project.root),
            argv=tuple(map(os.fsencode, argv)),
            overrides=Overrides((CHECK,)),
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
