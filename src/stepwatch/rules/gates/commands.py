"""Every command that a call would run, with its folder, its variables and what is fed to it."""

import posixpath
import re
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import TYPE_CHECKING

from stepwatch.model.calls import Call
from stepwatch.readers.shell.pieces import parsed_pieces
from stepwatch.readers.shell.powershell import as_posix
from stepwatch.readers.shell.syntax import (
    SHELLS,
    inline_script,
    operands,
    program_name,
    skip_options,
    unwrapped,
)
from stepwatch.rules.gates import fd
from stepwatch.rules.gates.aliases import git_alias
from stepwatch.rules.gates.cmdlets import cmd_as_powershell, posix_words
from stepwatch.rules.gates.command_line import command_line, is_powershell
from stepwatch.rules.gates.find import filled, run_by
from stepwatch.rules.gates.gnu import without_prefix
from stepwatch.rules.gates.listings import listed_by, matched
from stepwatch.rules.gates.places import UNKNOWN, Places, absolute
from stepwatch.rules.gates.words import Shell, source
from stepwatch.rules.gates.wrappers import READERS, possible_commands, possible_scripts
from stepwatch.rules.workdir import workdir

if TYPE_CHECKING:
    from tree_sitter import Node

_DEEPEST, _MOST_NODES, _MOST_ROUNDS = 240, 20_000, 20
_NESTED = _DEEPEST // 10
"""What a script or a function inside the line adds to the depth, so that recursion soon ends."""
_WRITING = (">", ">>", ">|", "&>", "&>>", ">&")
_MORE_WRAPPERS = {"doas": "-u", "builtin": "", "setsid": "", "busybox": "", "ionice": "-c -n"}
_MORE_WRAPPERS |= {"caffeinate": "-t -w", "watch": "-n"}
_POWERSHELLS = ("pwsh", "powershell")
_POWERSHELL_COMMAND = re.compile(r"-c(?:om\w*)?", re.IGNORECASE)


@dataclass(frozen=True)
class Command:
    words: list[str]
    """Seen through wrappers. A redirection is a command too: its operator and its path."""
    folder: str
    wrapped: list[str] = field(default_factory=list)
    text: str = ""
    """What it reads, where the line spells that out."""
    fed_by: tuple["Command", ...] = ()
    """The commands before it in a pipe."""
    holds: tuple["Command", ...] = ()
    """Those that are substituted in its words."""
    program_at: int = 0
    """Where its program stands in `wrapped`, which is the command as it is written."""
    wrapper: "Command | None" = None
    """The unknown program in whose words it stands and which may run it, or an alias for it."""

    @property
    def name(self) -> str:
        return program_name(self.words[0])


def commands_of(call: Call, places: Places) -> list[Command]:
    line = command_line(call)
    if not line:
        return []
    folder = places.cwd or places.root
    if named := workdir(call):
        folder = absolute(folder, named)
    found = commands_in(line, Shell(places, folder, is_powershell=is_powershell(call)))
    return [one for one in found if not any(allows(one) for allows in places.allowed_commands)]


def commands_in(script: str, shell: Shell) -> list[Command]:
    walk = _Walk()
    walk.script(script, shell, 0)
    return walk.found


@dataclass(frozen=True)
class _Input:
    text: str = ""
    commands: tuple[Command, ...] = ()


_NOTHING = _Input()


