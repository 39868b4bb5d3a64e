"""`stepwatch step` lets exactly one call through."""

from dataclasses import dataclass

from stepwatch.cli.agent_control import control_agent
from stepwatch.cli.parser import CommandParser
from stepwatch.runs.requests import StepOnce


@dataclass(frozen=True)
class StepArguments:
    json: bool


def add_arguments(parser: CommandParser) -> None:
    parser.add_json_flag()
    parser.set_body(run, StepArguments)


def run(args: StepArguments) -> int:
    return control_agent(StepOnce(), as_json=args.json)
