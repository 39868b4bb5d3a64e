"""The built-in gates. They ask about what no checkpoint can undo, and about nothing else."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import replace
from fnmatch import fnmatchcase

from msgspec import structs

from stepwatch.model.calls import Call
from stepwatch.model.policy import Decision, Ruling
from stepwatch.model.text import LIMIT, is_clipped, one_line
from stepwatch.rules.gates.copies import mirrored, overwritten_in_folders
from stepwatch.rules.gates.git import git_loss, jj_loss
from stepwatch.rules.gates.writes import DISK, by_command, by_tool, in_turn
from stepwatch.shell.arguments import Arguments
from stepwatch.shell.command import ShellCommand
from stepwatch.shell.evaluation.elsewhere import run_elsewhere
from stepwatch.shell.evaluation.unknown_programs import DATA_VERBS, program_stood_for, takes_data
from stepwatch.shell.file_kinds import is_cache
from stepwatch.shell.losses import database_file, program_loss
from stepwatch.shell.places import MAYBE, NO_ROOT, TEMPORARY, UNKNOWN, Places, absolute, within
from stepwatch.shell.tool_calls import command_line
from stepwatch.shell.writers import How, Sure, Write

OUTSIDE_WRITE = "outside_write"
DESTRUCTIVE_GIT = "destructive_git"
DESTRUCTIVE_COMMAND = "destructive_command"
KINDS = (DESTRUCTIVE_COMMAND, DESTRUCTIVE_GIT, OUTSIDE_WRITE)
"""The gravest first."""

_HISTORY = re.compile(
    r"/\.git(?:/\*|/(?:objects|refs|logs|modules|lfs|packed-refs|HEAD)(?:/.*)?)?$"
)
_OWN_FILES = ("/.git/config", "/.git/index")


def danger(call: Call, places: Places) -> Ruling | None:
    return next(iter(dangers(call, places)), None)


def dangers(call: Call, places: Places) -> list[Ruling]:
    """The first of each kind, gravest first, so that a muted kind hides no other."""
    found: dict[str, Ruling] = {}
    for ruling in _rulings(call, places):
        found.setdefault(ruling.kind, ruling)
    return [found[kind] for kind in KINDS if kind in found]


def _rulings(call: Call, places: Places) -> Iterator[Ruling]:
    for write in by_tool(call, places):
        yield from _of_write(write, places)
    earlier: list[ShellCommand] = []
    for command, then in in_turn(call, places):
        yield from _of_program(command, earlier, then)
        for each in run_elsewhere(command):
            yield from _of_program(each, [], then)
            if loss := _remote_loss(command, each):
                yield _ask(DESTRUCTIVE_COMMAND, loss)
        yield from _of_files(command, then)
        for write in overwritten_in_folders(command, then):
            yield from _of_write(write, then)
        for write in by_command(command, then):
            if write.how == How.REMOVE and UNKNOWN in write.path:
                yield from _of_unknown_delete(write, command, then)
            elif write.sure != Sure.NAMED:
                yield from _of_write(write, then)
                for origin in then.origins(write.path) if write.how == How.REMOVE else ():
                    yield from _of_write(replace(write, path=origin), places)
        earlier.append(command)
    if is_clipped(call.command or call.input) and command_line(call):
        yield _ask(DESTRUCTIVE_COMMAND, f"is over {LIMIT:,} characters, too long to be read whole")


def _of_program(
    command: ShellCommand, earlier: list[ShellCommand], places: Places
) -> Iterator[Ruling]:
    """Judges what a program destroys by its arguments, or the program that it stands in for."""
    if command.name == "git" and (loss := git_loss(command, earlier, places)):
        yield _ask(DESTRUCTIVE_GIT, loss)
    if command.name == "jj" and (loss := jj_loss(command, earlier)):
        yield _ask(DESTRUCTIVE_GIT, loss)
    if loss := program_loss(command):
        yield _ask(DESTRUCTIVE_COMMAND, loss)
    if not command.wrapped or command.name in DATA_VERBS or takes_data(command.words):
        return
    if known := program_stood_for(command.words):
        same = structs.replace(command, words=[known, *command.words[1:]])
        for ruling in _of_program(same, earlier, places):
            yield _ask(ruling.kind, f"{ruling.reason}, if {command.name} works as {known} does")


def _of_unknown_delete(write: Write, command: ShellCommand, places: Places) -> Iterator[Ruling]:
    """Asks if a path with an unknown part may turn out to be one that no checkpoint has."""
    path = write.path
    folder = posixpath.dirname(path.partition(UNKNOWN)[0])
    has_usual_options = Arguments(command.words[1:]).has("-r -R --recursive -f")
    if command.wrapper and not (folder or has_usual_options or "xargs" in command.wrapped):
        return  # Many programs have an `rm` of their own, which takes no paths.
    if folder and places.is_outside(path):
        yield from _of_write(write, places)
        return
    if not folder:
        may_lose = True
    elif places.is_ours(folder):
        fitting = (replace(write, path=each) for each in places.fitting(path))
        may_lose = any(any(_of_write(each, places)) for each in fitting)
    else:
        may_lose = not places.is_scratch(folder) and places.root != NO_ROOT
    if may_lose and not is_cache(path):
        which = f"{places.shown(path)}, which" if folder else "paths that"
        reason = f"deletes {which} cannot be known beforehand and may be in no checkpoint"
        yield _ask(DESTRUCTIVE_COMMAND, reason)


def _of_write(write: Write, places: Places) -> Iterator[Ruling]:
    path, removes = write.path, write.how == How.REMOVE
    if is_cache(path) or path.startswith(UNKNOWN):
        return
    name, shown = places.named(path), places.shown(path)
    if DISK.match(path):
        yield _ask(DESTRUCTIVE_COMMAND, f"writes to the disk {path}", name)
    elif removes and _takes(path, places.root):
        where = "" if path == places.root else f"{shown}, and with it "
        yield _ask(DESTRUCTIVE_COMMAND, f"deletes {where}the whole project", name)
    elif places.is_outside(path) or (removes and path in places.inside and _is_kept(path)):
        verb = {How.REMOVE: "deletes", How.MOVE: "moves"}.get(write.how, "writes")
        kind = DESTRUCTIVE_COMMAND if removes else OUTSIDE_WRITE
        yield _ask(kind, f"{verb} {shown}, outside the project", name)
    elif not places.is_ours(path):
        return
    elif removes and _is_glob_for_git_folder(name):
        yield _ask(DESTRUCTIVE_GIT, "deletes .git, which holds the repo's history", ".git")
    elif "/.git/" in f"{path}/":
        if (loss := _loss_in_git_folder(write, shown)) and places.unsaved(path):
            yield _ask(DESTRUCTIVE_GIT, loss, name)
        elif write.how in (How.REMOVE, How.MOVE) and _is_folder_of_packed_refs(path, places):
            yield _ask(DESTRUCTIVE_GIT, f"deletes {shown}, which may break the repo", name)
    elif removes and places.unsaved(path):
        yield _ask(DESTRUCTIVE_COMMAND, f"deletes {shown}, which no checkpoint has in full", name)
    elif write.how == How.REPLACE and places.is_old(path) and places.unsaved(path):
        yield _ask(DESTRUCTIVE_COMMAND, f"overwrites {shown}, which no checkpoint has", name)


def _loss_in_git_folder(write: Write, shown: str) -> str | None:
    verb = {How.REMOVE: "deletes", How.MOVE: "moves"}.get(write.how)
    if write.path.endswith(".lock"):
        return None
    if verb and _HISTORY.search(write.path):
        return f"{verb} {shown}, which holds the repo's history"
    if write.how == How.REMOVE and write.path.endswith(_OWN_FILES):
        return f"deletes {shown}, which no checkpoint has"
    is_object = "/.git/objects/" in write.path and "/objects/info/" not in write.path
    if is_object or write.path.endswith("/.git/index"):
        return f"rewrites {shown}, which may corrupt the repo"
    return None


def _is_folder_of_packed_refs(path: str, places: Places) -> bool:
    """Whether it is among refs that are all packed. Without `.git/refs`, git sees no repo."""
    repo, refs, _ = path.partition("/.git/refs")
    return bool(refs) and places.is_folder(path) and not places.unsaved(f"{repo}{refs}/heads")


def _is_glob_for_git_folder(name: str) -> bool:
    """Such as `.*`, in a recording. A live run has expanded it."""
    return name.startswith(".") and name != ".git" and fnmatchcase(".git", name)


def _takes(pattern: str, root: str) -> bool:
    """The path or glob stands for the root, or for a folder above it."""
    parts, wanted = pattern.rstrip("/").split("/"), root.split("/")
    return within(root, pattern) or (
        len(parts) <= len(wanted) and all(map(fnmatchcase, wanted, parts))
    )


def _is_kept(folder: str) -> bool:
    """Of the folders that count as inside, a cache may be deleted whole."""
    return not re.search(r"(?i:caches?|\.npm|DerivedData)$", folder)


def _of_files(command: ShellCommand, places: Places) -> Iterator[Ruling]:
    """What harms files without writing them in the plain way."""
    name, paths, deed = command.name, [], ""
    if name in ("chmod", "chown", "chgrp"):
        given = Arguments(command.words[1:])
        paths, deed = given.operands[1:] * given.has("-R --recursive"), f"runs {name} on all of"
    elif name == "rsync":
        paths, deed = mirrored(command, places), "deletes files in"
    elif database := database_file(command):
        file, deed = database
        paths = [] if places.is_absent(absolute(command.folder, file)) else [file]
    for path in paths:
        path = places.resolve(absolute(command.folder, path))
        is_lost = not name.startswith("ch") and places.is_ours(path) and places.unsaved(path)
        if path == UNKNOWN and name == "rsync":
            yield _ask(DESTRUCTIVE_COMMAND, f"{deed} a folder that cannot be known beforehand")
        elif places.is_outside(path) or (is_lost and path != places.root):
            reason = f"{deed} {places.shown(path)}, which no checkpoint has"
            yield _ask(DESTRUCTIVE_COMMAND, reason, places.named(path))


def _remote_loss(carrier: ShellCommand, command: ShellCommand) -> str | None:
    if carrier.name != "ssh" or command.name != "rm":
        return None
    given = Arguments(command.words[1:])
    paths = (absolute(command.folder, path) for path in given.operands)
    lasting = any(not any(within(path, top) for top in TEMPORARY) for path in paths)
    return "deletes folders on another machine" if lasting and given.has("-r -R") else None


def _ask(kind: str, reason: str, path: str = "") -> Ruling:
    reason, path = reason.replace(MAYBE, "").replace(UNKNOWN, "…"), path.replace(UNKNOWN, "…")
    return Ruling(Decision.ASK, kind, one_line(reason), one_line(path, 1000))
