"""The files that a program plainly writes. One that only may, such as a formatter, writes none."""

import posixpath
import re
from enum import Enum, auto

from msgspec import Struct

from stepwatch.shell.arguments import operands, program_name, skip_options
from stepwatch.shell.line import Invocation
from stepwatch.shell.sed import edited_files, edits_in_place
from stepwatch.shell.wrappers import inline_code


class WriteKind(Enum):
    WHOLE = auto()
    EDIT = auto()
    REMOVE = auto()
    FOLDER = auto()
    """An empty one, which changes nothing yet."""


class Write(Struct, frozen=True):
    path: str
    """From the program's folder; `.` where the line does not name the files."""
    how: WriteKind


_SOMEWHERE = [Write(".", WriteKind.EDIT)]
IN_PLACE = re.compile(r"-[nErsuzp0lwa]*i.*|--in-place.*")
_CODE_WRITES = re.compile(
    r"""\.write_(?:text|bytes)\(|\bopen\([^()\n]{1,200},\s{0,9}(?:mode=)?["'][wa]|writeFileSync\("""
)
_FILE_NAME = re.compile(r"""["']([\w./-]{1,200}\.[a-z]{1,4})["']""")


def writes(call: Invocation) -> list[Write]:
    found = [
        Write(path, WriteKind.EDIT if ">>" in op else WriteKind.WHOLE) for op, path in call.targets
    ]
    return found + _by_program(call)


def git_words(words: tuple[str, ...]) -> list[str]:
    """From git's subcommand on; empty for any other program."""
    is_git = program_name(words[0]) == "git"
    return skip_options(list(words[1:]), "-C -c --git-dir --work-tree") if is_git else []


def _by_program(call: Invocation) -> list[Write]:
    name, rest = program_name(call.words[0]), list(call.words[1:])
    match name:
        case "sed" | "gsed" if edits_in_place(rest):
            return _each(edited_files(rest), WriteKind.EDIT) or _SOMEWHERE
        case "perl" if any(map(IN_PLACE.fullmatch, rest)):
            scripted = {"-e", "-pe", "-ne"} & {*rest}
            files = [file for file in operands(rest, " ".join(scripted)) if file]
            return _each(files if scripted else files[1:], WriteKind.EDIT) or _SOMEWHERE
        case "tee":
            return _each(operands(rest), WriteKind.EDIT if "-a" in rest else WriteKind.WHOLE)
        case "mkdir":
            return _each(operands(rest, "-m"), WriteKind.FOLDER)
        case "rm" | "unlink":
            return _each(operands(rest), WriteKind.REMOVE)
        case "touch" | "truncate":
            return _each(operands(rest, "-s -d -t -r"), WriteKind.EDIT)
        case "mv" | "cp" | "ln":
            return _moved(operands(rest), name == "mv")
        case "patch" | "apply_patch" if "--dry-run" not in rest:
            return _SOMEWHERE
        case "git":
            return _git(git_words(call.words))
    return code_writes(inline_code(call.words, call.text))


def code_writes(code: str) -> list[Write]:
    """What a short program in Python or JavaScript writes, going by the file names in it."""
    if not (("write" in code or "open(" in code) and _CODE_WRITES.search(code)):
        return []
    if re.search(r"tempfile|tmpdir|mkdtemp|\bassert", code):
        return []
    return _each(_FILE_NAME.findall(code)[:20], WriteKind.EDIT) or _SOMEWHERE


def _moved(names: list[str], removes: bool) -> list[Write]:
    if len(names) < 2:
        return []
    *sources, to = names
    into = to.endswith("/") or to == "." or len(sources) > 1
    targets = [posixpath.join(to, posixpath.basename(s)) for s in sources] if into else [to]
    return _each(targets, WriteKind.EDIT) + _each(sources if removes else [], WriteKind.REMOVE)


def _git(words: list[str]) -> list[Write]:
    verb, rest = (words or [""])[0], words[1:]
    names, options = operands(rest, "-s --source"), set(rest)
    if options & {"--check", "--stat", "--cached", "--dry-run", "-n", "--help"}:
        return []
    match verb:
        case "mv":
            return _moved(names, removes=True)
        case "rm":
            return _each(names, WriteKind.REMOVE)
        case "restore" if "--staged" not in options or "--worktree" in options:
            return _each(names, WriteKind.EDIT)
        case "checkout" if "--" in options:
            return _each(rest[rest.index("--") + 1 :], WriteKind.EDIT)
        case "checkout" | "switch":
            same_tree = options & {"-b", "-B", "-c", "-C"} and len(names) < 2
            return [] if same_tree or not rest else _SOMEWHERE
        case "reset" if "--hard" in options:
            return _SOMEWHERE
        case "apply" | "am" | "merge" | "pull" | "rebase" | "cherry-pick" | "revert":
            return _SOMEWHERE
    return []


def _each(paths: list[str], how: WriteKind) -> list[Write]:
    return [Write("." if path == "{}" else path, how) for path in paths]
