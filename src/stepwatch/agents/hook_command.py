"""The shell command that starts the hook client."""

import os
import shlex
import sys
from collections.abc import Callable
from pathlib import Path

from stepwatch.agents.hooks import ORPHANED, Answer, Hook, Moment

RUN_VARIABLE = "STEPWATCH_RUN"
"""Set to the run's id for an agent that stepwatch started, and so for all that it starts."""

_CLIENT = Path(__file__).with_name("hook_client.py")
_MAX_TIMEOUT = 2_000_000
"""23 days. Agents keep timeouts in milliseconds, in 31 bits."""


def hook_timeout() -> int:
    """Gives the seconds after which the agent gives up on a hook."""
    chosen = os.environ.get("STEPWATCH_HOOK_TIMEOUT", "")
    if not chosen.isdecimal():
        return _MAX_TIMEOUT
    return min(max(int(chosen), 3), _MAX_TIMEOUT)


def hold_limit() -> float:
    """Gives the seconds after which the supervisor refuses a held call, before its client would."""
    return hook_timeout() - min(hook_timeout() / 2, 120)


def hook_command(socket: Path, fallback: str, *, installed: bool) -> str:
    """Gives a hook's shell command. It prints `fallback` if the supervisor does not answer."""
    timeout = hook_timeout()
    client_timeout = str(timeout - min(timeout / 4, 60))
    mode = "installed" if installed else "run"
    client = [sys.executable, "-I", "-S", str(_CLIENT), str(socket), mode, client_timeout, fallback]
    if not installed:
        return f"exec {shlex.join(client)}"
    # Costs no Python when nobody watches, and stays harmless after stepwatch is uninstalled.
    tests = [f'-z "${RUN_VARIABLE}"', f"-S {shlex.quote(str(socket))}"]
    tests.append(f"-f {shlex.quote(str(_CLIENT))}")
    condition = " && ".join(f"[ {test} ]" for test in tests)
    return f"if {condition}; then exec {shlex.join(client)}; else cat >/dev/null; fi"


def command_hook(
    socket: Path, moment: Moment, render: Callable[[Hook, Answer], bytes], *, installed: bool
) -> dict[str, object]:
    """Gives the settings of one hook, in the shape that Claude Code and Codex share."""
    is_before_call = moment == Moment.BEFORE_CALL
    fallback = render(Hook(moment), ORPHANED).decode() if is_before_call else ""
    command = hook_command(socket, fallback, installed=installed)
    hook: dict[str, object] = {"type": "command", "command": command, "timeout": hook_timeout()}
    if is_before_call:
        hook["onFailure"] = "block"  # For a client that is killed or cannot start.
    return hook


def is_hook_command(command: str) -> bool:
    """Whether a command starts stepwatch's hook client, of this or any other install."""
    return _CLIENT.name in command and "stepwatch" in command
