"""The paths that one command writes, as it names them."""

import posixpath
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import Enum, auto
from itertools import pairwise

from stepwatch.shell import sed
from stepwatch.shell.arguments import Arguments
from stepwatch.shell.command import ShellCommand
from stepwatch.shell.places import UNKNOWN, absolute
from stepwatch.shell.wrappers import inline_code


class WriteKind(Enum):
    REPLACE = auto()
    EDIT = auto()
    REMOVE = auto()
    MOVE = auto()
    """It is taken away, and lives on under another name."""
    LINK = auto()
    FOLDER = auto()
    """An empty one is made, which changes nothing yet."""


class Certainty(Enum):
    CERTAIN = auto()
    LIKELY = auto()
    """It is the target of a program that may change nothing."""
    NAMED = auto()
    """A script that writes some file has this one's name in it."""


@dataclass(frozen=True)
class Write:
    path: str
    how: WriteKind
    certainty: Certainty = Certainty.CERTAIN
    displaces: bool = False
    """A link at the path gives way to a new file, and its target stays as it is."""
    points_to: str = ""
    """Of a symbolic link that is made."""
    moved_from: str = ""
    copied_from: str = ""


_IN_PLACE = re.compile(r"-[nErsuzp0lwa]*i.*|--in-place.*")
_CODE_WRITES = re.compile(
    r"""\.write_(?:text|bytes)\(|\bopen\([^()\n]{1,200},\s{0,9}(?:mode=)?["'][wa]|writeFileSync\("""
)
_CODE_TRIES_OUT = re.compile(r"tempfile|tmpdir|mkdtemp|\bassert")
_FILE_NAME = re.compile(r"""["']([\w./-]{1,200}\.[a-z]{1,4})["']""")
_MAX_NAMED_FILES = 20
_HOST = re.compile(r"[\w.@-]{2,}:")
_LITERAL = r"""\(\s*["'`]([^"'`\n{$]{1,300})["'`]"""
_CODE_REPLACES = re.compile(
    rf"""\bopen{_LITERAL},\s*(?:mode=)?["']w|\bPath{_LITERAL}\)\.write_"""
    rf"|\bwriteFile(?:Sync)?{_LITERAL}"
)
_CODE_ADDS = re.compile(
    rf"""\bopen{_LITERAL},\s*(?:mode=)?["'][ax]|\bappendFile(?:Sync)?{_LITERAL}"""
)
_CODE_REMOVES = re.compile(rf"\b(?:rmtree|os\.remove|os\.unlink|rmSync|unlinkSync){_LITERAL}")
_OUTPUTS = {
    # The options that name where it writes.
    "curl": "-o --output",
    "wget": "-O --output-document -P --directory-prefix",
    "sort": "-o --output",
    "unzip": "-d",
}
_BACKUP_SUFFIX = re.compile(r"-[anprsuzlE0]*i[.~_].*|--in-place=.+")
RSYNC_VALUED = "-e --rsh -f --filter --exclude --include --exclude-from --files-from"

_OTHERS = (
    "rm unlink rmdir shred rimraf trash tee truncate touch mv cp ln install rsync scp dd sed gsed"
    " perl ruby awk gawk tar patch git python node"
)
WRITERS = frozenset({*_OTHERS.split(), *_OUTPUTS})
_COMMON_SUBCOMMANDS = ("install", "patch")
"""After an unknown program, these are far more often its own subcommands."""


def writes_of(command: ShellCommand, is_folder: Callable[[str], bool]) -> list[Write]:
    """Gives the paths that a command writes or removes, as it names them."""
    name, rest = command.name, command.words[1:]
    if name == ">":
        return _each(rest, WriteKind.REPLACE)
    if name == ">>":
        return _each(rest, WriteKind.EDIT)
    if name not in WRITERS or "--help" in rest or "--dry-run" in rest:
        return []
    if command.wrapper and name in _COMMON_SUBCOMMANDS:
        return []
    match name:
        case "mv" | "cp" | "ln" | "install":
            return _copied(name, rest, is_folder)
        case "rsync" | "scp":
            return _synced(name, rest, is_folder)
        case "tar":
            return _by_tar(rest)
        case "git":
            return _by_git(command, is_folder)
        case "python" | "node":
            return _by_code(inline_code(tuple(command.words), command.text))
    return _by_operands(name, rest)


