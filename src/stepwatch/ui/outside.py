"""The user's own shell and editor, in the terminal that the UI gives up meanwhile."""

import os
import subprocess
import sys
from pathlib import Path

from textual.app import App

from stepwatch.errors import StepwatchError
from stepwatch.ui.terminal_app import BaseApp


def shell_command() -> list[str]:
    return [os.environ.get("SHELL") or "/bin/sh"]


def run_outside(app: App[None], argv: list[str], folder: Path, greeting: str = "") -> int:
    """Gives the program's exit code."""
    terminal = app.terminal if isinstance(app, BaseApp) else None
    if terminal is None:
        raise StepwatchError(f'cannot start "{argv[0]}"', "the UI has no terminal to lend it")
    try:
        with terminal.lent():
            if greeting:
                print(greeting, file=sys.__stdout__, flush=True)
            return subprocess.run(argv, cwd=folder).returncode
    except OSError as error:
        problem = f'cannot start "{argv[0]}": {error.strerror}'
        raise StepwatchError(problem, "check $EDITOR and $SHELL") from None
