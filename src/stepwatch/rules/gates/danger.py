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
from stepwatch.rules.gates.writes import DISK, by_command, by_tool, in_turn
from stepwatch.shell.arguments import Arguments
from stepwatch.shell.command import ShellCommand
from stepwatch.shell.evaluation.elsewhere import run_elsewhere
from stepwatch.shell.evaluation.unknown_programs import DATA_VERBS, resembled_program, takes_data
from stepwatch.shell.file_kinds import is_cache, is_cache_folder
from stepwatch.shell.git_losses import history_loss
from stepwatch.shell.losses import database_file, program_loss
from stepwatch.shell.places import MAYBE, NO_ROOT, TEMPORARY, UNKNOWN, Places, absolute, within
from stepwatch.shell.tool_calls import command_line
from stepwatch.shell.writes import Certainty, Write, WriteKind

OUTSIDE_WRITE = "outside_write"
DESTRUCTIVE_GIT = "destructive_git"
DESTRUCTIVE_COMMAND = "destructive_command"
KINDS = (DESTRUCTIVE_COMMAND, DESTRUCTIVE_GIT, OUTSIDE_WRITE)
"""The gravest first."""

_HISTORY = re.compile(
    r"/\.git(?:/\*|/(?:objects|refs|logs|modules|lfs|packed-refs|HEAD)(?:/.*)?)?$"
)
_OWN_FILES = ("/.git/config", "/.git/index")
_VERBS = {WriteKind.REMOVE: "deletes", WriteKind.MOVE: "moves"}
_CHANGE_RIGHTS = ("chmod", "chown", "chgrp")


def danger(call: Call, places: Places) -> Ruling | None:
    """Gives the gravest reason to ask about a call, if there is one."""
    rulings = dangers(call, places)
    return rulings[0] if rulings else None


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
    for command, places_then in in_turn(call, places):
        yield from _of_program(command, earlier, places_then)
        yield from _of_remote_commands(command, places_then)
        yield from _of_files(command, places_then)
        yield from _of_writes(command, places_then, places)
        earlier.append(command)
    if is_clipped(call.command or call.input) and command_line(call):
        yield _ask(DESTRUCTIVE_COMMAND, f"is over {LIMIT:,} characters, too long to be read whole")


def _of_remote_commands(carrier: ShellCommand, places: Places) -> Iterator[Ruling]:
    """Judges what a command hands to a container or to another machine."""
    for command in run_elsewhere(carrier):
        yield from _of_program(command, [], places)
        if carrier.name == "ssh" and _deletes_lasting_folders(command):
            yield _ask(DESTRUCTIVE_COMMAND, "deletes folders on another machine")


def _of_writes(command: ShellCommand, places_then: Places, places_now: Places) -> Iterator[Ruling]:
    """Judges a command's writes. What it deletes after a move is also judged where it lies now."""
    for write in overwritten_in_folders(command, places_then):
        yield from _of_write(write, places_then)
    for write in by_command(command, places_then):
        removes = write.how == WriteKind.REMOVE
        if removes and UNKNOWN in write.path:
            yield from _of_unknown_delete(write, command, places_then)
        elif write.certainty != Certainty.NAMED:
            yield from _of_write(write, places_then)
            if removes:
                for origin in places_then.origins(write.path):
                    yield from _of_write(replace(write, path=origin), places_now)


def _of_program(
    command: ShellCommand, earlier: list[ShellCommand], places: Places
) -> Iterator[Ruling]:
    """Judges what a program destroys by its arguments, or the known program that it resembles."""
    name = command.name
    if loss := history_loss(command, earlier, places):
        yield _ask(DESTRUCTIVE_GIT, loss)
    if loss := program_loss(command):
        yield _ask(DESTRUCTIVE_COMMAND, loss)
    known = resembled_program(command.words)
    if not known or not command.wrapped:
        return
    if name in DATA_VERBS or takes_data(command.words):
        return
    same = structs.replace(command, words=[known, *command.words[1:]])
    for ruling in _of_program(same, earlier, places):
        yield _ask(ruling.kind, f"{ruling.reason}, if {name} works as {known} does")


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
    """Judges one write by where it lands, and by whether a checkpoint has what it replaces."""
    path, removes = write.path, write.how == WriteKind.REMOVE
    if is_cache(path) or path.startswith(UNKNOWN):
        return
    name = places.named(path)
    takes_own_folder = removes and path in places.inside and not is_cache_folder(path)
    if DISK.match(path):
        yield _ask(DESTRUCTIVE_COMMAND, f"writes to the disk {path}", name)
    elif removes and _takes(path, places.root):
        where = "" if path == places.root else f"{places.shown(path)}, and with it "
        yield _ask(DESTRUCTIVE_COMMAND, f"deletes {where}the whole project", name)
    elif takes_own_folder or places.is_outside(path):
        kind = DESTRUCTIVE_COMMAND if removes else OUTSIDE_WRITE
        verb = _VERBS.get(write.how, "writes")
        yield _ask(kind, f"{verb} {places.shown(path)}, outside the project", name)
    elif places.is_ours(path):
        yield from _of_write_in_project(write, name, places)


