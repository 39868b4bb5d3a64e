"""Cuts a script that does not parse into pieces that do.

A shell runs the lines before a syntax error, and takes some syntax that the grammar does not,
such as zsh's.
"""

import re
from collections.abc import Iterator

from stepwatch.shell.parse import parse
from stepwatch.shell.syntax import StatementBlock

_TEXT = r"""\$'(?:[^'\\]|\\.)*+'|'[^']*+'|"(?:[^"\\]|\\.)*+"|['"].*|\\.|\$\{[^}\n]*+\}"""
"""Quotes, escapes and variables. A quote that is not closed takes all the rest."""
_TOKEN = re.compile(
    rf"{_TEXT}|(?P<comment>(?<!\S)#[^\n]*)|<<<|[<>]&|&>"
    r"""|<<-?[ \t]*['"\\]?(?P<delimiter>[\w.-]+)['"]?|(?P<end>&&|\|\||[;&\n])|.""",
    re.DOTALL,
)
_GROUPING = re.compile(rf"{_TEXT}|(?P<end>[|()`]|(?<!\S)[{{}}](?!\S))|.", re.DOTALL)
_KEYWORDS = re.compile(r"\A(?:\s*(?:if|then|elif|else|while|until|do|!|\{)\s)+")
_MAX_STATEMENTS = 2000


def parsed_pieces(script: str) -> Iterator[StatementBlock]:
    """Gives the whole script if it parses, and otherwise each command in it that does."""
    if block := parse(script):
        yield block
        return
    for statement, heredocs in _statements(script)[:_MAX_STATEMENTS]:
        statement = _KEYWORDS.sub("", statement)
        if block := parse(f"{statement}\n{heredocs}"):
            yield block
            continue
        for part in _ungrouped(statement):
            if block := parse(_KEYWORDS.sub("", part)):
                yield block


def _statements(script: str) -> list[tuple[str, str]]:
    """Splits at `;`, `&`, `&&`, `||` and line ends. Each statement comes with its heredocs."""
    statements, heredocs = [""], [""]
    awaited: list[tuple[int, str]] = []
    at = 0
    while token := _TOKEN.match(script, at):
        at = token.end()
        if token["end"]:
            statements.append("")
            heredocs.append("")
        elif not token["comment"]:
            statements[-1] += token[0]
        if token["delimiter"]:
            awaited.append((len(statements) - 1, token["delimiter"]))
        while token[0] == "\n" and awaited:
            owner, delimiter = awaited.pop(0)
            body, at = _heredoc(script, at, delimiter)
            heredocs[owner] += f"{body}\n{delimiter}\n"
    return [pair for pair in zip(statements, heredocs, strict=True) if pair[0].strip()]


def _heredoc(script: str, start: int, delimiter: str) -> tuple[str, int]:
    """Gives its body, and where the script goes on. With no last line it takes all the rest."""
    last_line = re.compile(rf"^\t*{re.escape(delimiter)}$", re.MULTILINE).search(script, start)
    if last_line is None:
        return script[start:], len(script)
    return script[start : last_line.start()].removesuffix("\n"), last_line.end() + 1


def _ungrouped(statement: str) -> list[str]:
    """Splits at pipes and brackets. A variable in a form that may not parse becomes a plain one."""
    parts = [""]
    for token in _GROUPING.finditer(statement):
        if token["end"]:
            parts.append("")
        elif token[0].startswith("${("):
            parts[-1] += "$(:)"
        else:
            parts[-1] += token[0]
    return parts
