"""The command that opens a file at a line in the user's editor."""

import os
import shlex
import shutil
from pathlib import Path

from stepwatch.errors import StepwatchError

_WAYS = {
    "+{line} {file}": "vi vim nvim gvim mvim view nvi vis nano pico emacs emacsclient mg micro kak"
    " joe jed jove ne mcedit gedit pluma geany bbedit",
    "--goto {file}:{line}": "code code-insiders code-oss codium vscodium cursor windsurf",
    "{file}:{line}": "hx helix subl sublime_text zed zeditor atom pulsar",
    "--line {line} {file}": "idea pycharm charm webstorm goland clion rubymine rustrover phpstorm"
    " rider studio kate kwrite mate",
}
_BY_NAME = {name: way.split() for way, names in _WAYS.items() for name in names.split()}


def editor_command(file: Path, line: int = 0) -> list[str]:
    """The path is absolute, so that no file name can pass for an option.

    An editor that is not known gets the file alone: it might take a line for another file.
    """
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or ""
    try:
        words = [editor] if shutil.which(editor) else shlex.split(editor) or ["vi"]
    except ValueError as error:
        raise StepwatchError(f"cannot read $EDITOR: {error}", "mend its quotes") from None
    words[0] = os.path.expanduser(words[0])
    linked = os.path.realpath(shutil.which(words[0]) or words[0])  # Debian's `editor` is a link.
    names = (Path(word).name.partition(".")[0].lower() for word in (*words, linked))
    way = next((_BY_NAME[name] for name in names if line and name in _BY_NAME), ["{file}"])
    return [*words, *(word.format(file=file, line=line) for word in way)]
