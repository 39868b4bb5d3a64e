"""Every command that a call would run, with its folder, its variables and what is fed to it."""

import posixpath
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from msgspec.structs import replace

from stepwatch.model.calls import Call
from stepwatch.shell.arguments import operands, skip_options
from stepwatch.shell.command import ShellCommand
from stepwatch.shell.evaluation import fd
from stepwatch.shell.evaluation.cmdlets import posix_words
from stepwatch.shell.evaluation.contents import note_contents
from stepwatch.shell.evaluation.find import filled, run_by
from stepwatch.shell.evaluation.git_aliases import git_alias
from stepwatch.shell.evaluation.listings import matched
from stepwatch.shell.evaluation.scripts import POWERSHELLS, script_given
from stepwatch.shell.evaluation.sql import sql_given
from stepwatch.shell.evaluation.state import ShellState
from stepwatch.shell.evaluation.stdin import (
    NO_STDIN,
    Stdin,
    read_variables,
    with_listed,
    xargs_options,
)
from stepwatch.shell.evaluation.unknown_programs import READERS, possible_commands, possible_scripts
from stepwatch.shell.pieces import parsed_pieces
from stepwatch.shell.places import NEW_PATH, UNKNOWN, Places, absolute
from stepwatch.shell.powershell import as_posix
from stepwatch.shell.syntax import (
    HEREDOC,
    HERESTRING,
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
    Word,
)
from stepwatch.shell.tool_calls import command_line, is_powershell, workdir
from stepwatch.shell.wrappers import unwrapped, without_prefix

_MAX_DEPTH = 240
_MAX_STATEMENTS = 8000
_MAX_ROUNDS = 100
_NESTED = _MAX_DEPTH // 10
"""What a script or a function inside the line adds to the depth, so that recursion soon ends."""
_WRITING = (">", ">>", ">|", "&>", "&>>", ">&")
_SYSTEM_WRAPPERS = {"doas": "-u", "builtin": "", "setsid": "", "busybox": "", "ionice": "-c -n"}
_SYSTEM_WRAPPERS |= {"caffeinate": "-t -w", "watch": "-n"}
_KEEP_CONTENT = READERS | {"rm", "rmdir", "unlink", "mkdir", "test", "sort", "tac"}
_KEEP_CONTENT |= {"find", "parallel"}
"""They write to no file themselves, unless an option tells them to."""


def commands_of(call: Call, places: Places) -> list[ShellCommand]:
    """Gives the commands that a call would run, except those that the user's gates allow."""
    return [each for each in all_commands_of(call, places) if not places.allows_command(each)]


def all_commands_of(call: Call, places: Places) -> list[ShellCommand]:
    """Gives every command that a call would run, in order."""
    line = command_line(call)
    if not line:
        return []
    folder = places.cwd or places.root
    if named := workdir(call):
        folder = absolute(folder, named)
    return commands_in(line, ShellState(places, folder, is_powershell=is_powershell(call)))


def commands_in(script: str, shell: ShellState) -> list[ShellCommand]:
    evaluator = _Evaluator()
    evaluator.script(script, shell, 0)
    return evaluator.found


