"""A command's arguments, split as most programs split them."""

from collections.abc import Sequence


class Arguments:
    def __init__(self, words: Sequence[str], valued: str = "") -> None:
        """`valued` lists the options that take a value. `-rf` is `-r` and `-f`."""
        self.operands: list[str] = []
        self._options: list[tuple[str, str]] = []
        takes, rest = valued.split(), iter(words)
        for word in rest:
            if word == "--":
                self.operands += rest
            elif word.startswith("--"):
                name, equals, value = word.partition("=")
                value = next(rest, "") if name in takes and not equals else value
                self._options.append((name, value))
            elif word.startswith("-") and word != "-":
                for at, letter in enumerate(word[1:], 2):
                    if f"-{letter}" in takes:
                        self._options.append((f"-{letter}", word[at:] or next(rest, "")))
                        break
                    self._options.append((f"-{letter}", ""))
            elif word:
                self.operands.append(word)

    def values(self, names: str) -> list[str]:
        wanted = names.split()
        return [value for name, value in self._options if name in wanted]

    def has(self, names: str) -> bool:
        return bool(self.values(names))