def _by_operands(name: str, rest: list[str]) -> list[Write]:
    """Gives the writes of a program that does one thing to each file that it names."""
    match name:
        case "rm" | "unlink" | "shred" | "rimraf":
            return _each(Arguments(rest, "-n -s").operands, WriteKind.REMOVE)
        case "rmdir" | "trash":
            return _each(Arguments(rest).operands, WriteKind.MOVE, Certainty.LIKELY)
        case "tee" if Arguments(rest).has("-a --append"):
            return _each(Arguments(rest).operands, WriteKind.EDIT)
        case "tee":
            return _each(Arguments(rest).operands, WriteKind.REPLACE)
        case "truncate":
            return _each(Arguments(rest, "-s --size -r --reference").operands, WriteKind.REPLACE)
        case "touch":
            return _each(
                Arguments(rest, "-d -t -r --date").operands, WriteKind.EDIT, Certainty.LIKELY
            )
        case "dd":
            return _each((word[3:] for word in rest if word.startswith("of=")), WriteKind.REPLACE)
    displaces = name in ("sed", "gsed", "perl", "ruby") and "--follow-symlinks" not in rest
    how = WriteKind.EDIT if _keeps_old_content(name, rest) else WriteKind.REPLACE
    return _each(_edited(name, rest), how, Certainty.LIKELY, displaces)


def edits_in_place(name: str, arguments: list[str]) -> bool:
    """Whether an editor such as `sed` is told to rewrite its files, and not to print."""
    if name in ("sed", "gsed"):
        return sed.edits_in_place(arguments)
    return any(map(_IN_PLACE.fullmatch, arguments))


def code_writes(code: str) -> list[Write]:
    """Gives what a short program may write, going by the file names in it.

    The path is `.` if it writes and names no file. A program that tries something out writes none.
    """
    if not _CODE_WRITES.search(code) or _CODE_TRIES_OUT.search(code):
        return []
    names = _FILE_NAME.findall(code)[:_MAX_NAMED_FILES]
    return _each(names or ["."], WriteKind.EDIT, Certainty.NAMED)


def _keeps_old_content(name: str, rest: list[str]) -> bool:
    """Whether what the file held lives on: in a patch, a backup or a download that is resumed."""
    if name == "curl":
        return Arguments(rest, "-o -H -d -X").has("-C --continue-at --no-clobber")
    if name == "wget":
        return not {"-c", "--continue", "-nc", "--no-clobber"}.isdisjoint(rest)
    if name == "patch" or any(map(_BACKUP_SUFFIX.fullmatch, rest)):
        return True
    has_bsd_suffix = any(a == "-i" and re.fullmatch(r"\.\w+", b) for a, b in pairwise(rest))
    return name == "sed" and has_bsd_suffix


def _by_tar(rest: list[str]) -> list[Write]:
    if rest and not rest[0].startswith("-"):  # Its first options need no dash.
        rest = [f"-{rest[0]}", *rest[1:]]
    given = Arguments(rest, "-f --file -C --directory -T --files-from -X --exclude-from --exclude")
    folders = given.values("-C --directory")
    if given.has("-x --extract"):
        return _each(folders, WriteKind.EDIT, Certainty.LIKELY)
    writes = []
    if given.has("-c --create"):
        writes += _each(given.values("-f --file"), WriteKind.REPLACE, Certainty.LIKELY)
    if given.has("--remove-files"):
        packed = list(given.operands)
        if given.has("-T --files-from"):
            packed.append(UNKNOWN)
        writes += _each((posixpath.join(*folders, path) for path in packed), WriteKind.REMOVE)
    return writes


def _edited(name: str, rest: list[str]) -> list[str]:
    """Gives the files that an editor rewrites, or that an option names as a program's output."""
    if name in _OUTPUTS:
        return Arguments(rest, _OUTPUTS[name]).values(_OUTPUTS[name])
    if name == "patch":
        return Arguments(rest, "-p -i -d -o -r").operands[:1]
    if name in ("awk", "gawk"):
        given = Arguments(rest, "-i -v -F -f")
        if "inplace" not in given.values("-i"):
            return []
        return given.operands_after_script("-f")
    if name in ("sed", "gsed"):
        return sed.edited_files(rest)
    if not edits_in_place(name, rest):
        return []
    without_suffix = [word for word in rest if not re.match(r"-[a-zA-Z0]*i[^e]", word)]
    return Arguments(without_suffix, "-e -E").operands_after_script("-e -E")


def _copied(name: str, rest: list[str], is_folder: Callable[[str], bool]) -> list[Write]:
    """Gives the writes of `cp`, `mv`, `ln` or `install`."""
    given = Arguments(rest, "-t --target-directory -S --suffix -m --mode -o -g")
    paths = given.operands + given.values("-t --target-directory")
    if name == "install" and given.has("-d"):
        return []
    if name == "ln" and len(paths) == 1:
        paths.append(".")
    if len(paths) < 2:
        return []
    *sources, to = paths
    targets = [to] * len(sources)
    if _copies_into(name, given, sources, to, is_folder):
        targets = [posixpath.join(to, posixpath.basename(path.rstrip("/"))) for path in sources]
    writes = [
        _copy_write(name, given, source, target)
        for source, target in zip(sources, targets, strict=True)
        if target not in ("", "-")
    ]
    if name == "mv":
        writes += _each(sources, WriteKind.MOVE)
    return writes


