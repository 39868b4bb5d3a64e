"""Whether a command destroys or publishes something beyond the work tree."""

import re
from itertools import filterfalse

from stepwatch.shell.arguments import Arguments, operands
from stepwatch.shell.command import ShellCommand
from stepwatch.shell.destructive import (
    CLIENTS,
    DELETES_REMOTELY,
    DOWNLOADERS,
    PROGRAMS,
    SHUTS_DOWN,
    WIPES_DATABASE,
    harm_by_option,
    harm_of,
    names_a_wipe,
)
from stepwatch.shell.evaluation.scripts import reads_script
from stepwatch.shell.evaluation.sql import (
    FILE_CLIENT_VALUED,
    FILE_CLIENTS,
    RUNS_STATEMENTS,
    file_opened_by_code,
    sql_in_code,
    unread_source,
    uses_database_file,
)
from stepwatch.shell.evaluation.unknown_programs import subcommands
from stepwatch.shell.places import UNKNOWN
from stepwatch.shell.wrappers import SHELLS, inline_script

_TABLE = r"(?:ONLY\s+)?[\w.\"`\[\]]++"
_ALWAYS_TRUE = r"[\s(]*+(?:TRUE|NOT\s+FALSE|1\s*(?:<>|!=|>)\s*0|(?P<a>[\w']++)\s*=\s*(?P=a)|1)"
_DELETES_ALL = (
    rf"DELETE\s+FROM\s+{_TABLE}(?:\s+(?:AS\s+)?\w+)??"
    rf"(?:\s+WHERE\b(?:[^;()]{{1,400}}?\sOR\b)?{_ALWAYS_TRUE}[\s)]*?)?"
    r"(?:\s*(?:;|--|\Z)|\s+(?:RETURNING|OR)\b)"
)
_DROPS_COLUMN = (
    rf"ALTER\s+TABLE\s+(?:IF\s+EXISTS\s+)?{_TABLE}(?:[^;]{{0,2000}}?,)?\s*+DROP\s++"
    r"(?!(?:CONSTRAINT|INDEX|KEY|PRIMARY|FOREIGN|UNIQUE|CHECK|DEFAULT)\b)"
)
"""The word `COLUMN` may be left out."""
_WIPES = re.compile(
    r"(?:^|[;\n])[^\S\n]*+(?:DROP\s+(?:DATABASE|SCHEMA|TABLE|KEYSPACE)\b|TRUNCATE\s"
    rf"|{_DELETES_ALL}|{_DROPS_COLUMN})|\.drop(?:Database)?\(\)|\.deleteMany\((?:\{{\s*\}})?\)",
    re.IGNORECASE,
)
_SCRIPT_FILE = re.compile(r"\S*\.(?:sql|js)\b")
_FOR_TESTS = re.compile(r"(?:^|[\W_])(?:test|testing|te?mp|scratch)(?:db)?(?:$|[\W_\d])", re.I)
_TEST_ENVIRONMENTS = ("RAILS_ENV=test", "MIX_ENV=test")
"""These frameworks keep a database of its own for each environment."""
_DATABASE_VARIABLE = re.compile(r"\w*(?:DATABASE|DB)\w*=|.*://")
_VALUED = (
    "-C -c -f -n -p -R -w -F -H -h -U -u --prefix --cwd --dir --filter --workspace --directory"
    " --project --file --repo --namespace --context --kubeconfig --profile --region --env-file"
    " --endpoint-url --project-name"
)
_HARMLESS = re.compile(
    r"--(?:version|dry-?run(?:=(?!false|none).*)?|list|preview-only|pretend|dump-sql)"
)
_RUN_EACH_TASK = ("gradle", "gradlew", "rake", "make", "just")
"""To these, `help` is one more task, and those after it run too."""
_INTERPRETERS = (*SHELLS, "pwsh", "python", "node", "perl", "ruby", "php")


def program_loss(command: ShellCommand) -> str | None:
    """Says what a command destroys or publishes, or None if nothing is known of that."""
    if _runs_download(command):
        return "runs a script straight from a download"
    name = "mkfs" if command.name.startswith("mkfs.") else command.name.lower()
    rest = command.words[1:]
    if any(map(_HARMLESS.fullmatch, rest)) or asks_for_help(name, rest):
        return None
    harm, names = _harm_and_operands(name, command)
    if harm is None:
        return _unread_sql_loss(name, command)
    if harm == WIPES_DATABASE and _is_for_tests(command):
        return None
    if command.wrapper and (harm == SHUTS_DOWN or not rest):
        return None  # A lone word such as `shutdown` is more likely a name than a command.
    return f"{harm} with {' '.join([name, *names[:2]])}"


