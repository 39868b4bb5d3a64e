"""Words that the command line has in lower case, as sentences for the screen."""

import re

from stepwatch.errors import StepwatchError

_STARTS_WITH_A_WORD = re.compile(r"(?!stepwatch|git )[a-z']+[:,;]?( |$)")


def capitalised(words: str) -> str:
    """Gives the first word a capital, unless it is a name or a path."""
    if _STARTS_WITH_A_WORD.match(words):
        return words[0].upper() + words[1:]
    return words


def sentences(error: StepwatchError) -> str:
    """Words an error as sentences: the cause, and the way out."""
    return " ".join(_sentence(part) for part in (error.message, error.hint) if part)


def _sentence(words: str) -> str:
    if not words.endswith((".", "?")):
        words += "."
    return capitalised(words)
