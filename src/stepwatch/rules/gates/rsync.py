"""Where `rsync --delete` removes whatever its source does not have."""

import posixpath
import re
from fnmatch import fnmatchcase

from stepwatch.rules.gates.arguments import Arguments
from stepwatch.rules.gates.commands import Command
from stepwatch.rules.gates.places import Places
from stepwatch.rules.gates.writers import RSYNC_VALUED
from stepwatch.rules.gates.writes import by_command


def mirrored(command: Command, places: Places) -> list[str]:
    """Gives those folders. For the project's top, it gives each entry that is not excluded."""
    if not any(word.startswith("--del") and "delay-" not in word for word in command.words):
        return []
    given = Arguments(command.words[1:], RSYNC_VALUED)
    folders = [write.path for write in by_command(command, places)]
    if places.root in folders:
        folders += _entries_at_risk(given, places)
    return folders


def _entries_at_risk(given: Arguments, places: Places) -> list[str]:
    spared = [re.sub(r"^/|/\**$", "", pattern) for pattern in given.values("--exclude")]
    if given.has("--delete-excluded"):
        spared = []
    entries = [
        path for name in (".git", "*", ".*") for path in places.expand(f"{places.root}/{name}")
    ]
    return [
        path
        for path in entries
        if not places.link_at(path)
        and not any(fnmatchcase(posixpath.basename(path), pattern) for pattern in spared)
    ]