class _Walk:
    def __init__(self) -> None:
        self.found: list[Command] = []
        self._functions: dict[str, Node] = {}
        self._left = _MOST_NODES

    def script(self, text: str, shell: Shell, depth: int) -> None:
        if depth >= _DEEPEST:
            return
        if shell.is_powershell:
            text = as_posix(text)
        for root in parsed_pieces(text):
            self._visit(root, shell, _NOTHING, depth + _NESTED)

    def _visit(self, node: "Node", shell: Shell, fed: _Input, depth: int) -> None:
        self._left -= 1
        if depth > _DEEPEST or self._left < 0 or not node.named_child_count:
            return
        depth += 1
        match node.type:
            case "command":
                self._command(node, [], shell, fed, depth)
            case "redirected_statement":
                self._redirected(node, shell, fed, depth)
            case "pipeline":
                self._pipeline(node, shell, fed, depth)
            case "for_statement":
                self._loop(node, shell, depth)
            case "function_definition":
                self._functions[source(node.named_children[0])] = node.named_children[-1]
            case kind:
                inner = shell.child() if kind == "subshell" or "substitution" in kind else shell
                for child in node.named_children:
                    self._visit(child, inner, fed, depth)
                if kind == "variable_assignment":
                    name, _, value = shell.word(node).partition("=")
                    shell.variables[name.rstrip("+")] = UNKNOWN if "+" in name else value

    def _pipeline(self, node: "Node", shell: Shell, fed: _Input, depth: int) -> None:
        """The grammar reads `a && b > c | d` as a pipe from the whole list."""
        for child in node.named_children:
            first = len(self.found)
            self._visit(child, shell, fed, depth)
            if last := _as_written(self.found[first:])[-1:]:
                fed = _Input(_printed(last[0]), (*fed.commands, *last))

    def _loop(self, node: "Node", shell: Shell, depth: int) -> None:
        name, listed = node.named_children[0], node.children_by_field_name("value")
        for each in listed:
            self._visit(each, shell, _NOTHING, depth)
        values = [word for each in listed for word in shell.words(each)] or [UNKNOWN]
        paths = [path for value in values for path in matched(value, shell.folder, shell.places)]
        if len(paths) <= _MOST_ROUNDS:  # Otherwise one round with a glob stands for them all.
            values = paths
        for value in values[:_MOST_ROUNDS]:
            shell.variables[source(name)] = value
            self._visit(node.named_children[-1], shell, _NOTHING, depth)

    def _redirected(self, node: "Node", shell: Shell, fed: _Input, depth: int) -> None:
        body = node.child_by_field_name("body")
        redirects = [child for child in node.named_children if child.type.endswith("_redirect")]
        while body and body.type in ("list", "pipeline"):  # They belong to its last command.
            *before, last = body.named_children
            first = len(self.found)
            for child in before:
                self._visit(child, shell, fed, depth)
            if body.type == "pipeline" and (run := _as_written(self.found[first:])):
                fed = _Input(_printed(run[-1]), tuple(run[-len(before) :]))
            body = last
        following = []
        for heredoc in [each for each in redirects if each.type == "heredoc_redirect"]:
            for child in heredoc.named_children:
                if child.type == "heredoc_body":
                    fed = _Input(source(child))
                    self._visit(child, shell, _NOTHING, depth)
                elif child.type == "file_redirect":
                    redirects.append(child)
                elif not child.type.startswith("heredoc_"):
                    following.append(child)
        if body and body.type == "command":
            self._command(body, redirects, shell, fed, depth)
        else:
            self._redirect(redirects, shell)
            if body:
                self._visit(body, shell, fed, depth)
        for child in following:
            self._visit(child, shell, fed if child.type == "pipeline" else _NOTHING, depth)

    def _redirect(self, redirects: list["Node"], shell: Shell) -> None:
        for redirect in redirects:
            operator = next((child.type for child in redirect.children if not child.is_named), "")
            to = redirect.child_by_field_name("destination")
            if to and operator in _WRITING:
                path = shell.word(to)
                if not (operator == ">&" and (path.isdigit() or path in ("-", UNKNOWN))):
                    words = [">>" if ">>" in operator else ">", path]
                    self.found.append(Command(words, shell.folder))

    def _command(
        self, node: "Node", redirects: list["Node"], shell: Shell, fed: _Input, depth: int
    ) -> None:
        redirects = [*node.children_by_field_name("redirect"), *redirects]
        parts = [child for child in node.named_children if not child.type.endswith("_redirect")]
        first = len(self.found)
        for child in node.named_children:
            self._visit(child, shell.child(), _NOTHING, depth)
        for redirect in redirects:
            targets = redirect.children_by_field_name("destination")
            parts += targets[1:]  # The grammar takes later arguments for more targets.
            for target in targets if redirect.parent != node else ():
                self._visit(target, shell, _NOTHING, depth)
            if redirect.type == "herestring_redirect":
                fed = _Input(shell.word(redirect.named_children[-1]))
            elif redirect.type == "file_redirect" and source(redirect).startswith("<"):
                fed = _Input(UNKNOWN)
        holds = tuple(self.found[first:])
        self._redirect(redirects, shell)
        self._run([word for part in parts for word in shell.words(part)], shell, fed, holds, depth)

    def _run(
        self, wrapped: list[str], shell: Shell, fed: _Input, holds: tuple[Command, ...], depth: int
    ) -> None:
        command = self._add(wrapped, shell, fed, holds, depth)
        if command is None or command.name in self._functions:
            return
        _obey(shell, command)
        first, inner = len(self.found), shell.child()
        inner.folder = command.folder
        for words in possible_commands(command.words):
            self._add(words, inner, fed, holds, depth)
        for script in possible_scripts(command.words):
            self.script(script, inner.child(), depth)
        self._put_behind(command, first)

    def _put_behind(self, wrapper: Command, first: int) -> None:
        self.found[first:] = [replace(each, wrapper=wrapper) for each in self.found[first:]]

    def _add(
        self, wrapped: list[str], shell: Shell, fed: _Input, holds: tuple[Command, ...], depth: int
    ) -> Command | None:
        """Adds a command, and all that it is known to run."""
        words = _unwrapped(wrapped, shell.places)
        if not words or depth > _DEEPEST:
            return None
        wrappers = wrapped[: -len(words)]
        if any(program_name(without_prefix(word)) == "xargs" for word in wrappers):
            words, fed = _with_listed(words, wrappers, fed, shell.places), _NOTHING
        if (same := posix_words(words, with_aliases=shell.is_powershell)) != words:
            words = _with_piped_files(same, fed, shell.places)
        if not words:
            return None
        folder = _folder(wrappers, shell)
        command = Command(words, folder, wrapped, fed.text, fed.commands, holds, len(wrappers))
        self.found.append(command)
        name, rest = command.name, words[1:]
        inner = shell if name == "eval" else shell.child()
        inner.folder = command.folder
        if (script := _script(command)) is not None:
            given = rest[rest.index(script) + 2 :] if script in rest else []
            inner.is_powershell = name in (*_POWERSHELLS, "cmd")
            self.script(script, inner if name == "eval" else _given(inner, given), depth)
        elif body := self._functions.get(name):
            self._visit(body, _given(inner, rest), fed, depth + _NESTED)
        elif name == "git" and (alias := git_alias(words, command.folder, shell.places)):
            first = len(self.found)
            self.script(alias, inner, depth + _NESTED)
            self._put_behind(command, first)
        elif name == "find":
            for each in run_by(rest, command.folder, shell.places):
                self._run(each, inner, _NOTHING, (), depth + _NESTED)
        elif name in fd.NAMES:
            for each in fd.run_by_fd(rest, command.folder, shell.places):
                self._run(each, inner, _NOTHING, (), depth + _NESTED)
        return command


