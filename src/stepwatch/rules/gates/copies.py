"""The files that the copy of a folder replaces in a folder that exists."""

import posixpath
from collections.abc import Iterator
from fnmatch import fnmatchcase

from stepwatch.rules.gates.arguments import Arguments
from stepwatch.rules.gates.commands import Command
from stepwatch.rules.gates.places import UNKNOWN, Places, absolute
from stepwatch.rules.gates.writers import RSYNC_VALUED, How, Sure, Write
from stepwatch.rules.gates.writes import by_command, is_allowed


def overwritten_in_folders(command: Command, places: Places) -> Iterator[Write]:
    """Yields the project's files that the source has too, or may have if it cannot be seen."""
    if command.name not in ("cp", "rsync", "scp"):
        return
    given = Arguments(command.words[1:], RSYNC_VALUED)
    if given.has("-n --no-clobber"):
        return
    for write in by_command(command, places):
        if write.how != How.REPLACE or not places.is_ours(write.path):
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
            is_spared = _is_excluded(below, given.values("--exclude")) or is_allowed(path, places)
            if below and is_in_source and not is_spared:
                yield Write(path, How.REPLACE, Sure.LIKELY)


def _is_excluded(below: str, patterns: list[str]) -> bool:
    """Whether a pattern of `rsync` fits the path, or a folder on the way to it."""
    return any(fnmatchcase(f"{below}/", f"*/{pattern.strip('/')}/*") for pattern in patterns)
