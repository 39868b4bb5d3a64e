"""The SQL that a command takes from files and other programs, or that its inline code runs."""

import re
from itertools import pairwise

from stepwatch.shell.arguments import Arguments, operands, program_name
from stepwatch.shell.command import (
    SQL_COMMENT_OR_STRING,
    KnownText,
    ShellCommand,
    SqlInput,
    join_texts,
)
from stepwatch.shell.destructive import CLIENTS
from stepwatch.shell.evaluation.contents import STANDARD_INPUT, output_of, text_of_files
from stepwatch.shell.evaluation.state import SUBSTITUTED, ShellState
from stepwatch.shell.evaluation.stdin import Stdin
from stepwatch.shell.places import UNKNOWN
from stepwatch.shell.wrappers import inline_code

FILE_CLIENTS = ("sqlite3", "duckdb")
FILE_CLIENT_VALUED = "-init -cmd -separator -newline -nullvalue -f -c -s"
RUNS_STATEMENTS = frozenset({"db", "dbshell", "sql", "psql", "query", "execute"})
_ALL_CLIENTS = frozenset({*CLIENTS, *FILE_CLIENTS})
_TAKES_SQL = RUNS_STATEMENTS | _ALL_CLIENTS
_OPTIONS = {
    # Clients, their options that give a statement, and those that name a file of statements.
    "psql pgcli usql": ("-c --command", "-f --file"),
    "mysql mariadb mycli": ("-e --execute", ""),
    "cqlsh cockroach": ("-e --execute", "-f --file"),
    "mongo mongosh": ("--eval", "-f --file"),
    "sqlcmd": ("-q -Q", "-i"),
    "clickhouse clickhouse-client": ("-q --query", "--queries-file"),
    "snowsql": ("-q --query", "-f --filename"),
}
_OPTIONS_BY_CLIENT = {
    name: options for names, options in _OPTIONS.items() for name in names.split()
}
_ANY_OPTIONS = ("-c -e --command --execute", "-f -i --file --queries-file")
_CONNECTION_OPTIONS = "-h -u -U -d -D -p -P -S"
_INCLUDED = re.compile(
    r"(?:^|=|;) *(?:\.read|\\ir?|\\include|\\\.|(?i:source)) +['\"]?([^\n;'\"]+)", re.MULTILINE
)
_INCLUDED_BY_FILE = re.compile(
    r"^(?:\.read|\\ir?|\\include|\\\.|(?i:source)(?= +\S+\.sql))"  # A column may be named `source`.
    r" +['\"]?([^\s;'\"]+)['\"]?;?\r?$",
    re.MULTILINE,
)
_MAX_INCLUDES = 3
_UNKNOWN_STATEMENT = re.compile(rf"(?:\A|;)\s*+(?:{UNKNOWN}|`|\$\(|\$\{{?\w+\}}?\s*+(?:;|\Z))")
"""Its first word is one that only the shell can work out."""
_STRING = r"""(?P<quote>"{3}|'{3}|["'`])(?P<body>(?:\\.|(?!(?P=quote))[^\\])*+)(?P=quote)"""
_STRING_OR_COMMENT = re.compile(
    r"(?:#|//)[^\n]*+|(?:\b(?P<call>\w++)\(\s*+(?:text\()?[rf]?)?" + _STRING, re.DOTALL
)
_RUNS = ("execute", "executescript", "exec_driver_sql", "exec", "query", "run", "prepare", "sql")
_OPENS = ("connect", "Database", "DatabaseSync")
_DATABASE_FILE = re.compile(r"(?:sqlite:///)?(\S+\.(?:db|sqlite3?|duckdb))")


def sql_given(command: ShellCommand, stdin: Stdin, shell: ShellState) -> SqlInput:
    """Reads what a command is given or fed, if it may be a database's client."""
    words = [program_name(part) for word in command.words for part in word.split()[:5]]
    if _TAKES_SQL.isdisjoint(words):
        return command.sql
    fed_text = KnownText(stdin.text)
    if stdin.printers:
        fed_text = output_of(stdin.printers, shell)
    typed = "\n".join([*command.words[1:], *_own_statements(command), command.text])
    names = [*_named_files(command), *(name.strip() for name in _INCLUDED.findall(typed))]
    return SqlInput(
        _with_includes(text_of_files(names, command.folder, shell), command.folder, shell),
        _with_includes(fed_text, command.folder, shell),
        output_of(command.holds, shell),
    )


