"""Takes trees out of one store, for another store or for a bundle."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing
from pathlib import Path
from stat import S_IFDIR
from typing import Any, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from stepwatch.model.checkpoints import Checkpoint
from stepwatch.model.contract import Check
from stepwatch.store.objects import Objects
from stepwatch.store.sweep import object_sizes
from stepwatch.store.trees import EMPTY, TreeEntry, content, read_tree, write_tree

T = TypeVar("T")


def structs_in(value: object) -> Iterator[Struct]:
    """Yields the structs at any depth, so that an event's new field needs no change here."""
    if isinstance(value, Struct):
        yield value
        value = tuple(getattr(value, name) for name in value.__struct_fields__)
    if not isinstance(value, tuple):
        return
    for item in value:
        if isinstance(item, Struct | tuple):
            yield from structs_in(item)


def trees_in(value: object) -> Iterator[str]:
    """Yields the trees whose content an event or a contract needs."""
    for struct in structs_in(value):
        if isinstance(struct, Checkpoint):
            yield from (struct.tree, struct.ignored)
        elif isinstance(struct, Check) and struct.hidden:
            yield struct.hidden


def with_ids(value: T, ids: Mapping[Any, Any]) -> T:
    """Replaces each object id and each checkpoint that is a key of `ids`, wherever it stands."""
    found: Any = value
    if isinstance(value, str) or (isinstance(value, Checkpoint) and value in ids):
        found = ids.get(value, value)
    elif isinstance(value, tuple):
        found = tuple(with_ids(item, ids) for item in value)
    elif isinstance(value, Struct):
        fields = {name: with_ids(getattr(value, name), ids) for name in value.__struct_fields__}
        found = replace(value, **fields)
    result: T = found
    return result


def copy_trees(source: Path, target: Path, trees: Iterable[str]) -> None:
    """Copies trees from one store's folder to another's. They are on disk when it returns."""
    with closing(Objects(source)) as reading, closing(Objects(target)) as writing:
        writing.create()
        stored = set(object_sizes(writing))
        seen = {EMPTY}

        def copy(tree: str) -> None:
            if tree in seen:
                return
            seen.add(tree)
            for entry in read_tree(reading, tree).values():
                if entry.is_folder:
                    copy(entry.id)
                elif not (entry.gap or entry.id in stored):
                    stored.add(writing.write(b"blob", reading.read(entry.id)))
            if tree not in stored:
                writing.write(b"tree", reading.read(tree))

        with writing.batch():
            for tree in trees:
                copy(tree)
        writing.sync()


def with_entries(objects: Objects, tree: str, changes: Mapping[bytes, TreeEntry | None]) -> str:
    """Stores a tree with these paths set or removed, making the folders above them as needed."""
    entries = dict(read_tree(objects, tree))
    below: dict[bytes, dict[bytes, TreeEntry | None]] = {}
    for path, entry in changes.items():
        name, _, rest = path.partition(b"/")
        if rest:
            below.setdefault(name, {})[rest] = entry
        elif entry:
            entries[name] = entry
        else:
            entries.pop(name, None)
    for name, inner in below.items():
        was = entries.get(name)
        if was and was.is_folder:
            mode = was.mode
        elif any(inner.values()):
            mode = S_IFDIR | 0o755
        else:
            continue  # There is nothing to remove.
        entries[name] = TreeEntry(mode, with_entries(objects, content(was), inner))
    return write_tree(objects, entries)
