"""A command's arguments, split as most programs split them."""

import re
from collections.abc import Sequence
from functools import lru_cache

_PYTHON = re.compile(r"(?:python|pypy)[\d.]*|py")


class Arguments:
    """A command's options and operands. Lists of options are one string, split at blanks."""

    def __init__(self, words: Sequence[str], valued: str = "") -> None:
        """`valued` lists the options that take a value. `-rf` is `-r` and `-f`."""
        self.operands: list[str] = []
        self._options: list[tuple[str, str]] = []
        with_value, rest = _options(valued), iter(words)
        for word in rest:
            if word == "--":
                self.operands += rest
            elif word.startswith("--"):
                name, equals, value = word.partition("=")
                if name in with_value and not equals:
                    value = next(rest, "")
                self._options.append((name, value))
            elif word.startswith("-") and word != "-":
                for at, letter in enumerate(word[1:], 2):
                    if f"-{letter}" in with_value:
                        self._options.append((f"-{letter}", word[at:] or next(rest, "")))
                        break
                    self._options.append((f"-{letter}", ""))
            elif word:
                self.operands.append(word)

    def operands_after_script(self, options: str) -> list[str]:
        """Gives the operands but the first, which is the script unless an option gives that."""
        if self.has(options):
            return self.operands
        return self.operands[1:]

    def values(self, names: str) -> list[str]:
        wanted = _options(names)
        return [value for name, value in self._options if name in wanted]

    def has(self, names: str) -> bool:
        return bool(self.values(names))


@lru_cache(maxsize=1024)
def program_name(word: str) -> str:
    """Gives a program's name without its folder and its version."""
    name = word.rpartition("/")[2]
    if _PYTHON.fullmatch(name):
        return "python"
    return name.partition("@")[0]


def skip_options(words: list[str], valued: str = "") -> list[str]:
    """Gives the words from the first operand on. The `valued` options take the next word."""
    with_value, n = _options(valued), 0
    while n < len(words) and words[n].startswith(("-", "+")):
        n += 2 if words[n] in with_value else 1
    return words[n:]


def operands(words: list[str], valued: str = "") -> list[str]:
    """Gives the words that are neither options nor the values of the `valued` ones."""
    with_value = _options(valued)
    return [
        word
        for before, word in zip(["", *words], words, strict=False)
        if not word.startswith(("-", "+")) and before not in with_value
    ]


@lru_cache(maxsize=256)
def _options(names: str) -> frozenset[str]:
    return frozenset(names.split())


def name_parts(name: str) -> list[str]:
    """Splits a name such as `testUnit` or `test:unit` into its words, in lower case."""
    return [part.lower() for part in re.findall(r"[A-Z]?[a-z\d]+|[A-Z]+", name)]


def leading_options(words: list[str], valued: str = "") -> list[str]:
    """Gives the words before the first operand."""
    return words[: len(words) - len(skip_options(words, valued))]