def _as_written(commands: list[Command]) -> list[Command]:
    """Leaves out redirections, and what an unknown program only may run."""
    return [each for each in commands if each.wrapped and not each.wrapper]


def _unwrapped(words: list[str], places: Places) -> list[str]:
    """Gives the words from the program on that the known wrappers run."""
    while words := unwrapped(words):
        folder, name = posixpath.split(words[0])
        plain_name = without_prefix(places.comparable(name).removesuffix(".exe"))
        if plain_name and plain_name != name:
            words = [posixpath.join(folder, plain_name), *words[1:]]
        elif name in _MORE_WRAPPERS:
            words = skip_options(words[1:], _MORE_WRAPPERS[name])
        else:
            break
    return words


def _folder(wrappers: list[str], shell: Shell) -> str:
    for option, value in pairwise(wrappers):
        if option in ("-C", "--chdir", "--directory"):
            return absolute(shell.folder, value)
    return shell.folder


def _script(command: Command) -> str | None:
    name, rest = command.name, command.words[1:]
    if (script := inline_script(command.words)) is not None:
        return script
    if name in _POWERSHELLS:
        for at, word in enumerate(rest, 1):
            if _POWERSHELL_COMMAND.fullmatch(word):
                return " ".join(rest[at:])
        return command.text or None
    if name == "cmd":
        return cmd_as_powershell(rest)
    if " " in command.words[0] and command.program_at:
        return " ".join(command.words)  # As in `watch "git status"`.
    if name == "trap" and rest:
        return rest[0]
    if name == "su" and "-c" in rest[:-1]:
        return rest[rest.index("-c") + 1]
    return command.text if name in SHELLS and command.text and reads_script(command) else None


