"""`stepwatch status`"""

from argparse import Namespace
from typing import Any

from stepwatch.cli.here import this_project
from stepwatch.cli.output import print_json, say
from stepwatch.store.project import NoProject
from stepwatch.store.usage import disk_use, size_text
from stepwatch.supervisor.client import live_status


def main(args: Namespace) -> int:
    status: dict[str, Any] = {"state": "none", "step": None, "reason": "no run is live here"}
    try:
        project = this_project()
    except NoProject as error:
        status["reason"] = error.message
    else:
        status = (live_status(project) or status) | {"disk_bytes": disk_use(project)}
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
    if "disk_bytes" in status:
        say(f"disk use: {size_text(status['disk_bytes'])}")
    if message := status.get("message"):
        say(message)
