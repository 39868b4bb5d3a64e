"""Every command that a call would run, with its folder, its variables and what is fed to it."""

import posixpath
import re
import shlex
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from typing import TYPE_CHECKING

from stepwatch.model.calls import Call
from stepwatch.shell.arguments import operands, skip_options
from stepwatch.shell.command import ShellCommand
from stepwatch.shell.evaluation import fd
from stepwatch.shell.evaluation.cmdlets import cmd_as_powershell, posix_words
from stepwatch.shell.evaluation.contents import note_contents
from stepwatch.shell.evaluation.find import filled, run_by
from stepwatch.shell.evaluation.listings import matched
from stepwatch.shell.evaluation.sql import sql_given
from stepwatch.shell.evaluation.state import ShellState, source
from stepwatch.shell.evaluation.stdin import (
    NO_FEED,
    Feed,
    read_variables,
    with_listed,
    xargs_options,
)
from stepwatch.shell.evaluation.unknown_programs import READERS, possible_commands, possible_scripts
from stepwatch.shell.pieces import parsed_pieces
from stepwatch.shell.places import NEW_PATH, UNKNOWN, Places, absolute
from stepwatch.shell.powershell import as_posix
from stepwatch.shell.tool_calls import command_line, is_powershell, workdir
from stepwatch.shell.wrappers import SHELLS, inline_script, unwrapped, without_prefix

if TYPE_CHECKING:
    from tree_sitter import Node

_DEEPEST, _MOST_NODES, _MOST_ROUNDS = 240, 20_000, 100
_NESTED = _DEEPEST // 10
"""What a script or a function inside the line adds to the depth, so that recursion soon ends."""
_WRITING = (">", ">>", ">|", "&>", "&>>", ">&")
_MORE_WRAPPERS = {"doas": "-u", "builtin": "", "setsid": "", "busybox": "", "ionice": "-c -n"}
_MORE_WRAPPERS |= {"caffeinate": "-t -w", "watch": "-n"}
_KEEP_CONTENT = READERS | {"rm", "rmdir", "unlink", "mkdir", "test", "sort", "tac"}
_KEEP_CONTENT |= {"find", "parallel"}
"""They write to no file themselves, unless an option tells them to."""
_POWERSHELLS = ("pwsh", "powershell")
_POWERSHELL_COMMAND = re.compile(r"-c(?:om\w*)?", re.IGNORECASE)
_COMMON_VERBS = """
    add am apply bisect blame branch checkout cherry-pick clean clone commit config diff fetch gc
    grep init log ls-files merge mv pull push rebase reflog remote reset restore rev-list rev-parse
    revert rm show stash status submodule switch tag worktree
"""
_BUILT_IN = frozenset(_COMMON_VERBS.split())
"""No alias can replace these, so the agent need not wait for git to be asked."""


def commands_of(call: Call, places: Places) -> list[ShellCommand]:
    line = command_line(call)
    if not line:
        return []
    folder = places.cwd or places.root
    if named := workdir(call):
        folder = absolute(folder, named)
    found = commands_in(line, ShellState(places, folder, is_powershell=is_powershell(call)))
    return [one for one in found if not any(allows(one) for allows in places.allowed_commands)]


def commands_in(script: str, shell: ShellState) -> list[ShellCommand]:
    walk = _Walk()
    walk.script(script, shell, 0)
    return walk.found


