"""The user's own shell and editor, in the terminal that the UI gives up meanwhile."""

import os
import shlex
import signal
import subprocess
from pathlib import Path

from textual.app import App, SuspendNotSupported

from stepwatch.errors import StepwatchError


def shell_command() -> list[str]:
    return [os.environ.get("SHELL") or "/bin/sh"]


def editor_command(file: Path) -> list[str]:
    """The path is absolute, so that no file name can pass for an option."""
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"
    try:
        return [*shlex.split(editor), str(file)]
    except ValueError as error:
        raise StepwatchError(f"cannot read $EDITOR: {error}", "mend its quotes") from None


def run_outside(app: App[None], argv: list[str], folder: Path, greeting: str = "") -> None:
    failure = None
    interrupt = signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl+C is for the program.
    try:
        with app.suspend():
            if greeting:
                print(greeting, flush=True)
            try:
                subprocess.run(argv, cwd=folder)
            except OSError as error:
                failure = error.strerror
    except SuspendNotSupported:
        failure = "this terminal cannot be lent out"
    finally:
        signal.signal(signal.SIGINT, interrupt)
    if failure:
        raise StepwatchError(f'cannot start "{argv[0]}": {failure}', "check $EDITOR and $SHELL")