class _Evaluator:
    """Goes through a script as a shell would, and collects the commands instead of running them.

    Every branch counts as taken.
    """

    def __init__(self) -> None:
        self.found: list[ShellCommand] = []
        self._functions: dict[str, Statement] = {}
        self._other_values: dict[str, list[str]] = {}
        """By the mark that stands for them: the values of a loop that got no round of their own."""
        self._statements_left = _MAX_STATEMENTS

    def script(self, text: str, shell: ShellState, depth: int, stdin: Stdin = NO_STDIN) -> None:
        """Evaluates a script, or as much of it as parses."""
        if depth >= _MAX_DEPTH:
            return
        if shell.is_powershell:
            text = as_posix(text)
        self._each(parsed_pieces(text), shell, stdin, depth + _NESTED)

    def _each(
        self, statements: Iterable[Statement], shell: ShellState, stdin: Stdin, depth: int
    ) -> None:
        for statement in statements:
            self._statements_left -= 1
            if depth > _MAX_DEPTH or self._statements_left < 0:
                return
            self._statement(statement, shell, stdin, depth + 1)

    def _statement(self, statement: Statement, shell: ShellState, stdin: Stdin, depth: int) -> None:
        match statement:
            case SimpleCommand():
                self._command(statement, shell, stdin, depth)
            case Pipeline():
                self._pipeline(statement, shell, stdin, depth)
            case StatementBlock(is_subshell=True):
                self._each(statement.statements, shell.child(), stdin, depth)
            case StatementBlock() | Chain() | Compound():
                self._each(statement.statements, shell, stdin, depth)
            case Background():
                self._each([statement.body], shell, stdin, depth)
            case Substitution():
                self._substitution(statement, shell, stdin, depth)
            case Redirected():
                self._redirected(statement, shell, stdin, depth)
            case Assignment():
                self._each(statement.nested, shell, stdin, depth)
                shell.assign(statement)
            case ForLoop():
                self._for_loop(statement, shell, depth)
            case ReadLoop():
                self._read_loop(statement, shell, stdin, depth)
            case Function():
                self._functions[statement.name] = statement.body

    def _substitution(
        self, substitution: Substitution, shell: ShellState, stdin: Stdin, depth: int
    ) -> None:
        self._each(substitution.body, shell.child(), stdin, depth)
        match substitution.body:
            case [SimpleCommand(words=(), redirects=redirects)]:  # `$(< file)` prints the file.
                self.found += _input_of(redirects, shell, NO_STDIN).commands

    def _pipeline(self, pipeline: Pipeline, shell: ShellState, stdin: Stdin, depth: int) -> None:
        for stage in pipeline.stages:
            first = len(self.found)
            self._each([stage], shell, stdin, depth)
            commands = _as_written(self.found[first:])
            if (heredoc := _heredoc_of(stage)) is not None:  # A filter may well pass it on.
                stdin = Stdin(heredoc, printers=tuple(commands[-1:]))
            elif commands:
                stdin = stdin.through(commands, is_group=not isinstance(stage, SimpleCommand))

    def _for_loop(self, loop: ForLoop, shell: ShellState, depth: int) -> None:
        for word in loop.values:
            self._each(word.nested, shell, NO_STDIN, depth)
        values = [value for word in loop.values for value in shell.words(word)]
        if not loop.values:
            values = shell.arrays.get("@", [UNKNOWN])
        paths = [path for value in values for path in matched(value, shell.folder, shell.places)]
        if len(paths) <= _MAX_ROUNDS:  # Otherwise one round with a glob stands for them all.
            values = paths
        for value in self._rounds(values, shell):
            shell.variables[loop.variable] = value
            self._each([loop.body], shell, NO_STDIN, depth)

    def _read_loop(self, loop: ReadLoop, shell: ShellState, stdin: Stdin, depth: int) -> None:
        for line in self._rounds(stdin.lines(shell), shell):
            self._each(loop.condition, shell, Stdin(line), depth)
            self._each([loop.body], shell, stdin, depth)

    def _rounds(self, values: list[str], shell: ShellState) -> Iterator[str]:
        """Gives the values that a loop is read with, which is at least one.

        In a long loop, the last is a mark that `_run` replaces with all the others at once.
        """
        values = shell.places.lost_first(shell.folder, values) or [NEW_PATH]
        for done, value in enumerate(values):
            is_running_out = done > 0 and self._statements_left < _MAX_STATEMENTS // 2
            if done >= _MAX_ROUNDS or is_running_out:
                mark = f"{UNKNOWN}others-{len(self._other_values)}{UNKNOWN}"
                self._other_values[mark] = values[done:]
                yield mark
                return
            yield value

    def _redirected(
        self, statement: Redirected, shell: ShellState, stdin: Stdin, depth: int
    ) -> None:
        for redirect in statement.redirects:
            self._each(redirect.target.nested, shell, NO_STDIN, depth)
        self._add_outputs(statement.redirects, shell)
        self._each([statement.body], shell, _input_of(statement.redirects, shell, stdin), depth)

    def _add_outputs(self, redirects: Sequence[Redirect], shell: ShellState) -> list[ShellCommand]:
        """Adds each redirection into a file as a command, and gives those commands."""
        outputs = []
        for redirect in redirects:
            if redirect.operator not in _WRITING:
                continue
            path = shell.word(redirect.target)
            may_be_descriptor = path.isdigit() or path in ("-", UNKNOWN)
            if redirect.operator == ">&" and may_be_descriptor:
                continue
            operator = ">>" if ">>" in redirect.operator else ">"
            outputs.append(ShellCommand([operator, path], shell.folder))
            shell.written.add(shell.places.resolve(absolute(shell.folder, path)))
        self.found += outputs
        return outputs

    def _substitute(
        self, command: SimpleCommand, shell: ShellState, depth: int
    ) -> tuple[ShellCommand, ...]:
        """Evaluates a command's substitutions, and gives the commands of those in its words."""
        words: list[Word | Assignment] = [*command.assignments, *command.words]
        for redirect in command.redirects:
            if redirect.operator == HEREDOC:
                self._each(redirect.target.nested, shell, NO_STDIN, depth)
            else:
                words.append(redirect.target)
        first = len(self.found)
        for word in words:
            if word.nested:
                self._each(word.nested, shell.child(), NO_STDIN, depth)
        return tuple(self.found[first:])

    def _command(self, command: SimpleCommand, shell: ShellState, stdin: Stdin, depth: int) -> None:
        holds = self._substitute(command, shell, depth)
        stdin = _input_of(command.redirects, shell, stdin)
        outputs = self._add_outputs(command.redirects, shell)
        wrapped = [f"{each.target}={shell.assigned_value(each)}" for each in command.assignments]
        for word in command.words:
            wrapped += shell.words(word)
        first = len(self.found)
        self._run(wrapped, shell, stdin, holds, depth)
        if len(self.found) > first:
            note_contents(self.found[first], outputs, shell)

    def _run(
        self,
        wrapped: list[str],
        shell: ShellState,
        stdin: Stdin,
        holds: tuple[ShellCommand, ...],
        depth: int,
    ) -> None:
        """Adds a command, all that it is known to run, and all that it may run."""
        for mark, values in self._other_values.items():
            if any(mark in word for word in wrapped):
                wrapped = filled(wrapped, mark, values)
                break  # In nested loops, the other's value stays unknown.
        command = self._add(wrapped, shell, stdin, holds, depth)
        if command is None or command.name in self._functions:
            return
        _apply_builtin(shell, command, stdin)
        first = len(self.found)
        inner = shell.child()
        inner.folder = command.folder
        for words in possible_commands(command.words):
            self._add(words, inner, stdin, holds, depth)
        for script in possible_scripts(command.words):
            self.script(script, inner.child(), depth)
        self._put_behind(command, first)

    def _put_behind(self, wrapper: ShellCommand, first: int) -> None:
        """Marks the commands from an index on as ones that the wrapper stands before."""
        self.found[first:] = [replace(each, wrapper=wrapper) for each in self.found[first:]]

    def _add(
        self,
        wrapped: list[str],
        shell: ShellState,
        stdin: Stdin,
        holds: tuple[ShellCommand, ...],
        depth: int,
    ) -> ShellCommand | None:
        """Adds a command, and all that it is known to run."""
        words = _unwrapped(wrapped, shell.places)
        if not words or depth > _MAX_DEPTH:
            return None
        wrappers = wrapped[: -len(words)]
        if xargs := xargs_options(wrappers):
            words = with_listed(words, xargs, stdin, shell)
            stdin = NO_STDIN
        translated = posix_words(words, with_aliases=shell.is_powershell)
        if translated != words:
            words = _with_piped_files(translated, stdin, shell)
        if not words:
            return None
        folder = _folder(wrappers, shell)
        command = ShellCommand(
            words, folder, wrapped, stdin.text, stdin.commands, holds, len(wrappers)
        )
        sql = sql_given(command, stdin, shell)
        command = replace(command, sql=sql, variables=dict(shell.variables))
        self.found.append(command)
        script = script_given(command)
        if script is not None:
            self._run_script(script, command, shell, stdin, depth)
            return command
        if _may_write(command):
            shell.written.add(UNKNOWN)
        self._run_inner(command, shell, stdin, depth + _NESTED)
        return command

    def _run_script(
        self, script: str, command: ShellCommand, shell: ShellState, stdin: Stdin, depth: int
    ) -> None:
        """Evaluates the script that a command such as `sh -c` or `eval` is given."""
        rest = command.words[1:]
        arguments = []
        if script in rest:
            arguments = rest[rest.index(script) + 2 :]
        else:
            stdin = NO_STDIN  # Its input may be the script itself.
        if command.name != "eval":
            shell = shell.with_arguments(arguments)
        shell.folder = command.folder
        shell.is_powershell = command.name in (*POWERSHELLS, "cmd")
        self.script(script, shell, depth, stdin)

    def _run_inner(
        self, command: ShellCommand, shell: ShellState, stdin: Stdin, depth: int
    ) -> None:
        """Evaluates what a function, an alias of git or a search for files runs."""
        name, rest = command.name, command.words[1:]
        if name not in self._functions and name not in ("git", "find", *fd.NAMES):
            return
        inner = shell.child()
        inner.folder = command.folder
        if name in self._functions:
            self._each([self._functions[name]], inner.with_arguments(rest), stdin, depth)
        elif name == "find":
            for words in run_by(rest, command.folder, shell.places):
                self._run(words, inner, NO_STDIN, (), depth)
        elif name in fd.NAMES:
            for words in fd.run_by_fd(rest, command.folder, shell.places):
                self._run(words, inner, NO_STDIN, (), depth)
        elif alias := git_alias(command.words, command.folder, shell.places):
            first = len(self.found)
            self.script(alias, inner, depth)
            self._put_behind(command, first)


