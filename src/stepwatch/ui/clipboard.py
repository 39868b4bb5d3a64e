"""Puts text on the user's clipboard: through the terminal, and through a program if one is here."""

import asyncio
import os
import shutil
import subprocess

from textual.app import App

from stepwatch.errors import StepwatchError
from stepwatch.model.text import inert

TERMINAL_MOST = 700_000
"""Bytes. In base64 that stays under the megabyte at which tmux and most terminals give up."""
_PROGRAMS = (
    ("WAYLAND_DISPLAY", "wl-copy", "utf-8"),
    ("DISPLAY", "xclip -selection clipboard", "utf-8"),
    ("DISPLAY", "xsel --clipboard --input", "utf-8"),
    ("WSL_DISTRO_NAME", "clip.exe", "utf-16-le"),
    ("PATH", "pbcopy", "utf-8"),
)
"""Each with the variable that says it has a clipboard to reach."""


async def copy(app: App[None], text: str) -> bool:
    """True if a program took it. A terminal never says whether it has.

    Control characters become signs, so that pasting it can type no key. Line ends stay.
    """
    text = "\r\n".join(map(inert, text.split("\r\n")))
    if fits := len(text.encode()) <= TERMINAL_MOST:
        app.copy_to_clipboard(text)
    taken = await asyncio.to_thread(_give_to_a_program, text)
    if not (taken or fits):
        raise StepwatchError(
            f"That is over the {TERMINAL_MOST // 1000} kB that a terminal copies",
            "Install wl-copy or xclip, or use `stepwatch diff`",
        )
    return taken


def _give_to_a_program(text: str) -> bool:
    for variable, command, encoding in _PROGRAMS:
        argv, nowhere = command.split(), subprocess.DEVNULL
        if os.environ.get(variable) and shutil.which(argv[0]):
            try:
                subprocess.run(
                    argv,
                    input=text.encode(encoding),
                    stdout=nowhere,
                    stderr=nowhere,
                    env=os.environ | {"LC_CTYPE": "UTF-8"} if command == "pbcopy" else None,
                    start_new_session=True,  # On X11 it stays to serve the text.
                    timeout=3,
                    check=True,
                )
            except (OSError, subprocess.SubprocessError):
                continue
            return True
    return False
