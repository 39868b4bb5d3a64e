"""What the commands that hold and release the agent share. Kept light, since the user waits."""

from contextlib import closing

import msgspec

from stepwatch.cli.current_project import this_project
from stepwatch.cli.parser import CommandParser
from stepwatch.cli.show.status import show_status
from stepwatch.runs.client import Client, live_status, no_live_run
from stepwatch.runs.requests import Request


def add_account_flag(parser: CommandParser) -> None:
    text = "also tell the agent what went wrong in the steps that were rolled back"
    parser.add_argument("--account", action="store_true", help=text)


def control_agent(request: Request, *, as_json: bool) -> int:
    """Sends a request that needs a live run, and prints the state that it leads to."""
    project = this_project()
    client = Client.to(project)
    if client is None:
        raise no_live_run()
    with closing(client):
        message = client.ask(msgspec.to_builtins(request))
    status = live_status(project)
    if not status:
        status = {"state": "none", "step": None, "reason": "the run has ended"}
    show_status(status | {"message": message}, as_json=as_json)
    return 0
