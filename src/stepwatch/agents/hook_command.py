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
    """Seconds after which the agent gives up on a hook."""
    chosen = os.environ.get("STEPWATCH_HOOK_TIMEOUT", "")
    return min(max(int(chosen), 3), _MAX_TIMEOUT) if chosen.isdecimal() else _MAX_TIMEOUT


def hold_limit() -> float:
    """Seconds after which the supervisor refuses a held call. Its client would do so next."""
    return hook_timeout() - min(hook_timeout() / 2, 120)


def hook_command(socket: Path, fallback: str, *, installed: bool) -> str:
    timeout = hook_timeout()
    patience = str(timeout - min(timeout / 4, 60))
    mode = "installed" if installed else "run"
    client = [sys.executable, "-I", "-S", str(_CLIENT), str(socket), mode, patience, fallback]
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
    """One hook, as Claude Code and Codex both take it."""
    gates = moment == Moment.BEFORE_CALL
    fallback = render(Hook(moment), ORPHANED).decode() if gates else ""
    command = hook_command(socket, fallback, installed=installed)
    hook: dict[str, object] = {"type": "command", "command": command, "timeout": hook_timeout()}
    if gates:
        hook["onFailure"] = "block"  # For a client that is killed or cannot start.
    return hook


def is_hook_command(command: str) -> bool:
    return _CLIENT.name in command and "stepwatch" in command
