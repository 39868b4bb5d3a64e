"""`stepwatch pause` holds the agent at the next step boundary."""

from dataclasses import dataclass

from stepwatch.cli.agent_control import control_agent
from stepwatch.cli.parser import CommandParser
from stepwatch.runs.requests import PauseAgent


@dataclass(frozen=True)
class PauseArguments:
    json: bool


def add_arguments(parser: CommandParser) -> None:
    parser.add_json_flag()
    parser.set_body(run, PauseArguments)


def run(args: PauseArguments) -> int:
    return control_agent(PauseAgent(), as_json=args.json)
