"""`stepwatch deny` refuses the pending call."""

from dataclasses import dataclass

from stepwatch.cli.agent_control import control_agent
from stepwatch.cli.parser import CommandParser
from stepwatch.model.text import valid_unicode
from stepwatch.runs.requests import Deny


@dataclass(frozen=True)
class DenyArguments:
    json: bool
    message: str


def add_arguments(parser: CommandParser) -> None:
    parser.add_json_flag()
    parser.add_argument(
        "-m", "--message", default="", metavar="REASON", help="the agent reads this"
    )
    parser.set_body(run, DenyArguments)


def run(args: DenyArguments) -> int:
    return control_agent(Deny(None, valid_unicode(args.message)), as_json=args.json)
