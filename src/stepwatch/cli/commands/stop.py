"""`stepwatch stop` ends the run."""

from dataclasses import dataclass

from stepwatch.cli.agent_control import control_agent
from stepwatch.cli.parser import CommandParser
from stepwatch.runs.requests import Stop


@dataclass(frozen=True)
class StopArguments:
    json: bool


def add_arguments(parser: CommandParser) -> None:
    parser.add_json_flag()
    parser.set_body(run, StopArguments)


def run(args: StopArguments) -> int:
    return control_agent(Stop(), as_json=args.json)
