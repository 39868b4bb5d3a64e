"""The paths that one command writes, as it names them."""

import posixpath
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import Enum, auto
from itertools import pairwise

from stepwatch.shell.arguments import Arguments
from stepwatch.shell.command import ShellCommand
from stepwatch.shell.places import UNKNOWN, absolute
from stepwatch.shell.sed import edited_files
from stepwatch.shell.wrappers import inline_code
from stepwatch.shell.writes import IN_PLACE, code_writes


class How(Enum):
    REPLACE = auto()
    EDIT = auto()
    REMOVE = auto()
    MOVE = auto()
    """It is taken away, and lives on under another name."""
    LINK = auto()


class Sure(Enum):
    CERTAIN = auto()
    LIKELY = auto()
    """It is the target of a program that may change nothing."""
    NAMED = auto()
    """A script that writes some file has this one's name in it."""


@dataclass(frozen=True)
class Write:
    path: str
    how: How
    sure: Sure = Sure.CERTAIN
    displaces: bool = False
    """A link at the path gives way to a new file, and its target stays as it is."""
    points_to: str = ""
    """Of a symbolic link that is made."""
    moved_from: str = ""
    copied_from: str = ""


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
    name, rest = command.name, command.words[1:]
    if name in (">", ">>"):
        return _each(rest, How.EDIT if name == ">>" else How.REPLACE)
    if name not in WRITERS or "--help" in rest or "--dry-run" in rest:
        return []
    if command.wrapper and name in _COMMON_SUBCOMMANDS:
        return []
    match name:
        case "rm" | "unlink" | "shred" | "rimraf":
            return _each(Arguments(rest, "-n -s").operands, How.REMOVE)
        case "rmdir" | "trash":
            return _each(Arguments(rest).operands, How.MOVE, Sure.LIKELY)
        case "tee":
            given = Arguments(rest)
            return _each(given.operands, How.EDIT if given.has("-a --append") else How.REPLACE)
        case "truncate":
            return _each(Arguments(rest, "-s --size -r --reference").operands, How.REPLACE)
        case "touch":
            return _each(Arguments(rest, "-d -t -r --date").operands, How.EDIT, Sure.LIKELY)
        case "dd":
            return _each((word[3:] for word in rest if word.startswith("of=")), How.REPLACE)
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
    displaces = name in ("sed", "gsed", "perl", "ruby") and "--follow-symlinks" not in rest
    how = How.EDIT if _keeps_old_content(name, rest) else How.REPLACE
    return _each(_edited(name, rest), how, Sure.LIKELY, displaces)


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
    rest = [word if word.startswith("-") else f"-{word}" for word in rest[:1]] + rest[1:]
    given = Arguments(rest, "-f --file -C --directory -T --files-from -X --exclude-from --exclude")
    folders = given.values("-C --directory")
    if given.has("-x --extract"):
        return _each(folders, How.EDIT, Sure.LIKELY)
    writes = []
    if given.has("-c --create"):
        writes += _each(given.values("-f --file"), How.REPLACE, Sure.LIKELY)
    if given.has("--remove-files"):
        packed = given.operands + [UNKNOWN] * given.has("-T --files-from")
        writes += _each((posixpath.join(*folders, path) for path in packed), How.REMOVE)
    return writes


def _edited(name: str, rest: list[str]) -> list[str]:
    if name in _OUTPUTS:
        return Arguments(rest, _OUTPUTS[name]).values(_OUTPUTS[name])
    if name == "patch":
        return Arguments(rest, "-p -i -d -o -r").operands[:1]
    if name in ("awk", "gawk"):
        given = Arguments(rest, "-i -v -F -f")
        return given.operands[not given.has("-f") :] if "inplace" in given.values("-i") else []
    if name in ("sed", "gsed"):
        return edited_files(rest)
    if not any(map(IN_PLACE.fullmatch, rest)):
        return []
    scripts = "-e -E"
    plain = [word for word in rest if not re.match(r"-[a-zA-Z0]*i[^e]", word)]
    given = Arguments(plain, scripts)
    return given.operands[not given.has(scripts) :]


