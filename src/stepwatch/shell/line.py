"""Each program of a command line as it is written, with its folder and its status.

Nothing is expanded here, and a loop is read once. `evaluation` works out what would really run.
"""

import posixpath
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

from msgspec import Struct
from msgspec.structs import replace

from stepwatch.shell.arguments import operands, program_name
from stepwatch.shell.parse import parse
from stepwatch.shell.syntax import (
    HEREDOC,
    Assignment,
    Background,
    Chain,
    Compound,
    ForLoop,
    Function,
    Pipeline,
    ReadLoop,
    Redirect,
    Redirected,
    SimpleCommand,
    Statement,
    StatementBlock,
    Substitution,
)
from stepwatch.shell.wrappers import inline_script, unwrapped

UNKNOWN_FOLDER = "/?"
"""Where a `cd` leads that only the shell can work out. Like any absolute path, it is outside."""

_MAX_NESTED_SCRIPTS = 8
_MAX_SETUP = 20
_INFALLIBLE = frozenset(
    {"cd", "pushd", "echo", "printf", "pwd", "set", "source", ".", "true", "clear"}
)
_WRITING = (">", ">>", ">|", "&>", "&>>")
_GIT_ROOT = "$(git rev-parse --show-toplevel)"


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
    reads_pipe: bool = False
    wrapped: tuple[str, ...] = ()
    """Unquoted, with the wrappers."""


class ShellLine(Struct, frozen=True):
    invocations: tuple[Invocation, ...] = ()
    folder: str = "."
    """Where it leaves the shell."""


@lru_cache(maxsize=1024)
def join_path(folder: str, path: str) -> str:
    if re.search(r"[$`]|^~|^-$", path):
        return UNKNOWN_FOLDER
    return posixpath.normpath(posixpath.join(folder, path))


@lru_cache(maxsize=2048)
def read_line(command: str) -> ShellLine:
    """Reads the programs of a command line. One that does not parse has none."""
    shell = _Shell([])
    _read_script(command, shell, Invocation((), ()))
    return ShellLine(tuple(shell.invocations), shell.folder)


def programs(command: str) -> Iterator[list[str]]:
    """Yields each program's words, seen through wrappers such as `timeout` and `bash -c`.

    Unlike `read_line`, this includes the programs of the functions that the line defines.
    """
    shell = _Shell([], reads_functions=True)
    _read_script(command, shell, Invocation((), ()))
    return (list(invocation.words) for invocation in shell.invocations)


def simple_commands(command: str) -> list[list[str]]:
    """Gives each command's words without their quotes, and with its wrappers."""
    return [list(invocation.wrapped) for invocation in read_line(command).invocations]


class _Shell(Struct):
    """What the commands so far have set. A subshell is a copy that shares `invocations`."""

    invocations: list[Invocation]
    reads_functions: bool = False
    folder: str = "."
    previous_folder: str = UNKNOWN_FOLDER
    setup: tuple[str, ...] = ()
    pipefail: bool = False
    errexit: bool = False
    nesting: int = 0

    def add_setup(self, command: str) -> None:
        self.setup = (*self.setup[-_MAX_SETUP:], command)


def _read_script(script: str, shell: _Shell, context: Invocation) -> None:
    if block := parse(script):
        _read(block, shell, context)


def _read(statement: Statement, shell: _Shell, context: Invocation) -> None:
    """Adds a statement's programs. `context` has what the syntax around it settles about them."""
    match statement:
        case SimpleCommand():
            _read_command(statement, shell, context)
        case StatementBlock():
            _read_block(statement, shell, context)
        case Chain():
            _read_chain(statement, shell, context)
        case Pipeline():
            _read_pipeline(statement, shell, context)
        case Redirected():
            _read(statement.body, shell, _redirected(statement.redirects, shell, context))
        case Background():
            _read(statement.body, replace(shell), _without_status(context))
        case Substitution():
            _read_each(statement.body, replace(shell), Invocation((), (), filtered=True))
        case Function():
            if shell.reads_functions:
                _read(statement.body, replace(shell), _without_status(context))
        case _:
            if isinstance(statement, Compound) and statement.export:
                shell.add_setup(statement.export)
            _read_each(_inner_statements(statement), shell, context)


def _inner_statements(statement: Assignment | ForLoop | ReadLoop | Compound) -> list[Statement]:
    match statement:
        case Assignment():
            return [*statement.nested]
        case ForLoop():
            return [*(each for word in statement.values for each in word.nested), statement.body]
        case ReadLoop():
            return [*statement.condition, statement.body]
        case Compound():
            return [*statement.statements]


