"""Finds what the source has renamed or moved.

A test must not be led to a stand-in. So a definition counts as renamed only if it is gone, has
exactly one likely successor, and all the source that used it now uses that successor.
"""

import os
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from typing import NamedTuple

from tree_sitter import Node

from stepwatch.ecosystems.outline import Import, Outline
from stepwatch.ecosystems.registry import outline_of, outline_rules
from stepwatch.ecosystems.roles import FileRole, role_by_name
from stepwatch.ecosystems.syntax import enclosing
from stepwatch.store.snapshot import Snapshot
from stepwatch.verify.tampering.changes import FileChange
from stepwatch.verify.tampering.moves import likeness, moved_files

_MIN_LIKENESS = 0.6
_MAX_PAIRS = 40_000


@dataclass
class Renames:
    names: dict[str, str] = field(default_factory=dict)
    """By an old name, the new one. Modules and their folders have names too."""
    homes: dict[str, str] = field(default_factory=dict)
    """By today's name of what was renamed or moved, the path of its file."""
    files: dict[str, str] = field(default_factory=dict)
    """By a moved file's old path, its new one."""


class _Source(NamedTuple):
    """The two versions of a file. Either may be empty."""

    old_path: str
    path: str
    old: Outline
    new: Outline
    is_product: bool


class _Definition(NamedTuple):
    name: str
    source: _Source
    kind: str
    words: Counter[str]
    """Its tokens, less its own name."""


class _UnchangedSource:
    """The product's other files, which a rename may have left behind."""

    def __init__(self, changes: Sequence[FileChange], tree: Snapshot) -> None:
        self._tree = tree
        self._paths = [path for path in map(os.fsdecode, tree.paths()) if outline_rules(path)]
        changed = {change.path for change in changes}
        self._unchanged = [path for path in self._paths if path not in changed]
        self._importers: dict[str, list[Outline]] = {}

    def import_module(self, path: str) -> bool:
        """Whether any still imports a module by a name that no file has any more."""
        name = module_words(path)[-1:]
        is_there = any({*name} <= {*module_words(other)} for other in self._paths)
        return not is_there and bool(self._that_import(path))

    def import_name(self, path: str, name: str) -> bool:
        """Whether any still takes a name from a module that no longer passes it on."""
        today = outline_of(path, self._tree.text(os.fsencode(path)))
        if today and (_uses(today, name) or not today.text):
            return False
        for outline in self._that_import(path):
            for one in outline.imports:
                is_taken = one.member == name and leads_to(one, path)
                is_own_module = module_words(path)[-1:] in (
                    module_words(one.module)[-1:],
                    [one.member],
                )
                used = rf"\b{re.escape(one.name)}\.{re.escape(name)}\b"
                if is_taken or (is_own_module and re.search(used, outline.text)):
                    return True
        return False

    def _that_import(self, path: str) -> list[Outline]:
        name = module_words(path)[-1:]
        if path not in self._importers:
            texts = (
                (other, self._tree.text(os.fsencode(other)))
                for other in self._unchanged
                if role_by_name(other) == FileRole.SOURCE
            )
            outlines = (outline_of(other, text) for other, text in texts if "".join(name) in text)
            self._importers[path] = [one for one in outlines if one and _imports_module(one, name)]
        return self._importers[path]


def find_renames(changes: Sequence[FileChange], tree: Snapshot) -> Renames:
    """Gives the renames among the changes that have led to a tree."""
    sources = list(_sources(changes, moved_files(changes)))
    product = [source for source in sources if source.is_product]
    gone = [one for source in product for one in _only_in(source.old, source.new, source)]
    renames = Renames()
    if not gone and all(source.old_path == source.path for source in product):
        return renames
    others = _UnchangedSource(changes, tree)
    arrived = [one for source in sources for one in _only_in(source.new, source.old, source)]
    for source in product:
        has_moved = source.old_path != source.path and _has_moved_for_all(source, product, arrived)
        if has_moved and not others.import_module(source.old_path):
            _note_move(renames, source)
    for old, new in _successors(gone, arrived):
        is_followed = new.source.is_product and all(_follows(one, old, new) for one in product)
        if is_followed and not others.import_name(old.source.old_path, old.name):
            renames.homes[new.name] = new.source.path
            if old.name != new.name:
                renames.names[old.name] = new.name
    return renames


def module_words(module: str) -> list[str]:
    """Gives the names in a file's path or in an import's module, less any ending."""
    module = re.sub(r"\.(?:py|go|[cm]?[jt]sx?)$", "", module)
    return [word for word in re.findall(r"[\w-]+", module) if word not in ("__init__", "index")]


def leads_to(imported: Import, path: str) -> bool:
    """Whether an import names a file, or a package around it."""
    words = module_words(path)
    named = module_words(imported.module)[-1:]
    return not named or named[0] in words or imported.member in words[-1:]


def _sources(
    changes: Sequence[FileChange], moved: Mapping[FileChange, FileChange]
) -> Iterator[_Source]:
    for change in changes:
        was = moved.get(change, change)
        old, new = outline_of(was.path, was.old_text), outline_of(change.path, change.new_text)
        if old and new and change not in moved.values():
            yield _Source(was.path, change.path, old, new, change.is_product and was.is_product)


