"""The words by which an error shows its class."""

import re
from enum import StrEnum

from stepwatch.model.text import one_line


class ErrorCause(StrEnum):
    """The classes of failure that an error's own words can show."""

    ENVIRONMENT = "environment"
    FALSE_ASSUMPTION = "false_assumption"
    WRONG_ARGUMENTS = "wrong_arguments"


_HEAD, _TAIL = 300, 500
_SIGNS = {
    # A plain search for each is many times faster than one regular expression for all.
    ErrorCause.ENVIRONMENT: "command not found|: not found\n|executable file not found"
    "|is not recognized as an|timed out|no space left|permission denied|operation not permitted"
    "|read-only file system|connection refused|could not resolve host|network is unreachable"
    "|name resolution|address already in use|cannot allocate memory"
    "|: no module named pytest|: no module named pip",
    ErrorCause.FALSE_ASSUMPTION: "no such file or directory|does not exist|file not found"
    "|file or directory not found|string to replace not found|did not appear verbatim"
    "|could not find the string|could not find oldstring|oldstring not found|0 occurrences found"
    "|failed to find expected lines|failed to find context|failed to exactly match"
    "|searchreplacenoexactmatch|patch does not apply|did not match any file|is a directory"
    "|illegal operation on a directory|modified since read",
    ErrorCause.WRONG_ARGUMENTS: "inputvalidationerror|invalid arguments|invalid parameters"
    "|invalid `|required parameter|must have required property|failed to parse function arg"
    "|unrecognized argument|unrecognized option|unknown option|invalid option|unknown flag"
    "|unexpected argument|are exactly the same|exceeds maximum allowed|no such tool"
    "|syntax error near unexpected|unexpected eof while looking|-e expression #"
    "|matches of the string to replace|multiple occurrences|is required for command",
}
_NEEDLES = [(sign, kind) for kind, signs in _SIGNS.items() for sign in signs.split("|")]
_OF_A_PROGRAM = re.compile(
    r"\s*(?:E\s|FAILED|assert|(?!FileNotFound|ModuleNotFound)[\w.]+(?:Error|Exist)\b|.*error TS\d)"
)
"""The code under test says such things too, and then they are only its bug."""


def sign_in(error: str, *, is_shell: bool) -> tuple[ErrorCause, str] | None:
    """Gives the cause that an error's words show, with the line that shows it."""
    text = error if len(error) < _HEAD + _TAIL else f"{error[:_HEAD]}\n{error[-_TAIL:]}"
    lower = f"{text.lower()}\n"
    for sign, kind in _NEEDLES:
        if sign in lower:
            line = text.split("\n")[lower.count("\n", 0, lower.index(sign))]
            if not (is_shell and _OF_A_PROGRAM.match(line)):
                return kind, one_line(re.sub(r"</?tool_use_error>", "", line), 160)
    return None