def _copied(name: str, rest: list[str], is_folder: Callable[[str], bool]) -> list[Write]:
    given = Arguments(rest, "-t --target-directory -S --suffix -m --mode -o -g")
    paths = given.operands + given.values("-t --target-directory")
    if name == "install" and given.has("-d"):
        return []
    if name == "ln" and len(paths) == 1:
        paths.append(".")
    if len(paths) < 2:
        return []
    *sources, to = paths
    into = len(sources) > 1 or to.endswith(("/", "..")) or to == "." or is_folder(to)
    into = (into or given.has("-t --target-directory")) and not given.has("-T")
    into = into and not (name == "ln" and given.has("-n -h"))
    names = [posixpath.basename(path.rstrip("/")) for path in sources]
    targets = [posixpath.join(to, each) for each in names] if into else [to]
    sure = Sure.LIKELY if given.has("-n --no-clobber -u --update") else Sure.CERTAIN
    pairs = [pair for pair in zip(targets, sources, strict=True) if pair[0] not in ("", "-")]
    if name == "ln":
        is_plain = given.has("-s --symbolic") and not given.has("-r --relative")
        return [Write(to, How.LINK, points_to=old * is_plain) for to, old in pairs]
    if name == "mv":
        made = [Write(to, How.REPLACE, sure, True, moved_from=old) for to, old in pairs]
        return made + _each(sources, How.MOVE)
    displaces = name == "install" or given.has("--remove-destination")
    return [Write(to, How.REPLACE, sure, displaces, copied_from=old) for to, old in pairs]


def _synced(name: str, rest: list[str], is_folder: Callable[[str], bool]) -> list[Write]:
    """Gives the place on this machine that `rsync` or `scp` copies each source to."""
    given = Arguments(rest, f"{RSYNC_VALUED} -i -P -o" if name == "scp" else RSYNC_VALUED)
    *sources, to = given.operands or [""]
    if given.has("-n --list-only") or _HOST.match(to) or to == "-":
        return []
    how = How.EDIT if given.has("--ignore-existing -b --backup --append") else How.REPLACE
    into = len(sources) > 1 or to.endswith(("/", "..")) or to == "." or is_folder(to)
    writes = []
    for source in sources:
        # With a slash at its end a source has no name here, and fills the target itself.
        base = posixpath.basename(source.rpartition(":")[2])
        target = posixpath.join(to, base) if into and base else to
        origin = UNKNOWN if _HOST.match(source) else source
        writes.append(Write(target, how, Sure.LIKELY, copied_from=origin))
    return writes


def git_command(command: ShellCommand) -> tuple[str, str, list[str]]:
    """The folder that it works in, its subcommand, and the arguments of that."""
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
            return _each(paths, How.MOVE)
        case "mv":
            return _copied("mv", paths, is_folder)
        case "restore" if not given.has("-S --staged") or given.has("-W --worktree"):
            return _each(paths, How.EDIT, Sure.LIKELY, displaces=True)
        case "checkout" if "--" in rest:
            files = paths[len(paths) - len(rest[rest.index("--") + 1 :]) :]
            return _each(files, How.EDIT, Sure.LIKELY, displaces=True)
    return []


def _by_code(code: str) -> list[Write]:
    replaced = ["".join(groups) for groups in _CODE_REPLACES.findall(code)]
    edited = ["".join(groups) for groups in _CODE_ADDS.findall(code)]
    named = [write.path for write in code_writes(code) if write.path != "."]
    return [
        *_each(replaced, How.REPLACE, Sure.LIKELY),
        *_each(edited, How.EDIT, Sure.LIKELY),
        *_each(_CODE_REMOVES.findall(code), How.REMOVE, Sure.LIKELY),
        *_each(named, How.EDIT, Sure.NAMED),
    ]


def _each(
    paths: Iterable[str], how: How, sure: Sure = Sure.CERTAIN, displaces: bool = False
) -> list[Write]:
    return [Write(path, how, sure, displaces) for path in paths if path not in ("", "-")]
