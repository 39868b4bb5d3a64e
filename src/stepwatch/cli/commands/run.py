"""`stepwatch run` starts an agent under supervision."""

import os
from dataclasses import dataclass

from stepwatch.agents.names import EXAMPLE_AGENT
from stepwatch.agents.registry import agent_for
from stepwatch.cli.cockpit import open_cockpit, start_daemon
from stepwatch.cli.current_project import this_project
from stepwatch.cli.headless import run_headless
from stepwatch.cli.output import has_terminal, require_terminal
from stepwatch.cli.parser import CommandParser
from stepwatch.cli.run_flags import RunFlags, add_run_flags, with_policy
from stepwatch.errors import StepwatchError
from stepwatch.model.states import Mode
from stepwatch.model.text import clip
from stepwatch.runs.orders import Orders
from stepwatch.verify.contract.assembly import overrides_of


@dataclass(frozen=True)
class RunArguments(RunFlags):
    json: bool
    headless: bool


def add_arguments(parser: CommandParser) -> None:
    parser.add_json_flag()
    parser.epilog = f"Example: stepwatch run -- {EXAMPLE_AGENT}"
    parser.add_argument("--headless", action="store_true", help="no UI; exits with the verdict")
    add_run_flags(parser)
    parser.set_body(run, RunArguments)


def run(args: RunArguments) -> int:
    argv = args.agent_argv
    agent = agent_for(argv)
    project = this_project()
    orders = Orders(
        Mode.RUN,
        os.fsencode(project.root),
        argv=tuple(map(os.fsencode, argv)),
        overrides=with_policy(
            overrides_of(
                args.check, args.done, retries=args.retries, require_proof=args.require_proof
            ),
            args,
        ),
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
