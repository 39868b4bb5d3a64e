"""The SQL that a command takes from files, or that its inline code runs."""

import re
from typing import TYPE_CHECKING

from stepwatch.readers.shell.checks import inline_code
from stepwatch.readers.shell.syntax import program_name
from stepwatch.rules.gates.deeds import CLIENTS
from stepwatch.rules.gates.feeds import printed
from stepwatch.rules.gates.line_filters import files_read, keeps_all
from stepwatch.rules.gates.listings import matched
from stepwatch.rules.gates.places import absolute
from stepwatch.rules.gates.words import Shell

if TYPE_CHECKING:
    from stepwatch.rules.gates.commands import Command

FILE_CLIENTS = ("sqlite3", "duckdb")
RUNS_STATEMENTS = frozenset({"db", "dbshell", "sql", "psql", "query", "execute"})
_TAKES_SQL = RUNS_STATEMENTS.union(CLIENTS, FILE_CLIENTS)
_FILES_MOST = 50
_NAMED_FILE = re.compile(
    r"(?:^(?:-f|-i|-init|--file|--queries-file)\n|^(?:-f|--file=)"
    r"|(?:^|=|;) *(?:\.read|\\ir?|\\include|\\\.|(?i:source)) +)['\"]?([^\n;'\"]+)",
    re.MULTILINE,
)
"""In a command's words, which stand one to a line."""
_NOT_RUN = re.compile(r"--[^\n]*+|/\*.*?(?:\*/|\Z)|'(?:[^'\\]|\\.)*+'", re.DOTALL)
_STRING = r"""(?P<quote>"{3}|'{3}|["'`])(?P<body>(?:\\.|(?!(?P=quote))[^\\])*+)(?P=quote)"""
_STRING_OR_COMMENT = re.compile(
    r"(?:#|//)[^\n]*+|(?:\b(?P<call>\w++)\(\s*+(?:text\()?[rf]?)?" + _STRING, re.DOTALL
)
_RUNS = ("execute", "executescript", "exec_driver_sql", "exec", "query", "run", "prepare", "sql")
_OPENS = ("connect", "Database", "DatabaseSync")
_DATABASE_FILE = re.compile(r"(?:sqlite:///)?(\S+\.(?:db|sqlite3?|duckdb))")


def sql_from_files(command: "Command", shell: Shell) -> str:
    """Gives the statements in the files that a database's client is given or fed."""
    words = [program_name(part) for word in command.words for part in word.split()[:5]]
    if _TAKES_SQL.isdisjoint(words):
        return ""
    given = "\n".join([*command.words[1:], command.text])
    files = [(command.folder, name.strip()) for name in _NAMED_FILE.findall(given)]
    for each in (*command.fed_by, *command.holds):
        if keeps_all(each.words):
            files += [(each.folder, name) for name in files_read(each.words)]
    paths = [
        shell.places.resolve(absolute(folder, name))
        for folder, pattern in files
        for name in matched(pattern, folder, shell.places)
    ]
    texts = (_content(path, shell) for path in paths[:_FILES_MOST])
    return ";\n".join(_NOT_RUN.sub(" ", text) for text in texts)


def _content(path: str, shell: Shell) -> str:
    if path in shell.contents:
        return shell.contents[path]
    return shell.places.start_of(path)


def note_contents(command: "Command", redirects: list["Command"], shell: Shell) -> None:
    """Remembers the text that a command such as `echo` puts into files, for later commands."""
    targets = [(each.words[1], each.name == ">>") for each in redirects]
    text = printed(command)
    if command.name == "tee":
        names = [word for word in command.words[1:] if not word.startswith("-")]
        targets, text = [(name, "-a" in command.words) for name in names], command.text
    for name, appends in targets if text else ():
        path = shell.places.resolve(absolute(shell.folder, name))
        before = _content(path, shell) if appends else ""
        shell.contents[path] = f"{before}\n{text}"


def sql_in_code(command: "Command") -> list[str]:
    """Gives the strings that inline code hands to a call such as `execute`."""
    return [text for call, text in _strings(command) if call in _RUNS]


def uses_database_file(command: "Command") -> bool:
    return bool(re.search("sqlite|duckdb", inline_code(command.words, command.text)))


def file_opened_by_code(command: "Command") -> str | None:
    """Gives the database file that inline code opens, where it spells that out."""
    strings = _strings(command)
    opened = [text for call, text in strings if call in _OPENS]
    named = [file[1] for _, text in strings if (file := _DATABASE_FILE.fullmatch(text))]
    return next(iter(opened + named), None)


def _strings(command: "Command") -> list[tuple[str, str]]:
    """Gives each string of inline code, after the function whose first argument it is."""
    if command.name not in ("python", "node", "ruby", "php", "bun", "deno", "tsx"):
        return []
    found = _STRING_OR_COMMENT.finditer(inline_code(command.words, command.text))
    return [(each["call"] or "", each["body"]) for each in found if each["body"]]
