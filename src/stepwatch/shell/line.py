"""Each program of a command line in its setting: its folder, its environment and its status."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, TypeAlias

from msgspec import Struct
from msgspec.structs import replace

from stepwatch.model.text import clip
from stepwatch.shell.arguments import operands, program_name
from stepwatch.shell.plain import Chain, Command, Pipeline, Plain, Redirected, plain_statements
from stepwatch.shell.syntax import arguments_of, parsed, word_of
from stepwatch.shell.wrappers import inline_script, unwrapped

if TYPE_CHECKING:
    from tree_sitter import Node

UNKNOWN_FOLDER = "/?"
"""Where a `cd` leads that only the shell can work out. Like any absolute path, it is outside."""

_DEEPEST = 150
_SURE = frozenset({"cd", "pushd", "echo", "printf", "pwd", "set", "source", ".", "true", "clear"})
_GIT_ROOT = "$(git rev-parse --show-toplevel)"


_Part: TypeAlias = "Node | Plain"


class Invocation(Struct, frozen=True):
    words: tuple[str, ...]
    """Unquoted, and seen through wrappers such as `timeout` and `uv run`."""
    spelling: tuple[str, ...]
    """As written, with the wrappers. `words` stands for its end."""
    folder: str = "."
    """From where the line began, unless it is absolute."""
    setup: tuple[str, ...] = ()
    """The `export` and `source` commands that came before it, as written."""
    variables: tuple[str, ...] = ()
    """The assignments in front of it, as written."""
    targets: tuple[tuple[str, str], ...] = ()
    """Its redirections into files, as operator and path."""
    text: str = ""
    """Its heredoc."""
    passes_with_line: bool = True
    """If the line succeeded, so did this."""
    fails_with_line: bool = True
    """If the line failed, this is what failed."""
    filtered: bool = False
    """Its output went through a pipe or into a file, so the log may hold only part of it."""


class ShellLine(Struct, frozen=True):
    invocations: tuple[Invocation, ...] = ()
    folder: str = "."
    """Where it leaves the shell."""


@lru_cache(maxsize=1024)
def read_line(command: str) -> ShellLine:
    """A line that does not parse holds nothing."""
    walk, shell = _Walk([]), _Shell()
    walk.script(command, shell, Invocation((), ()), 0)
    return ShellLine(tuple(walk.found), shell.folder)


@lru_cache(maxsize=1024)
def join_path(folder: str, path: str) -> str:
    if re.search(r"[$`]|^~|^-$", path):
        return UNKNOWN_FOLDER
    return posixpath.normpath(posixpath.join(folder, path))


class _Shell(Struct):
    folder: str = "."
    setup: tuple[str, ...] = ()
    pipefail: bool = False
    errexit: bool = False
    came_from: str = UNKNOWN_FOLDER


class _Walk(Struct):
    """`around` carries down what the enclosing syntax settles about a command."""

    found: list[Invocation]

    def script(self, text: str, shell: _Shell, around: Invocation, depth: int) -> None:
        if statements := plain_statements(clip(text, len(text))):
            for statement in statements:
                status = _status(shell, around, is_last=statement is statements[-1])
                self.visit(statement, shell, status, depth + 1)
        elif root := parsed(text):
            self.visit(root, shell, around, depth)

    def visit(self, node: _Part, shell: _Shell, around: Invocation, depth: int) -> None:
        if depth > _DEEPEST:
            return
        depth += 1
        if isinstance(node, Command):
            self._run(node, shell, around, depth)
        elif isinstance(node, Pipeline):
            self._pipeline(node.parts, shell, around, depth)
        elif isinstance(node, Redirected):
            inner = replace(around, targets=(*around.targets, *node.targets))
            self.visit(node.body, shell, inner, depth)
        elif isinstance(node, Chain):
            self._chain((node.left, node.right), node.operator, shell, around, depth)
        elif node.named_child_count:
            self._parsed(node, shell, around, depth)

    def _parsed(self, node: "Node", shell: _Shell, around: Invocation, depth: int) -> None:
        match node.type:
            case "command":
                self._command(node, shell, around, depth)
            case "program" | "compound_statement":
                self._sequence(node, shell, around, depth)
            case "subshell":
                self._sequence(node, replace(shell), around, depth)
            case "list":
                operator = "||" if any(child.type == "||" for child in node.children) else "&&"
                self._chain(node.named_children, operator, shell, around, depth)
            case "pipeline":
                self._pipeline(node.named_children, shell, around, depth)
            case "redirected_statement":
                self._redirected(node, shell, around, depth)
            case "function_definition":
                pass
            case _:
                if node.type == "declaration_command" and _source(node).startswith("export "):
                    shell.setup = (*shell.setup[-20:], _source(node))
                elif node.type.endswith("_substitution"):
                    shell, around = replace(shell), Invocation((), (), filtered=True)
                hidden = _hidden(around)
                for child in node.named_children:
                    self.visit(child, shell, hidden, depth)

    def _sequence(self, node: "Node", shell: _Shell, around: Invocation, depth: int) -> None:
        parts = [child for child in node.children if child.type != "comment"]
        statements = [n for n, part in enumerate(parts) if part.is_named]
        for n in statements:
            if n + 1 < len(parts) and parts[n + 1].type == "&":
                self.visit(parts[n], replace(shell), _hidden(around), depth)
            else:
                status = _status(shell, around, is_last=n == statements[-1])
                self.visit(parts[n], shell, status, depth)

    def _chain(
        self, parts: Sequence[_Part], operator: str, shell: _Shell, around: Invocation, depth: int
    ) -> None:
        left, right, first = parts[0], parts[-1], len(self.found)
        if operator == "||":
            self.visit(left, shell, _hidden(around), depth)
            self.visit(right, shell, _hidden(around), depth)
            return
        self.visit(left, shell, replace(around, targets=(), text="", filtered=False), depth)
        self.visit(right, shell, around, depth)
        self._share_blame(first)

    def _pipeline(
        self, parts: Sequence[_Part], shell: _Shell, around: Invocation, depth: int
    ) -> None:
        *feeding, last = parts
        piped = Invocation((), (), filtered=True, fails_with_line=False)
        piped = replace(piped, passes_with_line=shell.pipefail and around.passes_with_line)
        for child in feeding:  # The grammar reads `a && b > c | d` as a pipe from the whole list.
            self.visit(child, shell, piped, depth)
        self.visit(last, shell, around, depth)

    def _redirected(self, node: "Node", shell: _Shell, around: Invocation, depth: int) -> None:
        redirects, text = node.children_by_field_name("redirect"), around.text
        following = []
        for heredoc in [each for each in redirects if each.type == "heredoc_redirect"]:
            for child in heredoc.named_children:
                if child.type == "heredoc_body":
                    text = _source(child)
                elif child.type == "file_redirect":
                    redirects.append(child)
                elif not child.type.startswith("heredoc_"):
                    following.append(child)
        targets = (*around.targets, *filter(None, map(_target, redirects)))
        inner = replace(around, targets=targets, text=text)
        if body := node.child_by_field_name("body"):
            self.visit(body, shell, _hidden(inner) if following else inner, depth)
        for child in following:
            self.visit(child, shell, _hidden(around), depth)

    def _command(self, node: "Node", shell: _Shell, around: Invocation, depth: int) -> None:
        name = node.child_by_field_name("name")
        if name is None:
            return
        if "(" in (source := _source(node)) or "`" in source:
            hidden = _hidden(around)
            for child in node.named_children:
                self.visit(child, shell, hidden, depth)
        parts = [name, *arguments_of(node)]
        if "=" in source:
            assigned = [_source(c) for c in node.named_children if c.type == "variable_assignment"]
            around = replace(around, variables=(*around.variables, *assigned))
        self._run(Command([*map(word_of, parts)], [*map(_source, parts)]), shell, around, depth)

    def _run(self, command: Command, shell: _Shell, around: Invocation, depth: int) -> None:
        spelling, words = tuple(command.spelling), unwrapped(command.words)
        if not words:
            return
        if (script := inline_script(words)) is not None:
            self.script(script, replace(shell, errexit=False), around, depth + _DEEPEST // 8)
            return
        self.found.append(
            replace(
                around,
                words=tuple(words),
                spelling=spelling,
                folder=shell.folder,
                setup=shell.setup,
                filtered=around.filtered or bool(around.targets),
            )
        )
        _obey(shell, words, spelling)

    def _share_blame(self, first: int) -> None:
        """Of several programs joined by `&&`, the line's status does not say which one failed."""
        chain = self.found[first:]
        fallible = [each for each in chain if program_name(each.words[0]) not in _SURE]
        for n, each in enumerate(chain, first):
            if each.fails_with_line and (len(fallible) > 1 or each not in fallible):
                self.found[n] = replace(each, fails_with_line=False)


