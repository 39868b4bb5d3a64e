"""What each folder of a room is to hold. Only folders that changed are read from the store."""

import stat
from collections.abc import Iterator, Mapping

import msgspec

from stepwatch.ecosystems.dependencies.needs import MANIFEST
from stepwatch.model.checkpoints import Checkpoint
from stepwatch.store.objects import Objects, object_id
from stepwatch.store.snapshot import File
from stepwatch.store.trees import EMPTY, UNSAVED, Entry, Gap, content, parents, read_tree

_Entries = dict[bytes, Entry]
_decode = msgspec.msgpack.Decoder(_Entries).decode


class Listing(msgspec.Struct, array_like=True, gc=False):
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


def _is_notable(name: bytes, entry: Entry) -> bool:
    return entry.is_link or bool(MANIFEST.fullmatch(name))


def _read(objects: Objects, trees: tuple[str, str]) -> Listing:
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
    return Listing(trees, folders, msgspec.msgpack.encode(files), notable)


def _split(path: bytes) -> tuple[bytes, bytes]:
    folder, slash, name = path.rpartition(b"/")
    return folder + slash, name


class Plan:
    def __init__(
        self, objects: Objects, checkpoint: Checkpoint, known: Mapping[bytes, Listing]
    ) -> None:
        self.listings: dict[bytes, Listing] = {}
        """By path with a closing slash, a folder before those in it."""
        self._objects, self._unstored = objects, dict[str, bytes]()
        waiting = [(b"", (checkpoint.tree, checkpoint.ignored))]
        for path, trees in waiting:
            listing = known.get(path)
            if listing is None or listing.trees != trees:
                listing = _read(objects, trees)
            self.listings[path] = listing
            waiting += [(path + name + b"/", sub[1:]) for name, sub in listing.folders.items()]

    def _notable(self) -> Iterator[tuple[bytes, Entry]]:
        for folder, listing in self.listings.items():
            for name, entry in listing.notable.items():
                yield folder + name, entry

    def gaps(self) -> dict[bytes, Gap]:
        return {path: gap for path, entry in self._notable() if (gap := entry.gap)}

    def links(self) -> dict[bytes, bytes]:
        return {path: self.data(entry) for path, entry in self._notable() if entry.is_link}

    def manifests(self) -> _Entries:
        return {path: entry for path, entry in self._notable() if stat.S_ISREG(entry.mode)}

    def crates(self) -> list[bytes]:
        folders = map(_split, self.manifests())
        return [folder for folder, name in folders if name == b"Cargo.toml"]

    def data(self, entry: Entry) -> bytes:
        data = self._unstored.get(entry.id)
        return self._objects.read(entry.id) if data is None else data

    def is_folder(self, path: bytes) -> bool:
        return path + b"/" in self.listings

    def file(self, path: bytes) -> Entry | None:
        folder, name = _split(path)
        return self.listings[folder].files.get(name) if folder in self.listings else None

    def is_free(self, path: bytes) -> bool:
        """Something can be put there, and hide nothing."""
        return not self.is_folder(path) and not any(map(self.file, (path, *parents(path))))

    def edit(self, path: bytes, file: File | None) -> None:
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
            files[name] = entry = Entry(file.mode, object_id(b"blob", file.data))
            self._unstored[entry.id] = file.data
            if _is_notable(name, entry):
                notable[name] = entry
        self.listings[folder] = Listing(None, folders, msgspec.msgpack.encode(files), notable)

    def add_folder(self, path: bytes) -> None:
        if path and not self.is_folder(path):
            folder, name = _split(path)
            self.add_folder(folder[:-1])
            self.edit(path, None)
            self.listings[folder].folders[name] = stat.S_IFDIR | 0o755, EMPTY, EMPTY
            self.listings[path + b"/"] = _read(self._objects, (EMPTY, EMPTY))
