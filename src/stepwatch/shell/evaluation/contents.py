"""The text that files hold and that commands print, as far as it can be read beforehand."""

import posixpath
import re
from collections.abc import Sequence

from stepwatch.shell.arguments import Arguments
from stepwatch.shell.command import MAX_CHARACTERS, KnownText, ShellCommand, join_texts
from stepwatch.shell.evaluation.line_filters import files_read, only_selects
from stepwatch.shell.evaluation.listings import matched
from stepwatch.shell.evaluation.state import SUBSTITUTED, ShellState
from stepwatch.shell.evaluation.stdin import printed
from stepwatch.shell.places import MAYBE, UNKNOWN, absolute

STANDARD_INPUT = ("-", "/dev/stdin")
_PRINT_NOTHING = ("cd", "pushd", "popd", "set", "read", "true", ":", "test", "sleep", "tee")
"""Nothing of their own, that is."""


def output_of(commands: Sequence[ShellCommand], shell: ShellState) -> KnownText:
    """Gives all that the commands of a pipe or a substitution may print."""
    return join_texts(_output(command, shell) for command in commands if command.name[:1] != ">")


def _output(command: ShellCommand, shell: ShellState) -> KnownText:
    if command.name in ("echo", "printf"):
        return KnownText(re.sub(r"\A(?:%[sb]\s*)+", "", printed(command)))
    if command.name == "pv":
        names = Arguments(command.words[1:], "-s -L -N -i").operands
    elif only_selects(command.words):
        names = files_read(command.words)
    elif command.name in _PRINT_NOTHING:
        names = []
    else:
        return KnownText(unread=command.name)
    files = text_of_files(names, command.folder, shell)
    if command.fed_by:
        return join_texts([output_of(command.fed_by[-1:], shell), files])
    return join_texts([KnownText(command.text), files])


def text_of_files(patterns: Sequence[str], folder: str, shell: ShellState) -> KnownText:
    """Gives what files will hold once the line's earlier commands have run."""
    names = (
        name
        for pattern in patterns
        if pattern not in (*STANDARD_INPUT, SUBSTITUTED)
        for name in matched(pattern.replace(MAYBE, ""), folder, shell.places)
    )
    return join_texts(
        _content(shell.places.resolve(absolute(folder, name)), shell) for name in names
    )


def _content(path: str, shell: ShellState) -> KnownText:
    places = shell.places
    if path in shell.contents:
        return shell.contents[path]
    if path == "/dev/null":
        return KnownText()
    name = posixpath.basename(path)
    may_be_made = UNKNOWN in shell.written and places.is_absent(path)
    if UNKNOWN in path:
        return KnownText(unread="a file that is not named")
    if shell.is_elsewhere or may_be_made:
        return KnownText(unread=name)
    text, is_whole = places.start_of(path)
    return KnownText(text, "" if is_whole else name)


def note_contents(command: ShellCommand, redirects: list[ShellCommand], shell: ShellState) -> None:
    """Remembers what a command puts into files, for later commands."""
    targets = [(each.words[1], each.name == ">>") for each in redirects]
    if command.name == "tee":
        names = [word for word in command.words[1:] if not word.startswith("-")]
        targets += [(name, "-a" in command.words) for name in names]
    for name, appends in targets:
        path = shell.places.resolve(absolute(shell.folder, name))
        if path == "/dev/null":
            continue
        before = _content(path, shell) if appends else KnownText()
        text = before
        if not before.unread:
            added = _output(command, shell)
            text = KnownText(f"{before.known}\n{added.known}", added.unread)
        if len(text.known) > MAX_CHARACTERS:
            text = KnownText(unread=posixpath.basename(path))
        shell.contents[path] = text