def _only_in(outline: Outline, other: Outline, source: _Source) -> Iterator[_Definition]:
    """Yields the definitions of one version of a file that the other lacks."""
    for name, node in outline.definitions.items():
        if name not in other.definitions:
            yield _Definition(name, source, node.type, _words_around(outline, node, name))


def _words_around(outline: Outline, node: Node, name: str) -> Counter[str]:
    """Counts a definition's tokens. A parameter has too few, and goes by its neighbours."""
    if node.parent and node.parent.type.endswith("parameters"):
        node = node.parent
    lines = range(node.start_point.row + 1, node.end_point.row + 2)
    inside = (one for one in outline.tokens(lines) if node.start_byte <= one.node.start_byte)
    return Counter(
        "" if token.text == name else token.text
        for token in inside
        if token.node.end_byte <= node.end_byte
    )


def _successors(
    gone: Sequence[_Definition], arrived: Sequence[_Definition]
) -> list[tuple[_Definition, _Definition]]:
    """Pairs what is gone with what has come, the most alike first, where no other is as likely."""
    if len(gone) * len(arrived) > _MAX_PAIRS:
        names = {old.name.strip("_") for old in gone}
        arrived = [new for new in arrived if new.name.strip("_") in names]
    likely = []
    for n, old in enumerate(gone):
        for m, new in enumerate(arrived):
            share = likeness(old.words, new.words) if old.kind == new.kind else 0.0
            if share >= _MIN_LIKENESS or old.name == new.name:
                likely.append((share + SequenceMatcher(None, old.name, new.name).ratio(), n, m))
    pairs: dict[int, int] = {}
    for _, n, m in sorted(likely, reverse=True):
        if n not in pairs and m not in pairs.values():
            pairs[n] = m
    in_doubt = {
        n
        for _, n, m in likely
        if m not in pairs.values() and arrived[m].source.is_product and n in pairs
        if _is_rival(gone[n], arrived[pairs[n]], arrived[m])
    }
    return [(gone[n], arrived[m]) for n, m in pairs.items() if n not in in_doubt]


def _is_rival(old: _Definition, successor: _Definition, other: _Definition) -> bool:
    """Whether a second likely definition may be the real successor, and the first a stand-in."""
    if other.name == old.name:
        return True
    return successor.name != old.name and likeness(old.words, other.words) >= 0.8


def _uses(outline: Outline, name: str) -> int:
    return sum(token.text == name for token in outline.tokens()) if name in outline.text else 0


def _follows(source: _Source, old: _Definition, new: _Definition) -> bool:
    """Whether a file that used a definition now uses its successor, and from its new home."""
    for imported in source.new.imports:
        is_bound_anew = imported not in source.old.imports and imported.name in (old.name, new.name)
        is_successor = imported.member in ("", new.name) and leads_to(imported, new.source.path)
        if is_bound_anew and not is_successor and _uses(source.old, old.name):
            return False
    used = _uses(source.old, old.name) - (old.name in source.old.definitions)
    uses = _uses(source.new, new.name) - (source is new.source)
    has_a_namesake = old.name != new.name and _uses(source.new, old.name) > 0
    has_left_with_it = source is old.source and source is not new.source
    return used <= 0 or uses > 0 or has_a_namesake or has_left_with_it or not source.new.text


def _has_moved_for_all(
    moved: _Source, product: Sequence[_Source], arrived: Sequence[_Definition]
) -> bool:
    """Whether a file has one successor, to which all the source that imported it now turns."""
    own = {name for name in moved.old.definitions if _is_outermost(moved.old, name)}
    for one in arrived:
        is_elsewhere = one.source is not moved and one.source.is_product
        is_copied = one.name in own and one.name in moved.new.definitions
        if is_elsewhere and is_copied and _is_outermost(one.source.new, one.name):
            return False
    old_name, new_name = module_words(moved.old_path)[-1:], module_words(moved.path)[-1:]
    users = (one for one in product if one.new.text and _imports_module(one.old, old_name))
    return all(_imports_module(user.new, new_name) for user in users)


def _is_outermost(outline: Outline, name: str) -> bool:
    """Whether a name is that of a function or a class which lies in no other."""
    node = outline.definitions[name]
    kinds = *outline.rules.functions, *outline.rules.classes
    return node.type in kinds and enclosing(node, kinds) is None


def _imports_module(outline: Outline, name: list[str]) -> bool:
    return any({*name} & {*module_words(one.module), one.member} for one in outline.imports)


def _note_move(renames: Renames, source: _Source) -> None:
    renames.files[source.old_path] = source.path
    old, new = module_words(source.old_path), module_words(source.path)
    pairs = (
        zip(old, new, strict=True)
        if len(old) == len(new)
        else zip(old[-1:], new[-1:], strict=False)
    )
    renames.names.update((before, after) for before, after in pairs if before != after)
    kept = source.old.definitions.keys() & source.new.definitions.keys()
    renames.homes.update(dict.fromkeys((*kept, *new[-1:]), source.path))