def _with_includes(text: KnownText, folder: str, shell: ShellState) -> KnownText:
    texts = [text]
    while names := _INCLUDED_BY_FILE.findall(texts[-1].known):
        included = text_of_files(names, folder, shell)
        if len(texts) > _MAX_INCLUDES or not included.known:
            return join_texts([*texts, KnownText(unread=names[0])])
        texts.append(included)
    return join_texts(texts)


def _options(command: ShellCommand) -> tuple[Arguments, str, str]:
    """Gives its arguments, its options for statements and its options for files."""
    for_statements, for_files = _OPTIONS_BY_CLIENT.get(command.name, _ANY_OPTIONS)
    words = [word for word in command.words[1:] if word != "-p"]  # It may only ask for a password.
    given = Arguments(words, f"{for_statements} {for_files} {_CONNECTION_OPTIONS}")
    return given, for_statements, for_files


def _after(options: str, command: ShellCommand) -> list[str]:
    """Gives the values of options that are whole words with one dash, as SQLite's are."""
    return [value for name, value in pairwise(command.words) if name in options.split()]


def _own_statements(command: ShellCommand) -> list[str]:
    if command.name in FILE_CLIENTS:
        return operands(command.words[1:], FILE_CLIENT_VALUED)[1:] + _after("-c -s", command)
    given, for_statements, _ = _options(command)
    return given.values(for_statements)


def _named_files(command: ShellCommand) -> list[str]:
    if command.name in FILE_CLIENTS:
        return _after("-init -f", command)
    given, _, for_files = _options(command)
    return given.values(for_files)


def unread_source(command: ShellCommand) -> str:
    """Says where a client gets statements that cannot be read. Empty if all of them can."""
    is_client = command.name in _ALL_CLIENTS or "dbshell" in command.words
    if not is_client or not {"-l", "-readonly"}.isdisjoint(command.words):
        return ""
    sql, statements, files = command.sql, _own_statements(command), _named_files(command)
    if sql.files.unread:
        return sql.files.unread
    has_own = statements or (files and "-init" not in command.words)
    if not has_own or any(file in STANDARD_INPUT for file in files):  # Otherwise it is fed data.
        if sql.fed.unread:
            return sql.fed.unread
        statements = [*statements, SQL_COMMENT_OR_STRING.sub(" ", sql.fed.known)]
        files = [*files, *(word for each in command.fed_by for word in each.words)]
    has_unknown = any(map(_UNKNOWN_STATEMENT.search, statements))
    if sql.substituted.unread and (has_unknown or SUBSTITUTED in files):
        return sql.substituted.unread
    if has_unknown and not sql.substituted.known:
        return "a variable or a substitution"
    return ""


def sql_in_code(command: ShellCommand) -> list[str]:
    """Gives the strings that inline code hands to a call such as `execute`."""
    return [text for call, text in _strings(command) if call in _RUNS]


def uses_database_file(command: ShellCommand) -> bool:
    return bool(re.search("sqlite|duckdb", inline_code(command.words, command.text)))


def file_opened_by_code(command: ShellCommand) -> str | None:
    """Gives the database file that inline code opens, where it spells that out."""
    strings = _strings(command)
    opened = [text for call, text in strings if call in _OPENS]
    named = [file[1] for _, text in strings if (file := _DATABASE_FILE.fullmatch(text))]
    files = opened + named
    return files[0] if files else None


def _strings(command: ShellCommand) -> list[tuple[str, str]]:
    """Gives each string of inline code, after the function whose first argument it is."""
    if command.name not in ("python", "node", "ruby", "php", "bun", "deno", "tsx"):
        return []
    found = _STRING_OR_COMMENT.finditer(inline_code(command.words, command.text))
    return [(each["call"] or "", each["body"]) for each in found if each["body"]]