def _read_each(statements: Iterable[Statement], shell: _Shell, context: Invocation) -> None:
    """Reads statements about which the line's status says nothing."""
    for statement in statements:
        _read(statement, shell, _without_status(context))


def _without_status(context: Invocation) -> Invocation:
    return replace(context, passes_with_line=False, fails_with_line=False)


def _read_block(block: StatementBlock, shell: _Shell, context: Invocation) -> None:
    if block.is_subshell:
        shell = replace(shell)
    for statement in block.statements:
        if shell.errexit:
            _read(statement, shell, replace(context, fails_with_line=False))
        elif statement is block.statements[-1]:
            _read(statement, shell, context)
        else:
            _read(statement, shell, _without_status(context))


def _read_chain(chain: Chain, shell: _Shell, context: Invocation) -> None:
    first = len(shell.invocations)
    masked = 0  # An `||` hides the status of all before it, and of the statement after it.
    for place, operator in enumerate(chain.operators):
        if operator == "||":
            masked = place + 2
    _read_each(chain.statements[:masked], shell, context)
    for statement in chain.statements[masked:]:
        _read(statement, shell, context)
    # Of several programs that can fail, the line's status does not say which one did.
    added = list(enumerate(shell.invocations[first:], first))
    fallible = [place for place, each in added if program_name(each.words[0]) not in _INFALLIBLE]
    for place, invocation in added:
        if fallible != [place]:
            shell.invocations[place] = replace(invocation, fails_with_line=False)


def _read_pipeline(pipeline: Pipeline, shell: _Shell, context: Invocation) -> None:
    *feeding, last = pipeline.stages
    passes = shell.pipefail and context.passes_with_line
    piped = Invocation((), (), passes_with_line=passes, fails_with_line=False, filtered=True)
    for stage in feeding:
        _read(stage, shell, replace(piped, reads_pipe=stage is not feeding[0]))
    _read(last, shell, replace(context, reads_pipe=True))


def _redirected(redirects: Iterable[Redirect], shell: _Shell, context: Invocation) -> Invocation:
    """Gives the context under these redirections, after reading what their words run."""
    for redirect in redirects:
        target = redirect.target
        _read_each(target.nested, shell, context)
        if redirect.operator == HEREDOC:
            context = replace(context, text=target.text)
        elif redirect.operator in _WRITING and redirect.descriptor != "2":
            targets = (*context.targets, (redirect.operator, target.text))
            context = replace(context, targets=targets, filtered=True)
    return context


def _read_command(command: SimpleCommand, shell: _Shell, context: Invocation) -> None:
    context = _redirected(command.redirects, shell, context)
    for assignment in command.assignments:
        _read_each(assignment.nested, shell, context)
        context = replace(context, variables=(*context.variables, assignment.source))
    for word in command.words:
        if word.nested:
            _read_each(word.nested, shell, context)
    wrapped = [word.text for word in command.words]
    words = unwrapped(wrapped)
    if not words:
        return
    script = inline_script(words)
    if script is not None and shell.nesting < _MAX_NESTED_SCRIPTS:
        _read_script(script, replace(shell, errexit=False, nesting=shell.nesting + 1), context)
        return
    invocation = replace(
        context,
        words=tuple(words),
        wrapped=tuple(wrapped),
        spelling=tuple([word.source for word in command.words]),
        folder=shell.folder,
        setup=shell.setup,
    )
    shell.invocations.append(invocation)
    _apply_builtin(shell, invocation)


def _apply_builtin(shell: _Shell, invocation: Invocation) -> None:
    """Changes the shell as a builtin such as `cd` does for the commands after it."""
    match invocation.words:
        case ["popd", *_] | ["cd", "-"]:
            shell.folder, shell.previous_folder = shell.previous_folder, shell.folder
        case ["cd" | "pushd", *rest]:
            to = (operands(rest) or ["~"])[0]
            shell.previous_folder = shell.folder
            shell.folder = "." if to == _GIT_ROOT else join_path(shell.folder, to)
        case ["source" | ".", _] if shell.folder == ".":
            shell.add_setup(f". {invocation.spelling[-1]}")
        case ["source" | ".", path]:
            shell.add_setup(f". {join_path(shell.folder, path)}")
        case ["set", *options]:
            if "pipefail" in options and "+o" not in options:
                shell.pipefail = True
            if "+e" in options:
                shell.errexit = False
            elif any(re.fullmatch(r"-[a-df-z]*e[a-z]*", option) for option in options):
                shell.errexit = True
