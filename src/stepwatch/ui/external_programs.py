"""The user's own editor and shell, in the terminal that the screen gives up meanwhile."""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from stepwatch.errors import StepwatchError
from stepwatch.model.text import one_line
from stepwatch.ui.driver import TerminalDriver

_EDITORS_BY_ARGUMENTS = {
    "+{line} {file}": "vi vim nvim gvim mvim view nvi vis nano pico emacs emacsclient mg micro kak"
    " joe jed jove ne mcedit gedit pluma geany bbedit",
    "--goto {file}:{line}": "code code-insiders code-oss codium vscodium cursor windsurf",
    "{file}:{line}": "hx helix subl sublime_text zed zeditor atom pulsar",
    "--line {line} {file}": "idea pycharm charm webstorm goland clion rubymine rustrover phpstorm"
    " rider studio kate kwrite mate",
}
_ARGUMENTS_BY_EDITOR = {
    name: arguments.split()
    for arguments, names in _EDITORS_BY_ARGUMENTS.items()
    for name in names.split()
}


def editor_command(file: Path, line: int = 0) -> list[str]:
    """The command that opens a file at a line. The path is absolute, so it is never a flag."""
    words = _editor_words()
    arguments = _arguments_with_line(words) if line else ["{file}"]
    return [*words, *(argument.format(file=file, line=line) for argument in arguments)]


def _editor_words() -> list[str]:
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR", "")
    if shutil.which(editor):  # A path with spaces, and no quotes.
        return [editor]
    try:
        program, *arguments = shlex.split(editor) or ["vi"]
    except ValueError as error:
        raise StepwatchError(f"cannot read $EDITOR: {error}", "mend its quotes") from None
    return [os.path.expanduser(program), *arguments]


def _arguments_with_line(words: list[str]) -> list[str]:
    """How this editor is told a line. An unknown one is not: it might take that for a file."""
    linked = os.path.realpath(shutil.which(words[0]) or words[0])  # Debian's `editor` is a link.
    for word in (*words, linked):
        name = Path(word).name.partition(".")[0].lower()
        if name in _ARGUMENTS_BY_EDITOR:
            return _ARGUMENTS_BY_EDITOR[name]
    return ["{file}"]


def require_program(program: str, variable: str) -> None:
    """Raises if the program that an environment variable names is not installed."""
    if not shutil.which(program):
        problem = f'There is no program "{one_line(program, 60)}"'
        raise StepwatchError(problem, f"Set {variable} to one that is installed")


def run_in_terminal(
    terminal: TerminalDriver | None, argv: list[str], folder: Path, greeting: str = ""
) -> int:
    """Gives a program the terminal until it ends. Returns its exit code."""
    if terminal is None:
        raise StepwatchError(f'cannot start "{argv[0]}"', "the UI has no terminal to lend it")
    try:
        with terminal.released():
            if greeting:
                print(greeting, file=sys.__stdout__, flush=True)
            return subprocess.run(argv, cwd=folder).returncode
    except OSError as error:
        problem = f'cannot start "{argv[0]}": {error.strerror}'
        raise StepwatchError(problem, "check $EDITOR and $SHELL") from None
