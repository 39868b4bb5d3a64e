"""Checkpoint trees: git's tree format, with full permission bits and empty folders."""

import stat
from collections.abc import Iterator, Mapping
from enum import Enum
from functools import lru_cache
from typing import NamedTuple

from stepwatch.store.objects import Objects, object_id

EMPTY = object_id(b"tree", b"")
UNSAVED = 0o160000
"""The mode of a marker for a path that was not saved. Git never follows such an entry."""


class Gap(Enum):
    """Why a path was not saved. A marker holds the number in place of an object id."""

    IGNORED_FOLDER = 1
    IGNORED_FILE = 2
    TOO_LARGE = 3
    UNREADABLE = 4
    SPECIAL = 5
    WORKTREE = 6
    EXCLUDED = 7
    GIT = 8

    @property
    def reason(self) -> str:
        return {
            Gap.IGNORED_FOLDER: "ignored folder",
            Gap.IGNORED_FILE: "ignored file",
            Gap.TOO_LARGE: "over the size limit",
            Gap.UNREADABLE: "unreadable",
            Gap.SPECIAL: "not a regular file",
            Gap.WORKTREE: "a worktree of its own",
            Gap.EXCLUDED: "supervision's own settings",
            Gap.GIT: "git's own data",
        }[self]


class TreeEntry(NamedTuple):
    """A file, a link or a folder in a tree, or the marker of one that was not saved."""

    mode: int
    """As `lstat` gives it, or `UNSAVED`. A link's permission bits are 0."""
    id: str

    @classmethod
    def marker(cls, gap: Gap, stamp: int = 0) -> "TreeEntry":
        """Makes a marker. `stamp` tells one state of an unsaved file from another."""
        return cls(UNSAVED, f"{stamp % 2**64:038x}{gap.value:02x}")

    @property
    def gap(self) -> Gap | None:
        return Gap(int(self.id[-2:], 16)) if self.mode == UNSAVED else None

    @property
    def is_folder(self) -> bool:
        return stat.S_ISDIR(self.mode)

    @property
    def is_link(self) -> bool:
        return stat.S_ISLNK(self.mode)


def write_tree(objects: Objects, entries: Mapping[bytes, TreeEntry]) -> str:
    return objects.write(b"tree", tree_bytes(entries))


def tree_bytes(entries: Mapping[bytes, TreeEntry]) -> bytes:
    order = sorted(entries, key=lambda name: name + b"/" if entries[name].is_folder else name)
    records = (b"%o %s\0%s" % (entries[n].mode, n, bytes.fromhex(entries[n].id)) for n in order)
    return b"".join(records)


@lru_cache(maxsize=256)
def read_tree(objects: Objects, id: str) -> Mapping[bytes, TreeEntry]:
    return parse_tree(b"" if id == EMPTY else objects.read(id))


def parse_tree(data: bytes) -> dict[bytes, TreeEntry]:
    entries, at = {}, 0
    while at < len(data):
        end = data.index(0, at)
        mode, _, name = data[at:end].partition(b" ")
        at = end + 21
        entries[name] = TreeEntry(int(mode, 8), data[end + 1 : at].hex())
    return entries


def find(objects: Objects, id: str, path: bytes) -> TreeEntry | None:
    """Gives the entry at a path, or the marker of the unsaved folder that it lies in."""
    entry: TreeEntry | None = TreeEntry(stat.S_IFDIR, id)
    for name in path.split(b"/"):
        if entry is None or entry.gap:
            break
        entry = read_tree(objects, content(entry)).get(name)
    return entry


def parents(path: bytes) -> Iterator[bytes]:
    """Yields the folders above a path, nearest first, without the root."""
    while path := path.rpartition(b"/")[0]:
        yield path


def walk(objects: Objects, id: str, prefix: bytes = b"") -> Iterator[tuple[bytes, TreeEntry]]:
    """Yields every path in a tree, a folder before its content."""
    for name, entry in read_tree(objects, id).items():
        yield prefix + name, entry
        if entry.is_folder:
            yield from walk(objects, entry.id, prefix + name + b"/")


def differences(
    objects: Objects, old: str, new: str, prefix: bytes = b""
) -> Iterator[tuple[bytes, TreeEntry | None, TreeEntry | None]]:
    """Yields every path that differs, a folder before its content. It costs what changed."""
    if old == new:
        return
    olds, news = read_tree(objects, old), read_tree(objects, new)
    for name in sorted({name for name, _ in olds.items() ^ news.items()}):
        before, after = olds.get(name), news.get(name)
        yield prefix + name, before, after
        yield from differences(objects, content(before), content(after), prefix + name + b"/")


def content(entry: TreeEntry | None) -> str:
    """Gives the tree inside an entry, which is empty unless that is a folder."""
    return entry.id if entry and entry.is_folder else EMPTY