def _of_write_in_project(write: Write, name: str, places: Places) -> Iterator[Ruling]:
    path, removes = write.path, write.how == WriteKind.REMOVE
    if removes and _is_glob_for_git_folder(name):
        yield _ask(DESTRUCTIVE_GIT, "deletes .git, which holds the repo's history", ".git")
    elif "/.git/" in f"{path}/":
        loss = _loss_in_git_folder(write, places.shown(path))
        if loss and places.unsaved(path):
            yield _ask(DESTRUCTIVE_GIT, loss, name)
        elif write.how in _VERBS and _is_folder_of_packed_refs(path, places):
            reason = f"deletes {places.shown(path)}, which may break the repo"
            yield _ask(DESTRUCTIVE_GIT, reason, name)
    elif removes and places.unsaved(path):
        reason = f"deletes {places.shown(path)}, which no checkpoint has in full"
        yield _ask(DESTRUCTIVE_COMMAND, reason, name)
    elif write.how == WriteKind.REPLACE and places.is_old(path) and places.unsaved(path):
        reason = f"overwrites {places.shown(path)}, which no checkpoint has"
        yield _ask(DESTRUCTIVE_COMMAND, reason, name)


def _loss_in_git_folder(write: Write, shown: str) -> str | None:
    verb = _VERBS.get(write.how)
    if write.path.endswith(".lock"):
        return None
    if verb and _HISTORY.search(write.path):
        return f"{verb} {shown}, which holds the repo's history"
    if write.how == WriteKind.REMOVE and write.path.endswith(_OWN_FILES):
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


def _of_files(command: ShellCommand, places: Places) -> Iterator[Ruling]:
    """Judges what harms files without writing them in the plain way."""
    changes_rights = command.name in _CHANGE_RIGHTS
    harm, paths = _harmed_files(command, places)
    for named in paths:
        path = places.resolve(absolute(command.folder, named))
        is_lost = not changes_rights and places.is_ours(path) and places.unsaved(path)
        if path == UNKNOWN and command.name == "rsync":
            yield _ask(DESTRUCTIVE_COMMAND, f"{harm} a folder that cannot be known beforehand")
        elif places.is_outside(path) or (is_lost and path != places.root):
            reason = f"{harm} {places.shown(path)}, which no checkpoint has"
            yield _ask(DESTRUCTIVE_COMMAND, reason, places.named(path))


def _harmed_files(command: ShellCommand, places: Places) -> tuple[str, list[str]]:
    """Gives the harm in words that a path can follow, and those paths as the command names them."""
    if command.name in _CHANGE_RIGHTS:
        given = Arguments(command.words[1:])
        if given.has("-R --recursive"):
            return f"runs {command.name} on all of", given.operands[1:]
    elif command.name == "rsync":
        return "deletes files in", mirrored(command, places)
    elif database := database_file(command):
        file, harm = database
        if not places.is_absent(absolute(command.folder, file)):
            return harm, [file]
    return "", []


def _deletes_lasting_folders(command: ShellCommand) -> bool:
    """Whether it is a recursive `rm` of something outside the temp folders."""
    given = Arguments(command.words[1:])
    if command.name != "rm" or not given.has("-r -R"):
        return False
    paths = (absolute(command.folder, path) for path in given.operands)
    return any(not any(within(path, top) for top in TEMPORARY) for path in paths)


def _ask(kind: str, reason: str, path: str = "") -> Ruling:
    reason, path = reason.replace(MAYBE, "").replace(UNKNOWN, "…"), path.replace(UNKNOWN, "…")
    return Ruling(Decision.ASK, kind, one_line(reason), one_line(path, 1000))
