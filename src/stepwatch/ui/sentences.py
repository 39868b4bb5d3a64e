"""Words that the command line has in lower case, as sentences for the screen."""

import re

from stepwatch.errors import StepwatchError


def capitalised(words: str) -> str:
    """A name or a path keeps its case."""
    is_word = re.match(r"(?!stepwatch|git )[a-z']+[:,;]?( |$)", words)
    return words[0].upper() + words[1:] if is_word else words


def sentences(error: StepwatchError) -> str:
    """The cause and the way out."""
    parts = map(capitalised, filter(None, (error.message, error.hint)))
    return " ".join(part if part.endswith((".", "?")) else f"{part}." for part in parts)
