"""Small faults to plant in a file, to see whether the checks notice them."""

import posixpath
import re
from bisect import bisect_right
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from itertools import zip_longest

from stepwatch.ecosystems.patches import DefectKind, Patch
from stepwatch.ecosystems.registry import ECOSYSTEMS

MAX_DEFECTS = 60
"""For one file. Each holds a copy of it, and costs a run of the checks."""
_BOM = "\ufeff"


@dataclass(frozen=True)
class Defect:
    kind: DefectKind
    line: int
    before: str
    after: str
    """The line as it was and as planted, without its ending. A new line has no `before`."""
    text: str
    """The whole new file."""


class _Lines:
    """A text whose lines end as a compiler ends them: not at a form feed, as `splitlines` does."""

    def __init__(self, text: str) -> None:
        self.text = text
        endings = list(re.finditer(r"\r\n?|\n", text))
        self.starts = [0, *(ending.end() for ending in endings)]
        self.ends = [*(ending.start() for ending in endings), len(text)]
        self.newline = endings[0][0] if endings else "\n"

    def number_at(self, offset: int) -> int:
        return bisect_right(self.starts, offset)

    def distances(self, lines: Collection[int]) -> list[int]:
        """Gives, by a line's number, how far it is to the nearest of `lines`."""
        count = len(self.starts) + 1
        found = [count] * count
        for line in set(lines).intersection(range(count)):
            found[line] = 0
        for line in range(1, count):
            found[line] = min(found[line], found[line - 1] + 1)
        for line in reversed(range(count - 1)):
            found[line] = min(found[line], found[line + 1] + 1)
        return found


def defects(path: str, text: str, changed_lines: Collection[int]) -> list[Defect]:
    """Gives a file's defects: a broken import, then the others by distance from the changed lines.

    All but the broken import leave a file that parses and compiles, so only tests can catch them.
    """
    lines = _Lines(text.removeprefix(_BOM))
    bom = text.removesuffix(lines.text)
    patches = _patches(posixpath.splitext(path)[1].lower(), lines.text)
    chosen = _in_order(patches, lines, changed_lines)[:MAX_DEFECTS]
    return [_planted(patch, lines, bom) for patch in chosen]


def _patches(suffix: str, source: str) -> Iterable[Patch]:
    for ecosystem in ECOSYSTEMS:
        if suffix in ecosystem.defects and source.strip():
            return ecosystem.defects[suffix](source)
    return ()


def _in_order(patches: Iterable[Patch], lines: _Lines, changed: Collection[int]) -> list[Patch]:
    """Ranks patches. At each distance the kinds take turns, so that the first are not all alike."""
    distances = lines.distances(changed)
    imports = []
    by_distance: dict[int, dict[DefectKind, list[Patch]]] = {}
    for patch in sorted(set(patches), key=lambda patch: (patch.place, patch.new)):
        if patch.kind == DefectKind.BROKEN_IMPORT:
            imports.append(patch)
            continue
        first, last = map(lines.number_at, patch.about or patch.place)
        kinds = by_distance.setdefault(min(distances[first : last + 1]), {})
        kinds.setdefault(patch.kind, []).append(patch)
    ordered = imports[:1]
    for _, kinds in sorted(by_distance.items()):
        turns = zip_longest(*(kinds[kind] for kind in DefectKind if kind in kinds))
        ordered += [patch for turn in turns for patch in turn if patch]
    return ordered


def _planted(patch: Patch, lines: _Lines, bom: str) -> Defect:
    source = lines.text
    start, end = patch.place
    new = patch.new.replace("\n", lines.newline)
    if patch.closing is not None:
        new += source[start:end] + patch.closing
    # As in `return(x)` or `if"a"in b`, where no space parts the keyword from what is put there.
    if end > start > 0 and source[start - 1].isalpha() and new[:1].isalnum():
        new = f" {new}"
    number = lines.number_at(start)
    line_start, line_end = lines.starts[number - 1], lines.ends[number - 1]
    before = "" if patch.new.endswith("\n") else source[line_start:line_end]
    after = re.split(r"[\r\n]", source[line_start:start] + new + source[end:line_end])[0]
    return Defect(patch.kind, number, before, after, bom + source[:start] + new + source[end:])
