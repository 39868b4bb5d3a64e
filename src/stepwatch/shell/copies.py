"""The files that a copy or a mirror of a folder replaces or deletes in one that exists.

Each function takes the command's own writes, with absolute paths.
"""

import posixpath
import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase

from stepwatch.shell.arguments import Arguments
from stepwatch.shell.command import ShellCommand
from stepwatch.shell.places import UNKNOWN, Places, absolute
from stepwatch.shell.writes import RSYNC_VALUED, Certainty, Write, WriteKind


def overwritten_in_folders(
    command: ShellCommand, writes: Iterable[Write], places: Places
) -> Iterator[Write]:
    """Yields the project's files that the source has too, or may have if it cannot be seen."""
    if command.name not in ("cp", "rsync", "scp"):
        return
    given = Arguments(command.words[1:], RSYNC_VALUED)
    if given.has("-n --no-clobber"):
        return
    for write in writes:
        if write.how != WriteKind.REPLACE or not places.is_ours(write.path):
            continue
        if not places.is_folder(write.path):
            continue
        sources = places.expand(absolute(command.folder, write.copied_from))
        if len(sources) > 1:
            name = posixpath.basename(write.path)
            sources = [source for source in sources if posixpath.basename(source) == name]
        for path in places.fitting(posixpath.join(write.path, UNKNOWN)):
            below = path.removeprefix(write.path)
            is_in_source = not all(places.is_absent(source + below) for source in sources)
            is_spared = _is_excluded(below, given.values("--exclude")) or places.allows_path(path)
            if below and is_in_source and not is_spared:
                yield Write(path, WriteKind.REPLACE, Certainty.LIKELY)


def _is_excluded(below: str, patterns: list[str]) -> bool:
    """Whether a pattern of `rsync` fits the path, or a folder on the way to it."""
    return any(fnmatchcase(f"{below}/", f"*/{pattern.strip('/')}/*") for pattern in patterns)


def mirrored(command: ShellCommand, writes: Iterable[Write], places: Places) -> list[str]:
    """Gives the folders that `rsync` deletes files in, and of the root each entry not excluded."""
    if not any(word.startswith("--del") and "delay-" not in word for word in command.words):
        return []
    given = Arguments(command.words[1:], RSYNC_VALUED)
    folders = [write.path for write in writes]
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
