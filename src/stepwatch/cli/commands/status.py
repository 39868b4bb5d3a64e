"""`stepwatch status`"""

from __future__ import annotations

from argparse import Namespace

from stepwatch.cli.current_project import this_project
from stepwatch.cli.output import print_json, say
from stepwatch.runs.client import live_status
from stepwatch.store.project import NoProject
from stepwatch.store.usage import disk_use, size_text

TYPE_CHECKING = False  # `typing` is slow to load.
if TYPE_CHECKING:
    from typing import Any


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
    state = "" if status["state"] == "none" and "message" in status else status["state"]
    parts = [state, "" if status["step"] is None else f"step {status['step']}"]
    say(" · ".join(filter(None, [*parts, status["reason"]])), "bold")
    for call in status.get("pending", ()):
        say(f"pending: {call['tool']} {call['summary']}")
    for process in status.get("background", ()):
        say(f"still running: {process}")
    if "verdict" in status:
        say(f"verdict: {status['verdict'] or 'not verified'}")
    if status.get("unverified"):
        of = f"/{status['budget']}" if status["budget"] else ""
        say(f"unverified changes: {status['unverified']}{of} ({status['profile']})")
    for number, stage in enumerate(status.get("stages", ()), 1):
        say(f"stage {number}, {stage['name']}: {stage['state'].replace('_', ' ')}")
    if status.get("rule"):
        say("`resume` goes on, `resume --mute` also mutes this rule, and `deny` refuses the call")
    if "disk_bytes" in status:
        say(f"disk use: {size_text(status['disk_bytes'])}")
    if message := status.get("message"):
        say(message)
