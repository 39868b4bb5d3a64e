"""`stepwatch resume` hands control back to the agent."""

from dataclasses import dataclass

from stepwatch.cli.agent_control import add_account_flag, control_agent
from stepwatch.cli.parser import CommandParser
from stepwatch.model.text import valid_unicode
from stepwatch.runs.requests import Resume


@dataclass(frozen=True)
class ResumeArguments:
    json: bool
    message: str
    account: bool
    mute: bool


def add_arguments(parser: CommandParser) -> None:
    parser.add_json_flag()
    parser.add_argument("-m", "--message", default="", metavar="NOTE", help="a note for the agent")
    add_account_flag(parser)
    text = "mute the rule that holds it, for this run"
    parser.add_argument("--mute", action="store_true", help=text)
    parser.set_body(run, ResumeArguments)


def run(args: ResumeArguments) -> int:
    request = Resume(valid_unicode(args.message), args.account, args.mute)
    return control_agent(request, as_json=args.json)
