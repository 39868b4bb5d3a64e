"""Prints what a run is doing. Kept light: `status` imports it."""

from __future__ import annotations

from stepwatch.cli.output import print_json, say
from stepwatch.store.disk_use import size_text

TYPE_CHECKING = False  # `typing` is slow to load.
if TYPE_CHECKING:
    from typing import Any


def show_status(status: dict[str, Any], *, as_json: bool) -> None:
    if as_json:
        print_json(status)
        return
    say(_headline(status), "bold")
    for call in status.get("pending", ()):
        say(f"pending: {call['tool']} {call['summary']}")
    for process in status.get("background", ()):
        say(f"still running: {process}")
    _show_checks(status)
    if status.get("rule"):
        say("`resume` goes on, `resume --mute` also mutes this rule, and `deny` refuses the call")
    if "disk_bytes" in status:
        say(f"disk use: {size_text(status['disk_bytes'])}")
    if status.get("message"):
        say(status["message"])


def _headline(status: dict[str, Any]) -> str:
    parts = []
    has_just_ended = status["state"] == "none" and "message" in status
    if not has_just_ended:
        parts.append(status["state"])
    if status["step"] is not None:
        parts.append(f"step {status['step']}")
    if status["reason"]:
        parts.append(status["reason"])
    return " · ".join(parts)


def _show_checks(status: dict[str, Any]) -> None:
    if "verdict" in status:
        say(f"verdict: {status['verdict'] or 'not verified'}")
    if status.get("unverified"):
        count = str(status["unverified"])
        if status["budget"]:
            count += f"/{status['budget']}"
        say(f"unverified changes: {count} ({status['profile']})")
    for number, stage in enumerate(status.get("stages", ()), 1):
        say(f"stage {number}, {stage['name']}: {stage['state'].replace('_', ' ')}")
