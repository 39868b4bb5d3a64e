"""`stepwatch status`"""

from argparse import Namespace
from typing import Any

from stepwatch.cli.output import print_json, say
from stepwatch.errors import StepwatchError
from stepwatch.store.project import current_folder, find_project
from stepwatch.supervisor.client import live_status


def main(args: Namespace) -> int:
    try:
        project = find_project(current_folder())
    except StepwatchError as error:
        status = {"state": "none", "step": None, "reason": error.message}
    else:
        none = {"state": "none", "step": None, "reason": "no run is live in this project"}
        status = live_status(project) or none
    show(status, as_json=args.json)
    return 0


def show(status: dict[str, Any], *, as_json: bool) -> None:
    if as_json:
        print_json(status)
        return
    parts = [status["state"], "" if status["step"] is None else f"step {status['step']}"]
    say(" · ".join(filter(None, [*parts, status["reason"]])), "bold")
    for call in status.get("pending", ()):
        say(f"pending: {call['tool']} {call['summary']}")
    for process in status.get("background", ()):
        say(f"still running: {process}")
    if "verdict" in status:
        say(f"verdict: {status['verdict'] or 'not verified'}")
    if message := status.get("message"):
        say(message)
