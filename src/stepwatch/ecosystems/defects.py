"""Small faults to plant in a file, to see whether the checks notice them."""

import posixpath
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from itertools import zip_longest

from stepwatch.ecosystems.defects import braces, python, ruby
from stepwatch.ecosystems.defects.edit import DefectKind, Edit, Source

__all__ = ["Defect", "DefectKind", "defects"]

MOST = 60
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


def defects(path: str, text: str, lines: Collection[int]) -> list[Defect]:
    """The most telling first: a broken import, then by distance from `lines`, the changed ones.

    All but the broken import leave a file that parses and compiles, so only tests can catch them.
    """
    bom = _BOM if text.startswith(_BOM) else ""
    source = Source(text.removeprefix(bom))
    edits = _edits(posixpath.splitext(path)[1].lower(), source)
    chosen = _in_order(edits, source, source.distances(lines))[:MOST]
    return [_planted(edit, source, bom) for edit in chosen]


def _planted(edit: Edit, source: Source, bom: str) -> Defect:
    text, line = source.text, source.line_of(edit.start)
    start, end = source.span(line)
    # As in `return(x)` or `if"a"in b`, where no space parts the keyword from what is put there.
    runs_on = (
        edit.end > edit.start > 0 and text[edit.start - 1].isalpha() and edit.new[:1].isalnum()
    )
    new = f" {edit.new}" if runs_on else edit.new
    after = re.split(r"[\r\n]", text[start : edit.start] + new + text[edit.end : end])[0]
    before = "" if new.endswith(source.newline) else text[start:end]
    return Defect(edit.kind, line, before, after, bom + text[: edit.start] + new + text[edit.end :])


def _edits(suffix: str, source: Source) -> Iterable[Edit]:
    if not source.text.strip():
        return ()
    if suffix in (".py", ".pyw"):
        return python.edits(source)
    if suffix == ".rb":
        return ruby.edits(source)
    return braces.edits(suffix, source)


def _in_order(edits: Iterable[Edit], source: Source, distance: list[int]) -> list[Edit]:
    """At each distance the kinds take turns, so that the first few are not all alike."""
    imports = []
    by_distance: dict[int, dict[DefectKind, list[Edit]]] = {}
    for edit in sorted(set(edits), key=lambda edit: (edit.start, edit.end, edit.new)):
        first, last = (source.line_of(at) for at in edit.about or (edit.start, edit.end))
        if edit.kind == DefectKind.BROKEN_IMPORT:
            imports.append(edit)
        else:
            kinds = by_distance.setdefault(min(distance[first : last + 1]), {})
            kinds.setdefault(edit.kind, []).append(edit)
    ordered = imports[:1]
    for _, kinds in sorted(by_distance.items()):
        turns = zip_longest(*(kinds[kind] for kind in DefectKind if kind in kinds))
        ordered += [edit for turn in turns for edit in turn if edit]
    return ordered
