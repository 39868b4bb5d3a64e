"""What a terminal is sent to get its user's attention."""

import os
from pathlib import Path

from stepwatch.model.text import one_line

PUSH_TITLE = "\x1b[22;0t"
POP_TITLE = "\x1b[23;0t"
BELL = "\a"


def title(words: str) -> str:
    """Gives the sequence that sets the terminal's title."""
    return f"\x1b]2;{one_line(words, 120)}\x07"


def notification(project: str, message: str) -> str:
    """Gives the bell, and a desktop notification in the one dialect that this terminal speaks."""
    heading = f"stepwatch: {one_line(Path(project).name, 40)}".replace(";", ",")
    body = one_line(message, 200).replace(";", ",")
    terminal = os.environ.get("TERM", "")
    if "KITTY_WINDOW_ID" in os.environ or "kitty" in terminal:
        sequence = f"\x1b]99;;{heading}: {body}\x1b\\"
    elif "VTE_VERSION" in os.environ or terminal.startswith(("rxvt", "foot")):
        sequence = f"\x1b]777;notify;{heading};{body}\x07"
    else:
        sequence = f"\x1b]9;{heading}: {body}\x07"
    if "TMUX" in os.environ:  # It passes this on where `allow-passthrough` is set.
        sequence = "\x1bPtmux;" + sequence.replace("\x1b", "\x1b\x1b") + "\x1b\\"
    return BELL + sequence
