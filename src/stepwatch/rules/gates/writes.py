"""The paths that a call writes, replaces or deletes."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from stepwatch.model.calls import Action, Call
from stepwatch.shell.command import ShellCommand
from stepwatch.shell.evaluation.evaluator import commands_of
from stepwatch.shell.file_kinds import is_cache
from stepwatch.shell.places import MAYBE, UNKNOWN, Places, absolute, within
from stepwatch.shell.writers import How, Sure, Write, writes_of

DISK = re.compile(r"/dev/(?:[shv]d[a-z]|xvd|nvme|mmcblk|r?disk|md\d|dm-|mapper/|loop\d)")
_STREAM = re.compile(r"/dev/(?!shm/)|/proc/(?:self|\d+)/fd/")
_THROUGH = (How.REPLACE, How.EDIT)
"""They go through a link at the path."""
_WRITES_WHOLE = re.compile(r"(?:.*\.)?(?:write|create)(?:_?to)?(?:_?file)?", re.IGNORECASE)
_CREATES = re.compile(r"^command: create$", re.MULTILINE)
_PATCH_HEADER = re.compile(r"\*\*\* (?:Add File|Delete File|Move to): (.+)")


def written(call: Call, places: Places) -> list[str]:
    """Those that it is certain to, from the root where they lie in the project.

    A folder that goes away is followed by its files, where they can be seen. Caches are left out.
    """
    return _names((w for w in _all(call, places) if w.sure == Sure.CERTAIN), places)


def may_write(call: Call, places: Places) -> list[str]:
    """Also the targets of in-place editors, downloads and short scripts."""
    return _names(_all(call, places), places)


def _names(writes: Iterable[Write], places: Places) -> list[str]:
    paths = []
    for write in writes:
        goes = write.how in (How.REMOVE, How.MOVE)
        paths += [write.path, *(places.files_in(write.path) if goes else ())]
    names = (places.named(path) for path in paths if UNKNOWN not in path)
    return [*dict.fromkeys(name for name in names if not is_cache(name))]


def _all(call: Call, places: Places) -> Iterator[Write]:
    yield from by_tool(call, places)
    for command, then in in_turn(call, places):
        yield from by_command(command, then)


def in_turn(call: Call, places: Places) -> Iterator[tuple[ShellCommand, Places]]:
    """Each command that is not allowed outright, with the links as those before it leave them."""
    commands = commands_of(call, replace(places, allowed_commands=()))
    for n, command in enumerate(commands, 1):
        if not any(allows(command) for allows in places.allowed_commands):
            yield command, places
        places = _after(command, places) if n < len(commands) else places


def _after(command: ShellCommand, places: Places) -> Places:
    changed, moved = {}, {}
    for write in by_command(command, replace(places, allowed_paths=())):
        if write.sure == Sure.CERTAIN and (write.displaces or write.how not in _THROUGH):
            old = write.moved_from and _entry(absolute(command.folder, write.moved_from), places)
            target = write.points_to or (old and places.link_at(old))
            if target or places.link_at(write.path) or places.is_folder(write.path):
                changed[write.path] = "" if UNKNOWN in target else target
            if old:
                moved[write.path] = next(iter(places.origins(old)), old)
    if not (changed or moved):
        return places
    kept = {
        path: target
        for path, target in places.relinked.items()
        if not (target and any(within(path, gone) for gone in changed))
    }
    return replace(places, relinked=kept | changed, moved={**places.moved, **moved})


def by_tool(call: Call, places: Places) -> Iterator[Write]:
    """Its paths are absolute, with links followed, as those of `by_command` are."""
    for path in call.paths if call.action == Action.WRITE and not call.command else ():
        how = how_written(call, path)
        path = absolute(places.root, places.home + path[1:] if path[:2] == "~/" else path)
        if not (_STREAM.match(path) or is_allowed(places.resolve(path), places)):
            yield Write(places.resolve(path), how)


def by_command(command: ShellCommand, places: Places) -> Iterator[Write]:
    for write in writes_of(command, lambda path: places.is_folder(absolute(command.folder, path))):
        if MAYBE in write.path:
            write = replace(write, path=write.path.replace(MAYBE, ""), sure=Sure.LIKELY)
        whole = places.spelt(absolute(command.folder, write.path))
        if whole == UNKNOWN and is_cache(write.path):
            continue
        if _STREAM.match(whole) and not DISK.match(whole):
            continue
        follows = (write.how in _THROUGH and not write.displaces) or write.path.endswith("/")
        paths = places.expand(whole)
        for path in paths or ([whole] if write.how == How.REPLACE else []):
            real = places.resolve(path) if follows else _entry(path, places)
            if (not _STREAM.match(real) or DISK.match(real)) and not is_allowed(real, places):
                yield replace(write, path=real)


def _entry(path: str, places: Places) -> str:
    """With the links followed that lead to it, and not its own."""
    folder, name = posixpath.split(path)
    return places.spelt(posixpath.join(places.resolve(folder), name))


def is_allowed(path: str, places: Places) -> bool:
    return any(allows(places.named(path)) for allows in places.allowed_paths)


def how_written(call: Call, path: str) -> How:
    """Tells whether all that the file held goes. An edit has the text that it replaces."""
    if _WRITES_WHOLE.fullmatch(call.tool) or _CREATES.search(call.input):
        return How.REPLACE
    if "patch" in call.tool.lower() or "*** Begin Patch" in call.input:
        for named in _PATCH_HEADER.findall(call.input):
            if f"/{named.strip()}".endswith("/" + path.lstrip("/")):
                return How.REPLACE
    return How.EDIT
