"""The text that files hold and that commands print, as far as it can be read beforehand."""

import posixpath
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from stepwatch.rules.gates.arguments import Arguments
from stepwatch.rules.gates.feeds import printed
from stepwatch.rules.gates.line_filters import files_read, only_selects
from stepwatch.rules.gates.listings import matched
from stepwatch.rules.gates.places import MAYBE, UNKNOWN, absolute
from stepwatch.rules.gates.words import Shell

if TYPE_CHECKING:
    from stepwatch.rules.gates.commands import Command

STANDARD_INPUT = ("-", "/dev/stdin")
SUBSTITUTED = "/dev/fd/63"
"""The word that `<(…)` becomes."""
_PRINT_NOTHING = ("cd", "pushd", "popd", "set", "read", "true", ":", "test", "sleep", "tee")
"""Nothing of their own, that is."""
_FILES_MOST = 200
_CHARACTERS_MOST = 5_000_000


@dataclass(frozen=True)
class Text:
    known: str = ""
    unread: str = ""
    """Where the rest comes from, in words. It is empty if all is known."""


def joined(texts: Iterable[Text]) -> Text:
    """Puts texts together, and stops reading once there are too many or they are too long."""
    parts, unread, size = list[str](), "", 0
    for text in texts:
        size += len(text.known)
        if len(parts) == _FILES_MOST or size > _CHARACTERS_MOST:
            unread = "too many files"
            break
        parts.append(text.known)
        unread = unread or text.unread
    return Text(";\n".join(filter(None, parts)), unread)


def output_of(commands: Sequence["Command"], shell: Shell) -> Text:
    """Gives all that the commands of a pipe or a substitution may print."""
    return joined(_output(command, shell) for command in commands if command.name[:1] != ">")


def _output(command: "Command", shell: Shell) -> Text:
    if command.name in ("echo", "printf"):
        return Text(re.sub(r"\A(?:%[sb]\s*)+", "", printed(command)))
    if command.name == "pv":
        names = Arguments(command.words[1:], "-s -L -N -i").operands
    elif only_selects(command.words):
        names = files_read(command.words)
    elif command.name in _PRINT_NOTHING:
        names = []
    else:
        return Text(unread=command.name)
    files = text_of_files(names, command.folder, shell)
    if command.fed_by:
        return joined([output_of(command.fed_by[-1:], shell), files])
    return joined([Text(command.text), files])


def text_of_files(patterns: Sequence[str], folder: str, shell: Shell) -> Text:
    """Gives what files will hold once the line's earlier commands have run."""
    names = (
        name
        for pattern in patterns
        if pattern not in (*STANDARD_INPUT, SUBSTITUTED)
        for name in matched(pattern.replace(MAYBE, ""), folder, shell.places)
    )
    return joined(_content(shell.places.resolve(absolute(folder, name)), shell) for name in names)


def _content(path: str, shell: Shell) -> Text:
    places = shell.places
    if path in shell.contents:
        return shell.contents[path]
    if path == "/dev/null":
        return Text()
    name = posixpath.basename(path)
    may_be_made = UNKNOWN in shell.written and places.is_absent(path)
    if UNKNOWN in path:
        return Text(unread="a file that is not named")
    if shell.is_elsewhere or may_be_made:
        return Text(unread=name)
    text, is_whole = places.start_of(path)
    return Text(text, "" if is_whole else name)


def note_contents(command: "Command", redirects: list["Command"], shell: Shell) -> None:
    """Remembers what a command puts into files, for later commands."""
    targets = [(each.words[1], each.name == ">>") for each in redirects]
    if command.name == "tee":
        names = [word for word in command.words[1:] if not word.startswith("-")]
        targets += [(name, "-a" in command.words) for name in names]
    for name, appends in targets:
        path = shell.places.resolve(absolute(shell.folder, name))
        if path == "/dev/null":
            continue
        before = _content(path, shell) if appends else Text()
        text = before
        if not before.unread:
            added = _output(command, shell)
            text = Text(f"{before.known}\n{added.known}", added.unread)
        if len(text.known) > _CHARACTERS_MOST:
            text = Text(unread=posixpath.basename(path))
        shell.contents[path] = text
