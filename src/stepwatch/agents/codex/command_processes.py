"""The processes of Codex's commands, known by the variables that it gives them and no others."""

import os
from collections.abc import Mapping
from contextlib import suppress

import psutil

from stepwatch import processes

SESSION = "CODEX_SESSION_ID"
THREAD = "CODEX_THREAD_ID"
CALL = "CODEX_TOOL_CALL_ID"


def is_command(env: Mapping[str, str]) -> bool:
    """Whether a process is a command of a Codex other than one that started stepwatch."""
    return env.get(THREAD) not in (None, os.environ.get(THREAD))


def any_lives(variable: str, value: str) -> bool:
    """Whether any process has this value in its environment."""
    for pid in reversed(psutil.pids()):
        with suppress(psutil.Error, OSError):
            if psutil.Process(pid).environ().get(variable) == value:
                return True
    return False


def any_is_hidden() -> bool:
    """Whether a Codex has a command whose variables do not show, as a shell's do not on macOS."""
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if process.cmdline() and not processes.environment(process):
                parent = process.parent()
                if parent and parent.name().startswith("codex"):
                    return True
    return False
