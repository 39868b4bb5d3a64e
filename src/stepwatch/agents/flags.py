"""Splits an agent's command line, so that its prompt can be told from its flags' values."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Argument:
    """A flag with its values, or a word that belongs to no flag."""

    flag: str
    """Empty for a word that belongs to no flag."""
    words: tuple[str, ...]
    """As typed."""

    @property
    def value(self) -> str:
        """The last word after the flag, or else what follows its `=`."""
        if len(self.words) > 1:
            return self.words[-1]
        return self.words[0].partition("=")[2]


def split(
    words: Sequence[str], switches: Collection[str], lists: Collection[str] = ()
) -> list[Argument]:
    """Splits the words after an agent's program into arguments.

    `switches` take no value, and `lists` all words up to the next flag. Any other flag takes the
    next word, unless that is a flag too. So one that a later version of the agent adds keeps its
    value.
    """
    found, place = list[Argument](), 0
    while place < len(words):
        word, end = words[place], place + 1
        if word == "--":
            return [*found, *(Argument("", (rest,)) for rest in words[end:])]
        flag = word.partition("=")[0] if _is_flag(word) else ""
        if flag == word and flag not in switches:
            last_end = len(words) if flag in lists else min(end + 1, len(words))
            while end < last_end and not _is_flag(words[end]):
                end += 1
        found.append(Argument(flag, tuple(words[place:end])))
        place = end
    return found


def last_value(arguments: Sequence[Argument], *flags: str) -> str:
    """Gives the value of the last of these flags, or an empty text."""
    return next((one.value for one in reversed(arguments) if one.flag in flags), "")


def first_positional(arguments: Sequence[Argument]) -> Argument | None:
    """Finds the first word that belongs to no flag: a subcommand, or else the prompt."""
    return next((one for one in arguments if not one.flag), None)


def words_of(arguments: Iterable[Argument]) -> list[str]:
    """Gives the words of these arguments, as they were typed."""
    return [word for one in arguments for word in one.words]


def prompt_words(prompt: str | None) -> list[str]:
    """Gives the words that end a command with a prompt, which may look like a flag."""
    return ["--", prompt] if prompt else []


def without(arguments: Sequence[Argument], flags: Collection[str]) -> list[str]:
    """Gives the words of all other flags. Words that belong to no flag are left out too."""
    return words_of(one for one in arguments if one.flag and one.flag not in flags)


def _is_flag(word: str) -> bool:
    return word.startswith("-") and word != "-"
