"""Puts text on the user's clipboard: through the terminal, and through a program if one is here."""

import asyncio
import os
import shutil
import subprocess
from typing import NamedTuple

from textual.app import App

from stepwatch.errors import StepwatchError
from stepwatch.model.text import inert

MAX_TERMINAL_BYTES = 700_000
"""In base64 that stays under the megabyte at which tmux and most terminals give up."""


class _CopyProgram(NamedTuple):
    command: str
    variable: str
    """It is set where the program has a clipboard to reach."""
    encoding: str = "utf-8"


_PROGRAMS = (
    _CopyProgram("wl-copy", "WAYLAND_DISPLAY"),
    _CopyProgram("xclip -selection clipboard", "DISPLAY"),
    _CopyProgram("xsel --clipboard --input", "DISPLAY"),
    _CopyProgram("clip.exe", "WSL_DISTRO_NAME", "utf-16-le"),
    _CopyProgram("pbcopy", "PATH"),
)


async def copy(app: App[None], text: str) -> bool:
    """Copies the text. Returns whether a program took it: a terminal never says if it has.

    Control characters become signs, so that pasting it can type no key. Line ends stay.
    """
    text = "\r\n".join(map(inert, text.split("\r\n")))
    fits_terminal = len(text.encode()) <= MAX_TERMINAL_BYTES
    if fits_terminal:
        app.copy_to_clipboard(text)
    was_taken = await asyncio.to_thread(lambda: any(_give_to(one, text) for one in _PROGRAMS))
    if not was_taken and not fits_terminal:
        raise StepwatchError(
            f"That is over the {MAX_TERMINAL_BYTES // 1000} kB that a terminal copies",
            "Install wl-copy or xclip, or use `stepwatch diff`",
        )
    return was_taken


def _give_to(program: _CopyProgram, text: str) -> bool:
    argv = program.command.split()
    if not os.environ.get(program.variable) or not shutil.which(argv[0]):
        return False
    environment = dict(os.environ)
    if program.command == "pbcopy":  # It takes the encoding from the locale.
        environment["LC_CTYPE"] = "UTF-8"
    try:
        subprocess.run(
            argv,
            input=text.encode(program.encoding),
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env=environment,
            start_new_session=True,  # On X11 it stays to serve the text.
            timeout=3,
            check=True,
        )
    except (OSError, subprocess.SubprocessError):
        return False
    return True