def _harm_and_operands(name: str, command: ShellCommand) -> tuple[str | None, list[str]]:
    """Gives the harm that a command does, and the operands that tell the user which it is."""
    rest = command.words[1:]
    if name in CLIENTS:
        return (WIPES_DATABASE if wipes(rest, _fed(command)) else None), []
    names = operands(rest, "" if name in ("mkfs", "wipefs") else _VALUED)
    if name in PROGRAMS and (harm := _harm_of_known_program(name, names, rest)):
        return harm, names
    if name not in (">", ">>") and _wipes_by_subcommand(name, command):
        return WIPES_DATABASE, names
    if _code_wipes(command) and not uses_database_file(command):
        return WIPES_DATABASE, []
    return None, []


def _unread_sql_loss(name: str, command: ShellCommand) -> str | None:
    source = unread_source(command)
    if not source or name in FILE_CLIENTS or _is_for_tests(command):
        return None
    return _runs_unread(source, "a database")


def _code_wipes(command: ShellCommand) -> bool:
    """Whether its inline code runs a statement that drops or empties something."""
    statements = sql_in_code(command)
    return bool(statements) and wipes(statements, "")


def asks_for_help(name: str, arguments: list[str]) -> bool:
    """Whether the program only prints its help. Before another word, `-h` may name a host."""
    if {"--help", "-help", "-?"}.intersection(arguments):
        return True
    if arguments[-1:] == ["-h"]:
        return name in (*PROGRAMS, "git") and harm_of(name, "") != SHUTS_DOWN
    if name == "aws":
        return arguments[-1:] == ["help"]
    return len(arguments) > 1 and arguments[0] == "help" and name not in _RUN_EACH_TASK


def _wipes_by_subcommand(name: str, command: ShellCommand) -> bool:
    """Whether any program is told to wipe a database, by name or with a statement to run."""
    given = subcommands(command.words)
    if RUNS_STATEMENTS.intersection(given) and wipes(command.words[1:], _fed(command)):
        return True
    return names_a_wipe(name, given)


def _is_for_tests(command: ShellCommand) -> bool:
    """Whether the database that it wipes is named as one for tests.

    The name of an environment is not enough: with no settings of its own, `--env=testing` wipes
    the usual database.
    """
    if command.name in (*CLIENTS, "dropdb", "mysqladmin"):
        line = " ".join([*command.wrapped, command.text])
        return bool(_FOR_TESTS.search(" ".join(filterfalse(_SCRIPT_FILE.match, line.split()))))
    words = (command.wrapper or command).wrapped
    if any(word in _TEST_ENVIRONMENTS for word in words):
        return True
    return any(_DATABASE_VARIABLE.match(word) and _FOR_TESTS.search(word) for word in words)


def _harm_of_known_program(name: str, names: list[str], rest: list[str]) -> str | None:
    given, line = Arguments(rest), " ".join(names)
    if harm := harm_by_option(name, line, given):
        return harm
    if name == "crontab" and given.has("-r"):
        return "deletes the user's scheduled jobs"
    if name == "rsync" or line.startswith("s3 sync"):
        is_remote = ":" in "".join(names[-1:]).partition("/")[0]
        deletes = any(word.startswith("--delete") for word in rest) and not given.has("-n")
        return DELETES_REMOTELY if is_remote and deletes else None
    if name.endswith("disk") and given.has("-l -p -d"):
        return None
    if name == "wipefs" and not given.has("-a --all -o"):
        return None
    return harm_of(name, line)


def _fed(command: ShellCommand) -> str:
    return f"{command.text};{command.sql.statements}"


def wipes(arguments: list[str], text: str) -> bool:
    """Whether a statement among them drops a table or a column, or empties a table."""
    statements = (re.sub(r"^(?:--\w+=|-[ceqQ])", "", word) for word in (*arguments, text))
    return any(map(_WIPES.search, statements))


def _runs_unread(source: str, database: str) -> str:
    return f"runs SQL from {source}, which cannot be read beforehand and may wipe {database}"


def database_file(command: ShellCommand) -> tuple[str, str] | None:
    """Gives the file that it may drop or empty a table of, and that harm in words."""
    file, harm = None, "wipes a table of"
    if command.name in FILE_CLIENTS:
        file = "".join(operands(command.words[1:], FILE_CLIENT_VALUED)[:1])
        if not wipes(command.words[1:], _fed(command)):
            source = unread_source(command)
            if not source:
                return None
            harm = _runs_unread(source, "a table of")
    elif uses_database_file(command) and _code_wipes(command):
        file = file_opened_by_code(command)
    if not file or file == ":memory:":
        return None
    return file, harm


def _runs_download(command: ShellCommand) -> bool:
    name, rest = command.name, command.words[1:]
    if name not in (*_INTERPRETERS, "eval", "source", "."):
        return False
    script = inline_script(command.words) or "".join(operands(rest)[:1])
    holds_one = any(each.name in DOWNLOADERS for each in command.holds)
    if holds_one and script in (UNKNOWN, "/dev/fd/63"):
        return True
    is_fed = any(each.name in DOWNLOADERS for each in command.fed_by)
    return is_fed and name in _INTERPRETERS and reads_script(command)