def _may_write(command: ShellCommand) -> bool:
    """Whether it may change what a file holds, so that a list cannot be read beforehand."""
    if command.name == "sort":
        return any(word.startswith(("-o", "--output")) for word in command.words)
    if command.name == "find":
        return any(word.startswith("-fprint") for word in command.words)
    return command.name not in _KEEP_CONTENT


def _heredoc_of(statement: Statement) -> str | None:
    if isinstance(statement, SimpleCommand | Redirected):
        for redirect in reversed(statement.redirects):
            if redirect.operator == HEREDOC:
                return redirect.target.text
    return None


def _input_of(redirects: Sequence[Redirect], shell: ShellState, inherited: Stdin) -> Stdin:
    """Gives a command's input: that of its last `<`, `<<` or `<<<`, or else the inherited one."""
    for redirect in reversed(redirects):
        if redirect.operator == HEREDOC:
            return Stdin(redirect.target.text)
        if redirect.operator == HERESTRING:
            return Stdin(shell.word(redirect.target))
        if redirect.is_input:
            reader = (ShellCommand(_words_that_print(redirect.target, shell), shell.folder),)
            return Stdin(UNKNOWN, reader, printers=reader)
    return inherited


def _words_that_print(file: Word, shell: ShellState) -> list[str]:
    """Gives a command that prints what a file, or a listing in `<(…)`, holds."""
    match file.parts:
        case [Substitution(is_file=True) as substitution]:
            lines = shell.listed(substitution)
            if lines is not None:
                return ["printf", r"%s\n", *lines]
    return ["cat", shell.word(file)]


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
        elif name in _SYSTEM_WRAPPERS:
            words = skip_options(words[1:], _SYSTEM_WRAPPERS[name])
        else:
            break
    return words


def _folder(wrappers: list[str], shell: ShellState) -> str:
    for option, value in pairwise(wrappers):
        if option in ("-C", "--chdir", "--directory"):
            return absolute(shell.folder, value)
    return shell.folder


def _with_piped_files(words: list[str], stdin: Stdin, shell: ShellState) -> list[str]:
    """Adds the files that a cmdlet with no path of its own takes from a pipe."""
    if words[0] == "rm" and words[-1] == "--" and stdin.commands:
        return [*words, *stdin.lines(shell)]
    return words


def _apply_builtin(shell: ShellState, command: ShellCommand, stdin: Stdin) -> None:
    """Changes the shell as a builtin such as `cd` does for the commands after it."""
    name, rest = command.name, command.words[1:]
    if name == "popd" or (name == "cd" and rest == ["-"]):
        shell.move_back()
    elif name in ("cd", "pushd"):
        shell.move((operands(rest) or [shell.places.home])[0])
    elif name == "read":
        shell.variables |= read_variables(command, stdin.lines(shell))
    elif name in ("source", "."):
        shell.has_sourced = True
