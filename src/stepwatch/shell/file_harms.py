"""Programs that harm files otherwise than by writing or removing those that they name."""

from collections.abc import Iterable, Sequence

from msgspec import Struct

from stepwatch.shell.arguments import Arguments
from stepwatch.shell.command import ShellCommand
from stepwatch.shell.copies import mirrored
from stepwatch.shell.losses import database_file
from stepwatch.shell.places import TEMPORARY, Places, absolute, within
from stepwatch.shell.writes import Write

_CHANGE_RIGHTS = ("chmod", "chown", "chgrp")


class FileHarm(Struct, frozen=True):
    """What a command does to some files."""

    words: str
    """A path can follow them."""
    paths: Sequence[str]
    """As the command names them."""
    loses_content: bool = True
    empties_folders: bool = False


def file_harm(command: ShellCommand, writes: Iterable[Write], places: Places) -> FileHarm | None:
    """Tells of a recursive change of rights, a mirror that deletes, or a wiped database file."""
    if command.name in _CHANGE_RIGHTS:
        given = Arguments(command.words[1:])
        if not given.has("-R --recursive"):
            return None
        return FileHarm(f"runs {command.name} on all of", given.operands[1:], loses_content=False)
    if command.name == "rsync":
        return FileHarm("deletes files in", mirrored(command, writes, places), empties_folders=True)
    database = database_file(command)
    if database is None:
        return None
    file, words = database
    if places.is_absent(absolute(command.folder, file)):
        return None
    return FileHarm(words, [file])


def deletes_on_other_machine(carrier: ShellCommand, command: ShellCommand) -> bool:
    """Whether a command that `ssh` carries is a recursive `rm` outside the temp folders."""
    given = Arguments(command.words[1:])
    if carrier.name != "ssh" or command.name != "rm" or not given.has("-r -R"):
        return False
    paths = (absolute(command.folder, path) for path in given.operands)
    return any(not any(within(path, top) for top in TEMPORARY) for path in paths)


def may_be_subcommand(delete: ShellCommand) -> bool:
    """Whether an `rm` may be an unknown program's own subcommand, which takes no paths."""
    if delete.wrapper is None or "xargs" in delete.wrapped:
        return False
    return not Arguments(delete.words[1:]).has("-r -R --recursive -f")
