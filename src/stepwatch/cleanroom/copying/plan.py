"""What each folder of a room is to hold. Only folders that changed are read from the store."""

import os
import re
import stat
from collections.abc import Iterator, Mapping
from pathlib import Path

import msgspec

from stepwatch.ecosystems.file_names import ALL_NAMES, any_of
from stepwatch.ecosystems.registry import ROOM_SUPPORT
from stepwatch.model.checkpoints import Checkpoint
from stepwatch.store.objects import Objects, object_id
from stepwatch.store.snapshot import File
from stepwatch.store.trees import EMPTY, UNSAVED, Gap, TreeEntry, content, parents, read_tree

_MANIFEST = re.compile(any_of(names.manifests for names in ALL_NAMES).encode())
_Entries = dict[bytes, TreeEntry]
_decode = msgspec.msgpack.Decoder(_Entries).decode


class FolderListing(msgspec.Struct, array_like=True, gc=False):
    """One folder."""

    trees: tuple[str, str] | None
    """Its files and its ignored files in the store; None once it is edited."""
    folders: dict[bytes, tuple[int, str, str]]
    """The mode and the two trees of each."""
    packed: bytes
    """Its files and links, which are seldom needed one by one."""
    notable: _Entries
    """Its links, its manifests and the markers of what was not saved."""

    @property
    def files(self) -> _Entries:
        return _decode(self.packed)


def _is_notable(name: bytes, entry: TreeEntry) -> bool:
    return entry.is_link or bool(_MANIFEST.fullmatch(name))


def _read(objects: Objects, trees: tuple[str, str]) -> FolderListing:
    saved, ignored = (read_tree(objects, id) for id in trees)
    files, folders, notable = _Entries(), {}, _Entries()
    for name, entry in {**ignored, **saved}.items():
        if entry.is_folder:
            folders[name] = entry.mode, content(saved.get(name)), content(ignored.get(name))
            continue
        if entry.mode != UNSAVED:
            files[name] = entry
        if entry.mode == UNSAVED or _is_notable(name, entry):
            notable[name] = entry
    return FolderListing(trees, folders, msgspec.msgpack.encode(files), notable)


def _split(path: bytes) -> tuple[bytes, bytes]:
    folder, slash, name = path.rpartition(b"/")
    return folder + slash, name


class CopyPlan:
    """The files of a checkpoint, which can be edited before they are written to a room."""

    def __init__(
        self, objects: Objects, checkpoint: Checkpoint, known: Mapping[bytes, FolderListing]
    ) -> None:
        """`known` has the listings of an earlier plan, which spare reading the store."""
        self.listings: dict[bytes, FolderListing] = {}
        """By path with a closing slash, a folder before those in it."""
        self._objects = objects
        self._unstored: dict[str, bytes] = {}
        """The contents of edited files, by their id."""
        waiting = [(b"", (checkpoint.tree, checkpoint.ignored))]
        for path, trees in waiting:  # It grows on the way.
            listing = known.get(path)
            if listing is None or listing.trees != trees:
                listing = _read(objects, trees)
            self.listings[path] = listing
            waiting += [(path + name + b"/", sub[1:]) for name, sub in listing.folders.items()]

    def _notable(self) -> Iterator[tuple[bytes, TreeEntry]]:
        for folder, listing in self.listings.items():
            for name, entry in listing.notable.items():
                yield folder + name, entry

    def gaps(self) -> dict[bytes, Gap]:
        """Gives the paths that the checkpoint has not saved, with the reason for each."""
        return {path: entry.gap for path, entry in self._notable() if entry.gap}

    def links(self) -> dict[bytes, bytes]:
        """Gives each link's target."""
        return {path: self.data(entry) for path, entry in self._notable() if entry.is_link}

    def manifests(self) -> _Entries:
        return {path: entry for path, entry in self._notable() if stat.S_ISREG(entry.mode)}

    def build_folders(self) -> list[bytes]:
        """Gives the folders of output that the room keeps for itself."""
        manifests = self.manifests()
        return [path for support in ROOM_SUPPORT for path in support.build_folders(manifests)]

    def large_files(self, project: Path) -> list[bytes]:
        """Gives the files that were too large to save, and that the project still has."""
        large = (path for path, gap in self.gaps().items() if gap == Gap.TOO_LARGE)
        return [path for path in large if os.path.isfile(project / os.fsdecode(path))]

    def data(self, entry: TreeEntry) -> bytes:
        data = self._unstored.get(entry.id)
        return self._objects.read(entry.id) if data is None else data

    def read(self, path: bytes) -> bytes:
        """Gives what a file is to hold. Nothing, if there is no such file."""
        entry = self.file(path)
        return self.data(entry) if entry else b""

    def is_folder(self, path: bytes) -> bool:
        return path + b"/" in self.listings

    def file(self, path: bytes) -> TreeEntry | None:
        folder, name = _split(path)
        return self.listings[folder].files.get(name) if folder in self.listings else None

    def is_free(self, path: bytes) -> bool:
        """Whether something can be put at a path, and hide nothing."""
        return not self.is_folder(path) and not any(map(self.file, (path, *parents(path))))

    def edit(self, path: bytes, file: File | None) -> None:
        """Puts a file at a path, or nothing, in place of whatever is there."""
        folder, name = _split(path)
        if file:
            self.add_folder(folder[:-1])
        elif folder not in self.listings:
            return
        if self.is_folder(path):
            gone = path + b"/"
            self.listings = {p: it for p, it in self.listings.items() if not p.startswith(gone)}
        was = self.listings[folder]
        files, folders, notable = was.files, dict(was.folders), dict(was.notable)
        for names in (files, folders, notable):
            names.pop(name, None)
        if file:
            files[name] = entry = TreeEntry(file.mode, object_id(b"blob", file.data))
            self._unstored[entry.id] = file.data
            if _is_notable(name, entry):
                notable[name] = entry
        self.listings[folder] = FolderListing(None, folders, msgspec.msgpack.encode(files), notable)

    def add_folder(self, path: bytes) -> None:
        """Makes sure of a folder and of those above it."""
        if path and not self.is_folder(path):
            folder, name = _split(path)
            self.add_folder(folder[:-1])
            self.edit(path, None)
            self.listings[folder].folders[name] = stat.S_IFDIR | 0o755, EMPTY, EMPTY
            self.listings[path + b"/"] = _read(self._objects, (EMPTY, EMPTY))
