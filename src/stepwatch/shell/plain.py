"""Most command lines are plain: words, quotes, operators and redirections, with no expansion.

Those are read here in a fraction of the grammar's time, into the tree that it would give.
"""

import re

from msgspec import Struct

from stepwatch.shell.syntax import unquoted


class Command(Struct, gc=False):
    words: list[str]
    spelling: list[str]


class Redirected(Struct, gc=False):
    body: "Plain"
    targets: list[tuple[str, str]]


class Pipeline(Struct, gc=False):
    parts: list["Plain"]


class Chain(Struct, gc=False):
    left: "Plain"
    operator: str
    right: "Plain"


Plain = Command | Redirected | Pipeline | Chain

_BARE = r"[\w@%+=:,./^~*?-]++"
_QUOTED = r"""'[^']*+'|"(?:[^"$`\\]++|\\.)*+\""""
# The grammar has rules of its own for `==`, and for a lone dash before a redirection.
_WORD = rf"(?!=|- +\d+>)(?:{_BARE}|{_QUOTED})++"
_REDIRECT = r"[12]>&[12]|>&2|(2?)(>>?) *+([\w./~][\w./-]*+)"
_WORDS, _PIECES = re.compile(_WORD, re.ASCII), re.compile(f"{_BARE}|{_QUOTED}", re.ASCII)
_REDIRECTS = re.compile(_REDIRECT, re.ASCII)
_COMMAND = re.compile(
    rf" *+(?P<words>(?P<name>[A-Za-z./][\w./-]*+)(?: ++{_WORD}(?!>))*+)"
    rf"(?P<redirects>(?: ++(?:{_REDIRECT}))*+) *+(?P<operator>&&|\|\||\||;|\Z)",
    re.ASCII,
)
_KEYWORDS = frozenset(
    {"if", "then", "elif", "else", "fi", "for", "select", "while", "until", "do", "done", "in"}
    | {"case", "esac", "function", "declare", "typeset", "export", "readonly", "local"}
    | {"unset", "unsetenv"}
)
_MOST_COMMANDS = 20


def plain_statements(line: str) -> list[Plain] | None:
    """None if the line is not plain."""
    if "\0" in line:
        return None
    statements: list[Plain] = []
    left: Plain | None = None
    piped: list[Plain] = []
    joint, at = "", 0
    for _ in range(_MOST_COMMANDS):
        found = _COMMAND.match(line, at)
        if found is None or found["name"] in _KEYWORDS:
            break
        piped.append(_command(found["words"]))
        redirects, operator, at = found["redirects"], found["operator"], found.end()
        if operator == "|" and not redirects:
            continue
        if piped[2:] and operator in ("&&", "||"):  # The grammar groups these in its own way.
            break
        whole = Pipeline(piped) if piped[1:] else piped[0]
        whole = Chain(left, joint, whole) if left else whole
        if redirects:  # The grammar gives them to all that stands on their left.
            files = _REDIRECTS.findall(redirects)
            whole = Redirected(whole, [(how, to) for errors, how, to in files if to and not errors])
        left, joint = whole if operator in ("&&", "||") else None, operator
        piped = [whole] if operator == "|" else []
        if operator in (";", ""):
            statements.append(whole)
        if not operator:
            return statements
    return None


def _command(text: str) -> Command:
    if "'" not in text and '"' not in text:
        return Command(words := text.split(), words)
    spelling = _WORDS.findall(text)
    return Command([*map(_word, spelling)], spelling)


def _word(text: str) -> str:
    if "'" not in text and '"' not in text:
        return text
    return "".join([_piece(piece) for piece in _PIECES.findall(text)])


def _piece(text: str) -> str:
    return unquoted(text) if text[0] == '"' else text[1:-1] if text[0] == "'" else text
