"""The built-in gates. They ask about what no checkpoint can undo, and about nothing else."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import replace
from fnmatch import fnmatchcase

from msgspec import structs

from stepwatch.model.calls import Call
from stepwatch.model.policy import Decision, Ruling
from stepwatch.model.text import MAX_TEXT_LENGTH, is_clipped, one_line
from stepwatch.rules.gates.writes import DISK, by_command, by_tool, in_turn
from stepwatch.shell.command import ShellCommand
from stepwatch.shell.copies import overwritten_in_folders
from stepwatch.shell.evaluation.elsewhere import run_elsewhere
from stepwatch.shell.evaluation.unknown_programs import DATA_VERBS, resembled_program, takes_data
from stepwatch.shell.file_harms import deletes_on_other_machine, file_harm, may_be_subcommand
from stepwatch.shell.file_kinds import is_cache, is_cache_folder
from stepwatch.shell.git_losses import history_loss
from stepwatch.shell.losses import program_loss
from stepwatch.shell.places import MAYBE, NO_ROOT, UNKNOWN, Places, absolute, within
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


def danger(call: Call, places: Places) -> Ruling | None:
    """Gives the gravest reason to ask about a call, if there is one."""
    rulings = dangers(call, places)
    return rulings[0] if rulings else None


def dangers(call: Call, places: Places) -> list[Ruling]:
    """Gives the first reason of each kind, gravest first, so that a muted kind hides no other."""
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
        writes = list(by_command(command, places_then))
        yield from _of_file_harm(command, writes, places_then)
        yield from _of_writes(command, writes, places_then, places)
        earlier.append(command)
    if is_clipped(call.command or call.input) and command_line(call):
        yield _ask(
            DESTRUCTIVE_COMMAND,
            f"is over {MAX_TEXT_LENGTH:,} characters, too long to be read whole",
        )


def _of_remote_commands(carrier: ShellCommand, places: Places) -> Iterator[Ruling]:
    """Judges what a command hands to a container or to another machine."""
    for command in run_elsewhere(carrier):
        yield from _of_program(command, [], places)
        if deletes_on_other_machine(carrier, command):
            yield _ask(DESTRUCTIVE_COMMAND, "deletes folders on another machine")


def _of_writes(
    command: ShellCommand, writes: list[Write], places_then: Places, places_now: Places
) -> Iterator[Ruling]:
    """Judges a command's writes. What it deletes after a move is also judged where it lies now."""
    for write in overwritten_in_folders(command, writes, places_then):
        yield from _of_write(write, places_then)
    for write in writes:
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
    if not folder and may_be_subcommand(command):
        return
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
    elif removes and _takes_in_root(path, places.root):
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
    """Whether a glob such as `.*` takes in `.git`. Only in a recording is it still unexpanded."""
    return name.startswith(".") and name != ".git" and fnmatchcase(".git", name)


def _takes_in_root(pattern: str, root: str) -> bool:
    """Whether a path or a glob stands for the root, or for a folder above it."""
    parts, wanted = pattern.rstrip("/").split("/"), root.split("/")
    return within(root, pattern) or (
        len(parts) <= len(wanted) and all(map(fnmatchcase, wanted, parts))
    )


def _of_file_harm(command: ShellCommand, writes: list[Write], places: Places) -> Iterator[Ruling]:
    """Judges what harms files without writing them in the plain way."""
    harm = file_harm(command, writes, places)
    if harm is None:
        return
    for named in harm.paths:
        path = places.resolve(absolute(command.folder, named))
        is_lost = harm.loses_content and places.is_ours(path) and places.unsaved(path)
        if path == UNKNOWN and harm.empties_folders:
            reason = f"{harm.words} a folder that cannot be known beforehand"
            yield _ask(DESTRUCTIVE_COMMAND, reason)
        elif places.is_outside(path) or (is_lost and path != places.root):
            reason = f"{harm.words} {places.shown(path)}, which no checkpoint has"
            yield _ask(DESTRUCTIVE_COMMAND, reason, places.named(path))


def _ask(kind: str, reason: str, path: str = "") -> Ruling:
    reason, path = reason.replace(MAYBE, "").replace(UNKNOWN, "…"), path.replace(UNKNOWN, "…")
    return Ruling(Decision.ASK, kind, one_line(reason), one_line(path, 1000))
