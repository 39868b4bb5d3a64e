"""The paths that a call writes, replaces or deletes."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from stepwatch.model.calls import Action, Call
from stepwatch.shell.command import ShellCommand
from stepwatch.shell.evaluation.evaluator import all_commands_of
from stepwatch.shell.file_kinds import is_cache
from stepwatch.shell.places import MAYBE, UNKNOWN, Places, absolute, within
from stepwatch.shell.writes import WRITERS, Certainty, Write, WriteKind, writes_of

DISK = re.compile(r"/dev/(?:[shv]d[a-z]|xvd|nvme|mmcblk|r?disk|md\d|dm-|mapper/|loop\d)")
_STREAM = re.compile(r"/dev/(?!shm/)|/proc/(?:self|\d+)/fd/")
_THROUGH = (WriteKind.REPLACE, WriteKind.EDIT)
"""These writes go through a link at the path."""
_WRITES_WHOLE = re.compile(r"(?:.*\.)?(?:write|create)(?:_?to)?(?:_?file)?", re.IGNORECASE)
_PATCH_HEADER = re.compile(r"\*\*\* (?:Add File|Delete File|Move to): (.+)")


def written(call: Call, places: Places) -> list[str]:
    """Gives the paths that a call is certain to write, from the root if they lie in the project.

    A folder that goes away is followed by its files, where they can be seen. Caches are left out.
    """
    return _names((w for w in _all(call, places) if w.certainty == Certainty.CERTAIN), places)


def may_write(call: Call, places: Places) -> list[str]:
    """Gives what `written` does, and the targets of editors, downloads and short scripts."""
    return _names(_all(call, places), places)


def _names(writes: Iterable[Write], places: Places) -> list[str]:
    paths = []
    for write in writes:
        paths.append(write.path)
        if write.how in (WriteKind.REMOVE, WriteKind.MOVE):
            paths += places.files_in(write.path)
    names = (places.named(path) for path in paths if UNKNOWN not in path)
    return [*dict.fromkeys(name for name in names if not is_cache(name))]


def _all(call: Call, places: Places) -> Iterator[Write]:
    yield from by_tool(call, places)
    for command, then in in_turn(call, places):
        yield from by_command(command, then)


def in_turn(call: Call, places: Places) -> Iterator[tuple[ShellCommand, Places]]:
    """Yields each command that is not allowed outright, with the places as it will find them."""
    commands = all_commands_of(call, places)
    for command in commands:
        if not places.allows_command(command):
            yield command, places
        if command is not commands[-1] and command.name in WRITERS:
            places = _after(command, places)


def _after(command: ShellCommand, places: Places) -> Places:
    """Gives the places with the links and moves that a command makes."""
    relinked, moved = {}, {}
    for write in by_command(command, replace(places, allowed_paths=())):
        keeps_entry = write.how in _THROUGH and not write.displaces
        if keeps_entry or write.certainty != Certainty.CERTAIN:
            continue
        target = write.points_to
        if write.moved_from:
            old = _entry(absolute(command.folder, write.moved_from), places)
            target = places.link_at(old)
            moved[write.path] = [*places.origins(old), old][0]
        if target or places.link_at(write.path) or places.is_folder(write.path):
            relinked[write.path] = "" if UNKNOWN in target else target
    if not (relinked or moved):
        return places
    kept = {
        path: target
        for path, target in places.relinked.items()
        if not (target and any(within(path, gone) for gone in relinked))
    }
    return replace(places, relinked=kept | relinked, moved={**places.moved, **moved})


def by_tool(call: Call, places: Places) -> Iterator[Write]:
    """Yields the writes of a file tool, with absolute paths and links followed."""
    if call.action != Action.WRITE or call.command:
        return
    for named in call.paths:
        path = places.home + named[1:] if named.startswith("~/") else named
        path = absolute(places.root, path)
        real = places.resolve(path)
        if not (_STREAM.match(path) or places.allows_path(real)):
            yield Write(real, how_written(call, named))


def by_command(command: ShellCommand, places: Places) -> Iterator[Write]:
    """Yields the writes of a command, with absolute paths, globs expanded and links followed."""
    for write in writes_of(command, lambda path: places.is_folder(absolute(command.folder, path))):
        if MAYBE in write.path:
            write = replace(write, path=write.path.replace(MAYBE, ""), certainty=Certainty.LIKELY)
        for path in _real_paths(write, command.folder, places):
            if not (_is_stream(path) or places.allows_path(path)):
                yield replace(write, path=path)


def _real_paths(write: Write, folder: str, places: Places) -> list[str]:
    whole = places.spelt(absolute(folder, write.path))
    if _is_stream(whole) or (whole == UNKNOWN and is_cache(write.path)):
        return []
    paths = places.expand(whole)
    if not paths and write.how == WriteKind.REPLACE:  # A glob with no match names a new file.
        paths = [whole]
    goes_through_link = write.how in _THROUGH and not write.displaces
    if goes_through_link or write.path.endswith("/"):
        return [places.resolve(path) for path in paths]
    return [_entry(path, places) for path in paths]


def _is_stream(path: str) -> bool:
    return bool(_STREAM.match(path)) and not DISK.match(path)


def _entry(path: str, places: Places) -> str:
    """Follows the links that lead to a path, and not one at the path itself."""
    folder, name = posixpath.split(path)
    return places.spelt(posixpath.join(places.resolve(folder), name))


def how_written(call: Call, path: str) -> WriteKind:
    """Tells whether all that the file held goes. An edit has the text that it replaces."""
    if _WRITES_WHOLE.fullmatch(call.tool) or "\ncommand: create\n" in f"\n{call.input}\n":
        return WriteKind.REPLACE
    if "patch" in call.tool.lower() or "*** Begin Patch" in call.input:
        for named in _PATCH_HEADER.findall(call.input):
            if f"/{named.strip()}".endswith("/" + path.lstrip("/")):
                return WriteKind.REPLACE
    return WriteKind.EDIT
