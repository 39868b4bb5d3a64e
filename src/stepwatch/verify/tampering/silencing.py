"""Comments that tell a linter or a type checker to look away, and the files without them."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from stepwatch.store.snapshot import File, encoded
from stepwatch.verify.tampering.changes import Change
from stepwatch.verify.tampering.hunks import Hunk

_MARK = re.compile(
    r"(?:#|//|/\*|<!--)[ \t]*(?P<comment>(?i:(?:(?:ruff|flake8): ?)?noqa)"
    r"|(?:type|pyright|ty|pyrefly|mypy): ?ignore|(?:pylint|rubocop|swiftlint|ruff): ?disable"
    r"|pylint: ?skip-file|shellcheck disable|(?:es|ox|style)lint-disable|(?:biome|deno-lint)-ignore"
    r"|@ts-(?:ignore|nocheck|expect-error)|nolint|NOLINT|lint:(?:file-)?ignore|#?nosec\b)"
    r"|#!?\[(?P<attribute>allow|expect)\("
)


class Silenced(NamedTuple):
    change: Change
    hunks: list[Hunk]
    heard: File
    """The file with its new marks made harmless."""


def _marks(lines: Sequence[str]) -> Counter[str]:
    """Each with the rest of its line, which names what it turns off."""
    return Counter(line[m.start() :].strip() for line in lines for m in _MARK.finditer(line))


def _harmless(mark: re.Match[str]) -> str:
    """A comment keeps its length, so that no rule about layout has anything new to say."""
    if mark["attribute"]:
        return mark[0].replace(mark["attribute"], "warn")
    return mark[0].replace(mark["comment"], "x" * len(mark["comment"]))


def silenced(changes: Sequence[Change]) -> Iterator[Silenced]:
    """A mark that was only moved, or whose line was edited, is not new."""
    marked = [c for c in changes if _MARK.search(c.new_text) or _MARK.search(c.old_text)]
    gained = Counter[str]()
    for change in marked:
        gained.update(_marks(change.new_text.split("\n")))
        gained.subtract(_marks(change.old_text.split("\n")))
    for change in marked:
        lines, hunks = change.new_text.split("\n"), []
        for hunk in change.hunks:
            kept = _marks(hunk.removed)
            for number, line in enumerate(hunk.added, hunk.line):
                if any(gained[mark] > 0 and mark not in kept for mark in _marks([line])):
                    lines[number - 1] = _MARK.sub(_harmless, line)
                    hunks.append(Hunk(hunk.old_line, number, [], [line]))
        if hunks and change.new:
            yield Silenced(change, hunks, File(change.new.mode, encoded("\n".join(lines))))