class _Walk:
    def __init__(self) -> None:
        self.found: list[ShellCommand] = []
        self._functions: dict[str, Node] = {}
        self._other_values: dict[str, list[str]] = {}
        self._left = _MOST_NODES

    def script(self, text: str, shell: ShellState, depth: int, fed: Feed = NO_FEED) -> None:
        if depth >= _DEEPEST:
            return
        if shell.is_powershell:
            text = as_posix(text)
        for root in parsed_pieces(text):
            self._visit(root, shell, fed, depth + _NESTED)

    def _visit(self, node: "Node", shell: ShellState, fed: Feed, depth: int) -> None:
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
                self._pipeline(node.named_children, shell, fed, depth)
            case "for_statement":
                self._loop(node, shell, depth)
            case "while_statement" if _reads_lines(node):
                self._read_loop(node, shell, fed, depth)
            case "command_substitution" if [each.type for each in node.named_children] == [
                "file_redirect"
            ]:
                redirect = node.named_children[0]  # `$(< file)` prints the file.
                self._visit(redirect, shell.child(), NO_FEED, depth)
                if file := _redirected_feed([redirect], shell):
                    self.found += file.commands
            case "function_definition":
                self._functions[source(node.named_children[0])] = node.named_children[-1]
            case kind:
                inner = shell.child() if kind == "subshell" or "substitution" in kind else shell
                for child in node.named_children:
                    self._visit(child, inner, fed, depth)
                if kind == "variable_assignment":
                    shell.assign(node)

    def _pipeline(self, stages: list["Node"], shell: ShellState, fed: Feed, depth: int) -> Feed:
        """Reads the stages of a pipe, and gives what comes out of the last."""
        for child in stages:
            first = len(self.found)
            self._visit(child, shell, fed, depth)
            if stage := _as_written(self.found[first:]):
                fed = fed.through(stage, is_group=_is_group(child))
        return fed

    def _loop(self, node: "Node", shell: ShellState, depth: int) -> None:
        name, listed = node.named_children[0], node.children_by_field_name("value")
        for each in listed:
            self._visit(each, shell, NO_FEED, depth)
        values = [word for each in listed for word in shell.words(each)]
        if not listed:
            values = shell.arrays.get("@", [UNKNOWN])
        paths = [path for value in values for path in matched(value, shell.folder, shell.places)]
        if len(paths) <= _MOST_ROUNDS:  # Otherwise one round with a glob stands for them all.
            values = paths
        for value in self._rounds(values, shell):
            shell.variables[source(name)] = value
            self._visit(node.named_children[-1], shell, NO_FEED, depth)

    def _read_loop(self, node: "Node", shell: ShellState, fed: Feed, depth: int) -> None:
        *condition, body = node.named_children
        for line in self._rounds(fed.lines(shell), shell):
            for child in condition:
                self._visit(child, shell, Feed(line), depth)
            self._visit(body, shell, fed, depth)

    def _rounds(self, values: list[str], shell: ShellState) -> Iterator[str]:
        """Gives the values that a loop is read with, which is at least one.

        In a long loop, the last is a mark that `_run` replaces with all the others at once.
        """
        values = shell.places.lost_first(shell.folder, values) or [NEW_PATH]
        for done, value in enumerate(values):
            if done >= _MOST_ROUNDS or (done and self._left < _MOST_NODES // 2):
                mark = f"{UNKNOWN}others-{len(self._other_values)}{UNKNOWN}"
                self._other_values[mark] = values[done:]
                yield mark
                return
            yield value

    def _redirected(self, node: "Node", shell: ShellState, fed: Feed, depth: int) -> None:
        body = node.child_by_field_name("body")
        redirects = [child for child in node.named_children if child.type.endswith("_redirect")]
        while body and body.type in ("list", "pipeline"):  # They belong to its last command.
            *before, last = body.named_children
            if body.type == "pipeline":
                fed = self._pipeline(before, shell, fed, depth)
            else:
                for child in before:
                    self._visit(child, shell, fed, depth)
            body = last
        following = []
        for heredoc in [each for each in redirects if each.type == "heredoc_redirect"]:
            for child in heredoc.named_children:
                if child.type == "heredoc_body":
                    fed = Feed(source(child))
                    self._visit(child, shell, NO_FEED, depth)
                elif child.type == "file_redirect":
                    redirects.append(child)
                elif not child.type.startswith("heredoc_"):
                    following.append(child)
        if body and body.type == "command":
            first = len(self.found)
            self._command(body, redirects, shell, fed, depth)
            fed = replace(fed, printers=tuple(_as_written(self.found[first:])[-1:]))
        else:
            for redirect in redirects:
                for target in redirect.children_by_field_name("destination"):
                    self._visit(target, shell, NO_FEED, depth)
            self._redirect(redirects, shell)
            if body:
                self._visit(body, shell, _redirected_feed(redirects, shell) or fed, depth)
        for child in following:
            self._visit(child, shell, fed if child.type == "pipeline" else NO_FEED, depth)

    def _redirect(self, redirects: list["Node"], shell: ShellState) -> None:
        for redirect in redirects:
            operator = next((child.type for child in redirect.children if not child.is_named), "")
            to = redirect.child_by_field_name("destination")
            if to and operator in _WRITING:
                path = shell.word(to)
                if not (operator == ">&" and (path.isdigit() or path in ("-", UNKNOWN))):
                    words = [">>" if ">>" in operator else ">", path]
                    self.found.append(ShellCommand(words, shell.folder))
                    shell.written.add(shell.places.resolve(absolute(shell.folder, path)))

    def _command(
        self, node: "Node", redirects: list["Node"], shell: ShellState, fed: Feed, depth: int
    ) -> None:
        redirects = [*node.children_by_field_name("redirect"), *redirects]
        parts = [child for child in node.named_children if not child.type.endswith("_redirect")]
        first = len(self.found)
        for child in node.named_children:
            self._visit(child, shell.child(), NO_FEED, depth)
        for redirect in redirects:
            targets = redirect.children_by_field_name("destination")
            parts += targets[1:]  # The grammar takes later arguments for more targets.
            for target in targets if redirect.parent != node else ():
                self._visit(target, shell, NO_FEED, depth)
        fed = _redirected_feed(redirects, shell) or fed
        holds = tuple(self.found[first:])
        self._redirect(redirects, shell)
        own = len(self.found)
        self._run([word for part in parts for word in shell.words(part)], shell, fed, holds, depth)
        if len(self.found) > own:
            note_contents(self.found[own], self.found[first + len(holds) : own], shell)

    def _run(
        self,
        wrapped: list[str],
        shell: ShellState,
        fed: Feed,
        holds: tuple[ShellCommand, ...],
        depth: int,
    ) -> None:
        for mark, values in self._other_values.items():
            if any(mark in word for word in wrapped):
                wrapped = filled(wrapped, mark, values)
                break  # In nested loops, the other's value stays unknown.
        command = self._add(wrapped, shell, fed, holds, depth)
        if command is None or command.name in self._functions:
            return
        _obey(shell, command, fed)
        first, inner = len(self.found), shell.child()
        inner.folder = command.folder
        for words in possible_commands(command.words):
            self._add(words, inner, fed, holds, depth)
        for script in possible_scripts(command.words):
            self.script(script, inner.child(), depth)
        self._put_behind(command, first)

    def _put_behind(self, wrapper: ShellCommand, first: int) -> None:
        self.found[first:] = [replace(each, wrapper=wrapper) for each in self.found[first:]]

    def _add(
        self,
        wrapped: list[str],
        shell: ShellState,
        fed: Feed,
        holds: tuple[ShellCommand, ...],
        depth: int,
    ) -> ShellCommand | None:
        """Adds a command, and all that it is known to run."""
        words = _unwrapped(wrapped, shell.places)
        if not words or depth > _DEEPEST:
            return None
        wrappers = wrapped[: -len(words)]
        if xargs := xargs_options(wrappers):
            words, fed = with_listed(words, xargs, fed, shell), NO_FEED
        if (same := posix_words(words, with_aliases=shell.is_powershell)) != words:
            words = _with_piped_files(same, fed, shell)
        if not words:
            return None
        folder = _folder(wrappers, shell)
        command = ShellCommand(words, folder, wrapped, fed.text, fed.commands, holds, len(wrappers))
        sql = sql_given(command, fed, shell)
        command = replace(command, sql=sql, variables=dict(shell.variables))
        self.found.append(command)
        if _may_write(command):
            shell.written.add(UNKNOWN)
        name, rest = command.name, words[1:]
        inner = shell if name == "eval" else shell.child()
        inner.folder = command.folder
        if (script := _script(command)) is not None:
            given = rest[rest.index(script) + 2 :] if script in rest else []
            inner.is_powershell = name in (*_POWERSHELLS, "cmd")
            left = fed if script in rest else NO_FEED  # Otherwise the feed may be the script.
            self.script(script, inner if name == "eval" else _given(inner, given), depth, left)
        elif body := self._functions.get(name):
            self._visit(body, _given(inner, rest), fed, depth + _NESTED)
        elif name == "git" and (alias := git_alias(words, command.folder, shell.places)):
            first = len(self.found)
            self.script(alias, inner, depth + _NESTED)
            self._put_behind(command, first)
        elif name == "find":
            for each in run_by(rest, command.folder, shell.places):
                self._run(each, inner, NO_FEED, (), depth + _NESTED)
        elif name in fd.NAMES:
            for each in fd.run_by_fd(rest, command.folder, shell.places):
                self._run(each, inner, NO_FEED, (), depth + _NESTED)
        return command


def _may_write(command: ShellCommand) -> bool:
    """Whether it may change what a file holds, so that a list cannot be read beforehand."""
    if command.name == "sort":
        return any(word.startswith(("-o", "--output")) for word in command.words)
    if command.name == "find":
        return any(word.startswith("-fprint") for word in command.words)
    # What a shell's script runs is looked at in its turn.
    return command.name not in _KEEP_CONTENT and _script(command) is None


def _reads_lines(loop: "Node") -> bool:
    return bool(re.match(r"(?:IFS=\S* +)?read\b", source(loop.named_children[0])))


def _is_group(stage: "Node") -> bool:
    """Whether several commands may print into a pipe at this stage.

    The grammar reads `a && b > c | d` as a pipe from the whole list, though only `b` feeds it.
    """
    while stage.type in ("redirected_statement", "list", "pipeline"):
        stage = stage.child_by_field_name("body") or stage.named_children[-1]
    return stage.type != "command"


def _redirected_feed(redirects: list["Node"], shell: ShellState) -> Feed | None:
    """Gives what a `<` or a `<<<` among the redirections feeds."""
    for redirect in reversed(redirects):
        if redirect.type == "herestring_redirect":
            return Feed(shell.word(redirect.named_children[-1]))
        target = redirect.child_by_field_name("destination")
        if not target or not source(redirect).startswith("<"):
            continue
        words = ["cat", shell.word(target)]
        if target.type == "process_substitution" and (lines := shell.listed(target)) is not None:
            words = ["printf", r"%s\n", *lines]
        reader = (ShellCommand(words, shell.folder),)
        return Feed(UNKNOWN, reader, printers=reader)
    return None


def _as_written(commands: list[ShellCommand]) -> list[ShellCommand]:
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


def _folder(wrappers: list[str], shell: ShellState) -> str:
    for option, value in pairwise(wrappers):
        if option in ("-C", "--chdir", "--directory"):
            return absolute(shell.folder, value)
    return shell.folder


def _script(command: ShellCommand) -> str | None:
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


def reads_script(command: ShellCommand) -> bool:
    """The interpreter runs what it is fed."""
    rest = command.words[1:]
    others = {"-n", "-c"} if command.name in SHELLS else {"-c", "-e", "-m", "-mjson.tool"}
    if others & {*rest[: len(rest) - len(skip_options(rest))]}:
        return False
    return rest[:1] in (["-"], ["-s"], ["/dev/stdin"]) or not operands(rest, "-o -euo -eo")


def _given(shell: ShellState, arguments: list[str]) -> ShellState:
    shell.variables |= {str(n): value for n, value in enumerate(arguments, 1)}
    shell.variables["@"] = " ".join(arguments) or UNKNOWN
    shell.arrays["@"] = arguments
    return shell


def _with_piped_files(words: list[str], fed: Feed, shell: ShellState) -> list[str]:
    """Adds the files that a cmdlet with no path of its own takes from a pipe."""
    if words[0] == "rm" and words[-1] == "--" and fed.commands:
        return [*words, *fed.lines(shell)]
    return words


def _obey(shell: ShellState, command: ShellCommand, fed: Feed) -> None:
    """What a builtin changes for the commands after it."""
    name, rest = command.name, command.words[1:]
    if name == "popd" or (name == "cd" and rest == ["-"]):
        shell.move_back()
    elif name in ("cd", "pushd"):
        shell.move((operands(rest) or [shell.places.home])[0])
    elif name == "read":
        shell.variables |= read_variables(command, fed.lines(shell))
    elif name in ("source", "."):
        shell.has_sourced = True


def git_alias(words: list[str], folder: str, places: Places) -> str | None:
    """Gives the shell line that a git command stands for, if its subcommand is an alias."""
    rest = skip_options(words[1:], "-C -c --git-dir --work-tree --namespace")
    if not rest or rest[0] in _BUILT_IN or UNKNOWN in rest[0]:
        return None
    before, (verb, *arguments) = words[: -len(rest)], rest
    key = f"alias.{verb}"
    given = (word.partition("=")[2] for word in before if word.startswith(f"{key}="))
    meaning = next(given, None) or places.ask_git(places.resolve(folder), "config", "--get", key)
    if not meaning:
        return None
    meaning = meaning.strip()
    if meaning.startswith("!"):  # git runs it with a shell, from the top of the repo.
        return f'cd "$(git rev-parse --show-toplevel)"; {meaning[1:]} {shlex.join(arguments)}'
    return f"{shlex.join(before)} {meaning} {shlex.join(arguments)}"
