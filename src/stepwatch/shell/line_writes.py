"""The files that a line plainly writes, as it is written.

A program that only may write, such as a formatter or a download, writes none here. The gates ask
`writes_of` about those too.
"""

from stepwatch.shell.arguments import operands, program_name
from stepwatch.shell.command import ShellCommand
from stepwatch.shell.git_commands import git_words
from stepwatch.shell.line import Invocation, read_line
from stepwatch.shell.wrappers import inline_code
from stepwatch.shell.writes import Write, WriteKind, code_writes, edits_in_place, writes_of

_UNNAMED_FILES = Write(".", WriteKind.EDIT)
_EDITORS = ("sed", "gsed", "perl")
_FILE_COMMANDS = ("tee", "rm", "unlink", "touch", "truncate", "mv", "cp", "ln")
_GIT_ONLY_LOOKS = frozenset({"--check", "--stat", "--cached", "--dry-run", "-n", "--help"})


def writes(call: Invocation) -> list[Write]:
    """Gives a program's writes, from its folder. The path is `.` where it names no files.

    Only a file that gets its whole text from the line counts as replaced.
    """
    redirected = [
        Write(path, WriteKind.EDIT if ">>" in operator else WriteKind.REPLACE)
        for operator, path in call.targets
    ]
    return redirected + _by_program(call)


def text_written(command: str) -> str:
    """Gives the text that a line prints into a file. Empty if it does not spell that out."""
    for call in read_line(command).invocations:
        program, *arguments = call.words
        if program == "tee" or (program == "cat" and call.targets):
            return call.text
        if program in ("echo", "printf") and call.targets:
            return call.text or " ".join(arguments)
    return ""


def _by_program(call: Invocation) -> list[Write]:
    name, rest = program_name(call.words[0]), list(call.words[1:])
    if name in _EDITORS and edits_in_place(name, rest):
        return _by_file_command(name, rest) or [_UNNAMED_FILES]
    if name in _FILE_COMMANDS:
        return _by_file_command(name, rest)
    if name == "mkdir":
        return [Write(path, WriteKind.FOLDER) for path in operands(rest, "-m")]
    if name in ("patch", "apply_patch") and "--dry-run" not in rest:
        return [_UNNAMED_FILES]
    if git := git_words(call.words):
        return _by_git(git[0], git[1:])
    return code_writes(inline_code(call.words, call.text))


def _by_file_command(name: str, rest: list[str]) -> list[Write]:
    found = []
    for write in writes_of(ShellCommand([name, *rest], "."), is_folder=lambda _: False):
        how = WriteKind.EDIT
        if write.how in (WriteKind.REMOVE, WriteKind.MOVE):
            how = WriteKind.REMOVE
        elif name == "tee":
            how = write.how
        found.append(Write("." if write.path == "{}" else write.path, how))
    return found


def _by_git(verb: str, rest: list[str]) -> list[Write]:
    names, options = operands(rest, "-s --source"), set(rest)
    if options & _GIT_ONLY_LOOKS:
        return []
    match verb:
        case "mv" | "rm":
            return _by_file_command(verb, names)
        case "restore" if "--staged" not in options or "--worktree" in options:
            return _by_file_command("touch", names)
        case "checkout" if "--" in options:
            return _by_file_command("touch", rest[rest.index("--") :])
        case "checkout" | "switch" if rest:
            only_makes_branch = options & {"-b", "-B", "-c", "-C"} and len(names) < 2
            return [] if only_makes_branch else [_UNNAMED_FILES]
        case "reset" if "--hard" in options:
            return [_UNNAMED_FILES]
        case "apply" | "am" | "merge" | "pull" | "rebase" | "cherry-pick" | "revert":
            return [_UNNAMED_FILES]
    return []
