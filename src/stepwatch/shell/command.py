"""A command that a line would run, with all that can be known of it beforehand."""

import re
from collections.abc import Iterable

from msgspec import Struct

from stepwatch.shell.arguments import program_name

_MAX_FILES = 200
MAX_CHARACTERS = 5_000_000
SQL_COMMENT_OR_STRING = re.compile(r"--[^\n]*+|/\*.*?(?:\*/|\Z)|'(?:[^'\\]|\\.)*+'", re.DOTALL)


class KnownText(Struct, frozen=True):
    known: str = ""
    unread: str = ""
    """Where the rest comes from, in words. It is empty if all is known."""


def join_texts(texts: Iterable[KnownText]) -> KnownText:
    """Puts texts together, and stops reading once there are too many or they are too long."""
    parts, unread, size = list[str](), "", 0
    for text in texts:
        size += len(text.known)
        if len(parts) == _MAX_FILES or size > MAX_CHARACTERS:
            unread = "too many files"
            break
        parts.append(text.known)
        unread = unread or text.unread
    return KnownText(";\n".join(filter(None, parts)), unread)


class SqlInput(Struct, frozen=True):
    """What may reach a database's client, besides its own words."""

    files: KnownText = KnownText()
    """Those that it names."""
    fed: KnownText = KnownText()
    substituted: KnownText = KnownText()

    @property
    def statements(self) -> str:
        texts = (self.files.known, self.fed.known, self.substituted.known)
        return ";\n".join(SQL_COMMENT_OR_STRING.sub(" ", text) for text in texts)

    def with_input_of(self, carrier: "SqlInput") -> "SqlInput":
        """Adds what a program such as `ssh` or `docker` hands on."""
        return SqlInput(
            join_texts([self.files, KnownText(carrier.files.known)]),
            join_texts([self.fed, carrier.fed]),
            join_texts([self.substituted, carrier.substituted]),
        )


class ShellCommand(Struct, frozen=True):
    """One command that would run, with its variables filled in."""

    words: list[str]
    """Seen through wrappers. A redirection is a command too: its operator and its path."""
    folder: str
    wrapped: list[str] = []
    text: str = ""
    """What it reads, where the line spells that out."""
    fed_by: tuple["ShellCommand", ...] = ()
    """The commands before it in a pipe."""
    holds: tuple["ShellCommand", ...] = ()
    """Those that are substituted in its words."""
    program_at: int = 0
    """Where its program stands in `wrapped`, which is the command as it is written."""
    wrapper: "ShellCommand | None" = None
    """The unknown program in whose words it stands and which may run it, or an alias for it."""
    sql: SqlInput = SqlInput()
    variables: dict[str, str] = {}
    """Those that the line has set by then."""

    @property
    def name(self) -> str:
        return program_name(self.words[0])