def _copies_into(
    name: str, given: Arguments, sources: list[str], to: str, is_folder: Callable[[str], bool]
) -> bool:
    """Whether the sources go into the target, and do not take its place."""
    if given.has("-T") or (name == "ln" and given.has("-n -h")):
        return False
    return given.has("-t --target-directory") or _is_target_folder(sources, to, is_folder)


def _is_target_folder(sources: list[str], to: str, is_folder: Callable[[str], bool]) -> bool:
    if len(sources) > 1 or to == ".":
        return True
    return to.endswith(("/", "..")) or is_folder(to)


def _copy_write(name: str, given: Arguments, source: str, target: str) -> Write:
    if name == "ln":
        if given.has("-s --symbolic") and not given.has("-r --relative"):
            return Write(target, WriteKind.LINK, points_to=source)
        return Write(target, WriteKind.LINK)
    certainty = Certainty.CERTAIN
    if given.has("-n --no-clobber -u --update"):
        certainty = Certainty.LIKELY
    if name == "mv":
        return Write(target, WriteKind.REPLACE, certainty, displaces=True, moved_from=source)
    displaces = name == "install" or given.has("--remove-destination")
    return Write(target, WriteKind.REPLACE, certainty, displaces, copied_from=source)


def _synced(name: str, rest: list[str], is_folder: Callable[[str], bool]) -> list[Write]:
    """Gives the place on this machine that `rsync` or `scp` copies each source to."""
    given = Arguments(rest, f"{RSYNC_VALUED} -i -P -o" if name == "scp" else RSYNC_VALUED)
    *sources, to = given.operands or [""]
    if given.has("-n --list-only") or _HOST.match(to) or to == "-":
        return []
    how = (
        WriteKind.EDIT if given.has("--ignore-existing -b --backup --append") else WriteKind.REPLACE
    )
    into = _is_target_folder(sources, to, is_folder)
    writes = []
    for source in sources:
        # With a slash at its end a source has no name here, and fills the target itself.
        base = posixpath.basename(source.rpartition(":")[2])
        target = posixpath.join(to, base) if into and base else to
        origin = UNKNOWN if _HOST.match(source) else source
        writes.append(Write(target, how, Certainty.LIKELY, copied_from=origin))
    return writes


def git_command(command: ShellCommand) -> tuple[str, str, list[str]]:
    """Gives the folder that git works in, its subcommand, and the arguments of that."""
    folder, words = command.folder, iter(command.words[1:])
    for word in words:
        name, equals, value = word.partition("=")
        if name in ("-C", "--work-tree", "--git-dir"):
            folder = absolute(folder, value if equals else next(words, "")).removesuffix("/.git")
        elif word in ("-c", "--namespace"):
            next(words, "")
        elif not word.startswith("-"):
            return folder, word, [*words]
    return folder, "", []


def _by_git(command: ShellCommand, is_folder: Callable[[str], bool]) -> list[Write]:
    folder, verb, rest = git_command(command)
    given = Arguments(rest, "-s --source -f --file" if verb in ("restore", "config") else "")
    paths = [absolute(folder, path) for path in given.operands]
    if given.has("-n --cached"):
        return []
    match verb:
        case "rm":  # What it removes is in the repo.
            return _each(paths, WriteKind.MOVE)
        case "mv":
            return _copied("mv", paths, is_folder)
        case "restore" if not given.has("-S --staged") or given.has("-W --worktree"):
            return _each(paths, WriteKind.EDIT, Certainty.LIKELY, displaces=True)
        case "checkout" if "--" in rest:
            files = paths[len(paths) - len(rest[rest.index("--") + 1 :]) :]
            return _each(files, WriteKind.EDIT, Certainty.LIKELY, displaces=True)
    return []


def _by_code(code: str) -> list[Write]:
    replaced = ["".join(groups) for groups in _CODE_REPLACES.findall(code)]
    edited = ["".join(groups) for groups in _CODE_ADDS.findall(code)]
    named = [write for write in code_writes(code) if write.path != "."]
    return [
        *_each(replaced, WriteKind.REPLACE, Certainty.LIKELY),
        *_each(edited, WriteKind.EDIT, Certainty.LIKELY),
        *_each(_CODE_REMOVES.findall(code), WriteKind.REMOVE, Certainty.LIKELY),
        *named,
    ]


def _each(
    paths: Iterable[str],
    how: WriteKind,
    certainty: Certainty = Certainty.CERTAIN,
    displaces: bool = False,
) -> list[Write]:
    return [Write(path, how, certainty, displaces) for path in paths if path not in ("", "-")]
