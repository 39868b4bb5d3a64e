"""The parts of a shell script, as `parse` gives them. They are shared, and never changed."""

from msgspec import Struct


class Variable(Struct, frozen=True):
    """An expansion such as `$name` or `${name:-default}`."""

    source: str
    nested: "tuple[Statement, ...]" = ()


class Computed(Struct, frozen=True):
    """A part of a word whose value only the shell can work out, such as `$((n + 1))`."""

    source: str
    nested: "tuple[Statement, ...]" = ()


class Substitution(Struct, frozen=True):
    """A script inside a word: `$(…)`, backquotes or `<(…)`."""

    source: str
    body: "tuple[Statement, ...]"
    is_file: bool = False
    """It becomes the name of a pipe, and not the text that it prints."""


WordPart = str | Variable | Computed | Substitution


class Word(Struct, frozen=True):
    source: str
    text: str
    """Without its quotes. Expansions stay as they are written."""
    parts: tuple[WordPart, ...] = ()
    """Empty if nothing in it expands."""
    nested: "tuple[Statement, ...]" = ()
    """What the shell runs in order to expand it."""
    splits: bool = False
    """It is one expansion without quotes, so it may become several words."""
    has_braces: bool = False


class Assignment(Struct, frozen=True):
    source: str
    target: str
    """What stands before the `=`, such as `name`, `name+` or `name[1]`."""
    value: Word | None
    items: tuple[Word, ...] | None
    """The words of an array, if it assigns one."""
    nested: "tuple[Statement, ...]"


HEREDOC, HERESTRING = "<<", "<<<"


class Redirect(Struct, frozen=True):
    operator: str
    target: Word
    """The file, or the text of a heredoc or a herestring."""
    descriptor: str = ""

    @property
    def is_input(self) -> bool:
        """Whether it gives the command a file as its standard input."""
        return self.operator in ("<", "<&", "<>") and not self.descriptor


class SimpleCommand(Struct, frozen=True):
    """A program with its arguments. A lone redirection is one with no words."""

    words: tuple[Word, ...] = ()
    assignments: tuple[Assignment, ...] = ()
    redirects: tuple[Redirect, ...] = ()


class Pipeline(Struct, frozen=True):
    stages: "tuple[Statement, ...]"


class Chain(Struct, frozen=True):
    """Statements with `&&` or `||` between them."""

    statements: "tuple[Statement, ...]"
    operators: tuple[str, ...]


class StatementBlock(Struct, frozen=True):
    """Statements that run one after another: a script, `{ …; }` or `( … )`."""

    statements: "tuple[Statement, ...]"
    is_subshell: bool = False


class Background(Struct, frozen=True):
    body: "Statement"


class Redirected(Struct, frozen=True):
    """A block or a loop with redirections. A simple command holds its own."""

    body: "Statement"
    redirects: tuple[Redirect, ...]


class ForLoop(Struct, frozen=True):
    variable: str
    values: tuple[Word, ...]
    """Empty if it goes over the script's arguments."""
    body: "Statement"


class ReadLoop(Struct, frozen=True):
    """A `while read` loop, which goes over the lines of its input."""

    condition: "tuple[Statement, ...]"
    body: "Statement"


class Function(Struct, frozen=True):
    name: str
    body: "Statement"


class Compound(Struct, frozen=True):
    """Any other construct, such as `if` or `case`. Each of its statements may run."""

    statements: "tuple[Statement, ...]"
    export: str = ""
    """Its source, if it is an `export`."""


Statement = (
    SimpleCommand
    | Assignment
    | Pipeline
    | Chain
    | StatementBlock
    | Background
    | Redirected
    | ForLoop
    | ReadLoop
    | Function
    | Substitution
    | Compound
)
