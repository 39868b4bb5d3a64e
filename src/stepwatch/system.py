"""All that differs between Linux and macOS. No other module asks which system this is.

It loads little, since `stepwatch status` imports it.
"""

import os
import sys
import unicodedata
from pathlib import Path

IS_LINUX = sys.platform == "linux"
IS_MACOS = sys.platform == "darwin"


def folds_case(folder: Path) -> bool:
    """Whether a folder's disk takes `A` and `a` for the same name, as a Mac's does by default.

    It looks up one of the folder's entries under another case, and so writes nothing.
    """
    try:
        names = set(os.listdir(folder))
    except OSError:
        return IS_MACOS
    for name in names:
        if name.isascii() and name.swapcase() not in names:
            return os.path.lexists(folder / name.swapcase())
    return IS_MACOS


def folded(name: str) -> str:
    """Gives the one spelling of all those that a case-folding disk takes for this name."""
    return unicodedata.normalize("NFC", name.casefold())