def reads_script(command: Command) -> bool:
    """The interpreter runs what it is fed."""
    rest = command.words[1:]
    others = {"-n", "-c"} if command.name in SHELLS else {"-c", "-e", "-m", "-mjson.tool"}
    if others & {*rest[: len(rest) - len(skip_options(rest))]}:
        return False
    return rest[:1] in (["-"], ["-s"], ["/dev/stdin"]) or not operands(rest, "-o -euo -eo")


def _given(shell: Shell, arguments: list[str]) -> Shell:
    shell.variables |= {str(n): value for n, value in enumerate(arguments, 1)}
    shell.variables["@"] = " ".join(arguments) or UNKNOWN
    return shell


def _printed(command: Command) -> str:
    if command.name in ("echo", "printf"):
        return " ".join(skip_options(command.words[1:])).replace("\\n", "\n")
    return command.text if command.words == ["cat"] else ""


def _listed(fed: _Input, places: Places) -> list[str]:
    """Gives the paths that come down a pipe, or globs for them."""
    if fed.commands:
        paths = listed_by([each.words for each in fed.commands], fed.commands[0].folder, places)
        if paths is not None:
            return paths
    return fed.text.split() or [UNKNOWN]


def _with_piped_files(words: list[str], fed: _Input, places: Places) -> list[str]:
    """Adds the files that a cmdlet with no path of its own takes from a pipe."""
    if words[0] == "rm" and words[-1] == "--" and fed.commands:
        return [*words, *_listed(fed, places)]
    return words


def _with_listed(words: list[str], wrappers: list[str], fed: _Input, places: Places) -> list[str]:
    """Adds the arguments that `xargs` gives."""
    if program_name(words[0]) in READERS:  # Then `find` need not be asked.
        return words
    paths = _listed(fed, places)
    for option, value in zip(wrappers, [*wrappers[1:], ""], strict=True):
        if option.startswith("-I"):
            return filled(words, option[2:] or value, paths)
    return [*words, *paths]


def _obey(shell: Shell, command: Command) -> None:
    """What a builtin changes for the commands after it."""
    name, rest = command.name, command.words[1:]
    if name == "popd" or (name == "cd" and rest == ["-"]):
        shell.move_back()
    elif name in ("cd", "pushd"):
        shell.move((operands(rest) or [shell.places.home])[0])
    elif name == "read":
        lines = _listed(_Input(commands=command.fed_by), shell.places) or [UNKNOWN]
        lines = shell.places.costliest(command.folder, lines)
        # The loop is read once, with the path whose loss would cost most.
        shell.variables |= dict.fromkeys(operands(rest), lines[0])
    elif name in ("source", "."):
        shell.has_sourced = True
