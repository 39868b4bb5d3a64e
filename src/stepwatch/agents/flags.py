"""Splits an agent's command line, so that its prompt can be told from its flags' values."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Argument:
    flag: str
    """Empty for a word that belongs to no flag."""
    words: tuple[str, ...]
    """As typed."""

    @property
    def value(self) -> str:
        return self.words[-1] if len(self.words) > 1 else self.words[0].partition("=")[2]


def split(
    words: Sequence[str], switches: Collection[str], lists: Collection[str] = ()
) -> list[Argument]:
    """`switches` take no value, and `lists` all words up to the next flag.

    Any other flag takes the next word, unless that is a flag too. So one that a later version of
    the agent adds keeps its value.
    """
    found, place = list[Argument](), 0
    while place < len(words):
        word, end = words[place], place + 1
        if word == "--":
            return [*found, *(Argument("", (rest,)) for rest in words[end:])]
        flag = word.partition("=")[0] if _is_flag(word) else ""
        if flag == word and flag not in switches:
            most = len(words) if flag in lists else min(end + 1, len(words))
            while end < most and not _is_flag(words[end]):
                end += 1
        found.append(Argument(flag, tuple(words[place:end])))
        place = end
    return found


def last_value(arguments: Sequence[Argument], *flags: str) -> str:
    return next((one.value for one in reversed(arguments) if one.flag in flags), "")


def without(arguments: Sequence[Argument], flags: Collection[str]) -> list[str]:
    """The flags that are not among those. Words that belong to no flag go too."""
    return [word for one in arguments if one.flag and one.flag not in flags for word in one.words]


def _is_flag(word: str) -> bool:
    return word.startswith("-") and word != "-"
