"""Names as a disk spells them, where it takes `A` and `a` for the same."""

import os
from pathlib import Path

from stepwatch import system


class Spelling:
    """It lists each folder once, so it is good for one call of the agent."""

    def __init__(self) -> None:
        self._names: dict[str, dict[str, str]] = {}

    def of_path(self, path: str) -> str:
        """Gives an absolute path with each name that exists spelt as its folder lists it."""
        if not path.startswith("/"):
            return path
        spelt = "/"
        for name in path.split("/")[1:]:
            spelt = os.path.join(spelt, self._listing(spelt).get(system.folded(name), name))
        return spelt

    def _listing(self, folder: str) -> dict[str, str]:
        """Gives a folder's names by their folded form, or none if its disk does not fold."""
        if folder not in self._names:
            self._names[folder] = {}
            if os.path.isdir(folder) and system.folds_case(Path(folder)):
                self._names[folder] = {system.folded(name): name for name in _names_in(folder)}
        return self._names[folder]


def _names_in(folder: str) -> list[str]:
    try:
        return os.listdir(folder)
    except OSError:
        return []