def _obey(shell: _Shell, words: list[str], spelling: tuple[str, ...]) -> None:
    """What a builtin changes for the commands after it."""
    match words:
        case ["popd", *_] | ["cd", "-"]:
            shell.folder, shell.came_from = shell.came_from, shell.folder
        case ["cd" | "pushd", *rest]:
            to = (operands(rest) or ["~"])[0]
            shell.came_from = shell.folder
            shell.folder = "." if to == _GIT_ROOT else join_path(shell.folder, to)
        case ["source" | ".", path]:
            path = spelling[-1] if shell.folder == "." else join_path(shell.folder, path)
            shell.setup = (*shell.setup[-20:], f". {path}")
        case ["set", *options]:
            shell.pipefail |= "pipefail" in options and "+o" not in options
            shell.errexit |= any(re.fullmatch(r"-[a-df-z]*e[a-z]*", option) for option in options)
            shell.errexit &= "+e" not in options


def _status(shell: _Shell, around: Invocation, *, is_last: bool) -> Invocation:
    """What the status of a sequence says about one of its statements."""
    if shell.errexit:
        return replace(around, fails_with_line=False)
    return around if is_last else _hidden(around)


def _hidden(around: Invocation) -> Invocation:
    return replace(around, passes_with_line=False, fails_with_line=False)


def _target(redirect: "Node") -> tuple[str, str] | None:
    to = redirect.child_by_field_name("destination")
    operator = next((child.type for child in redirect.children if not child.is_named), "")
    if to is None or operator not in (">", ">>", ">|", "&>", "&>>"):
        return None
    return None if _source(redirect).startswith("2") else (operator, word_of(to))


def _source(node: "Node") -> str:
    return (node.text or b"").decode(errors="replace")


def simple_commands(command: str) -> list[list[str]] | None:
    """Each command's words, unquoted, in source order; None if the line does not parse.

    Leading assignments and redirections are left out. Commands in substitutions are included;
    the text of a heredoc is not.
    """
    root = parsed(command)
    if root is None:
        return None
    commands, stack = [], [root]
    while stack:
        node = stack.pop()
        if node.type == "command" and (name := node.child_by_field_name("name")):
            commands.append([word_of(word) for word in (name, *arguments_of(node))])
        stack.extend(reversed(node.named_children))
    return commands


def programs(command: str, depth: int = 0) -> Iterator[list[str]]:
    """The simple commands, seen through wrappers such as `timeout`, `uv run` and `bash -c`."""
    for words in simple_commands(command) or ():
        words = unwrapped(words)
        script = inline_script(words) if words else None
        if script is not None and depth < 8:
            yield from programs(script, depth + 1)
        elif words:
            yield words
