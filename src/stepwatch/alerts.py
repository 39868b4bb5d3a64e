"""What a terminal is sent to get its user's attention."""

import os
from pathlib import Path

from stepwatch.model.text import one_line

PUSH_TITLE, POP_TITLE = "\x1b[22;0t", "\x1b[23;0t"


def title(words: str) -> str:
    return f"\x1b]2;{one_line(words, 120)}\x07"


def call_for_user(project: str, message: str) -> str:
    """The bell, and a desktop notification in the one dialect that this terminal speaks."""
    head = f"stepwatch: {one_line(Path(project).name, 40)}".replace(";", ",")
    body, env = one_line(message, 200).replace(";", ","), os.environ
    if "KITTY_WINDOW_ID" in env or "kitty" in env.get("TERM", ""):
        note = f"\x1b]99;;{head}: {body}\x1b\\"
    elif "VTE_VERSION" in env or env.get("TERM", "").startswith(("rxvt", "foot")):
        note = f"\x1b]777;notify;{head};{body}\x07"
    else:
        note = f"\x1b]9;{head}: {body}\x07"
    if "TMUX" in env:  # It passes this on where `allow-passthrough` is set.
        note = "\x1bPtmux;" + note.replace("\x1b", "\x1b\x1b") + "\x1b\\"
    return f"\a{note}"
