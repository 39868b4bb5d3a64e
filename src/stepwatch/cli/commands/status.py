"""`stepwatch status` says what the agent is doing. Shell prompts run it, so it must start fast."""

from stepwatch.cli.current_project import this_project
from stepwatch.cli.parser import CommandParser
from stepwatch.cli.show.status import show_status
from stepwatch.runs.client import live_status
from stepwatch.store.disk_use import disk_use
from stepwatch.store.project_lookup import NoProject


class StatusArguments:
    """A plain class, since `dataclasses` would add a third to the time that this command takes."""

    def __init__(self, json: bool) -> None:
        self.json = json


def add_arguments(parser: CommandParser) -> None:
    parser.add_json_flag()
    parser.set_body(run, StatusArguments)


def run(args: StatusArguments) -> int:
    show_status(_status(), as_json=args.json)
    return 0


def _status() -> dict[str, object]:
    try:
        project = this_project()
    except NoProject as error:
        return {"state": "none", "step": None, "reason": error.message}
    status = live_status(project)
    if not status:
        status = {"state": "none", "step": None, "reason": "no run is live here"}
    return status | {"disk_bytes": disk_use(project)}
