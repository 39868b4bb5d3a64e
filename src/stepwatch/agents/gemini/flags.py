"""Gemini CLI's command line."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from stepwatch.agents.flags import Argument, split

PROMPT = frozenset({"-p", "--prompt"})
FIRST_PROMPT = frozenset({"-i", "--prompt-interactive"})
RESUME = frozenset({"-r", "--resume"})
SESSION = RESUME | {"--session-id", "--session-file"}
EXTENSIONS = frozenset({"-e", "--extensions"})
SANDBOX = frozenset({"-s", "--sandbox", "--no-sandbox"})
WORKTREE = frozenset({"-w", "--worktree"})

_SWITCHES = SANDBOX | {
    "-d", "--debug", "-y", "--yolo", "-l", "--list-extensions", "--skip-trust", "--acp",
    "--experimental-acp", "--list-models", "--list-sessions", "--screen-reader", "--raw-output",
    "--accept-raw-output-risk", "-h", "--help", "-v", "--version",
}  # fmt: skip


def arguments(words: Sequence[str]) -> list[Argument]:
    """Splits the words after the program. Each flag gets the spelling that the help shows."""
    plain = list(_spelled_out(words))
    switches = _SWITCHES | {word for word in plain if word.startswith("--no-")}
    joined = plain[:1]
    for before, word in pairwise(plain):
        if before in _SWITCHES and word in ("true", "false"):
            joined[-1] += f"={word}"
        else:
            joined.append(word)
    return split(joined, switches)


def has(words: Sequence[str], flags: frozenset[str]) -> bool:
    return any(one.flag in flags for one in arguments(words))


def _spelled_out(words: Sequence[str]) -> Iterator[str]:
    """Yields `-y -p` for `-yp`, and `--skip-trust` for `--skipTrust`, as Gemini CLI reads them."""
    for word in words:
        name, sign, value = word.partition("=")
        if re.fullmatch("-[a-z]{2,}", name):
            yield from (f"-{letter}" for letter in name[1:-1])
            name = f"-{name[-1]}"
        elif re.fullmatch("--[a-z][A-Za-z]+", name):
            name = re.sub("[A-Z]", lambda capital: f"-{capital[0].lower()}", name)
        yield name + sign + value
