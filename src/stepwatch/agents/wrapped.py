"""Finds the commands that a command line may start, whatever wraps them.

No list of wrappers is complete, so each ending of a line's words may be a command, and so may the
text that it gives to a shell. That is enough to refuse a start. It is not enough to add hooks to
one: the wrapper may be `ssh` or `docker`, or take the agent's name for an argument of its own.
"""

import os
import re
from collections.abc import Iterator, Sequence

from stepwatch.readers.shell.syntax import simple_commands

_START_NOTHING = frozenset({"cat", "echo", "git", "grep", "man", "printf", "rg", "type", "which"})
_TAKES_A_NAME = re.compile(r"--(?:[\w-]+-)?(?:agent|backend|engine|model|name|provider|tool)")
_TAKES_A_SCRIPT = re.compile(r"-[a-zA-Z]*[cS]|--command|--run|--split-string|eval")
_JOINED_SCRIPT = re.compile(r"\A--(?:command|run|split-string)=")
_DEEPEST = 4


def possible_commands(argv: Sequence[str], depth: int = 0) -> Iterator[Sequence[str]]:
    """Yields the line's words from each one on that could name a program."""
    if not argv or os.path.basename(argv[0]) in _START_NOTHING:
        return
    yield argv
    for place in range(1, len(argv)):
        before, word = argv[place - 1], argv[place]
        if _TAKES_A_NAME.fullmatch(before):
            continue
        yield argv[place:]
        if depth == _DEEPEST or len(word.split()) < 2:
            continue
        script, is_joined = _JOINED_SCRIPT.subn("", word)
        for words in simple_commands(script) or ():
            words = _with_arguments(words, argv[place + 2 :])
            if is_joined or _TAKES_A_SCRIPT.fullmatch(before):
                yield from possible_commands(words, depth + 1)
            else:
                yield words  # It may be a prompt, so only its first word counts.


def _with_arguments(words: list[str], arguments: Sequence[str]) -> list[str]:
    """Fills in `"$@"`, as `sh -c SCRIPT NAME ARGUMENTS` does."""
    filled: list[str] = []
    for word in words:
        filled += arguments if word.strip('"') in ("$@", "$*", "${@}") else [word]
    return filled
