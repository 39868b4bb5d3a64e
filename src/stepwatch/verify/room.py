"""A folder that holds exactly one checkpoint. It is reused, so a check costs what changed."""

import itertools
import os
import shutil
import stat
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

import msgspec

from stepwatch.store.contents import stamp
from stepwatch.store.files import replace_file
from stepwatch.store.locks import Lock
from stepwatch.store.objects import Objects, object_id
from stepwatch.store.project import Project
from stepwatch.store.restore import write_entry
from stepwatch.store.trees import EMPTY, Entry, Gap, parents, walk
from stepwatch.verify.layout import File, Layout

_Made = dict[bytes, tuple[int, str]]


def remove(path: Path | bytes) -> None:
    """Removes anything, also folders that a check left read-only."""
    try:
        if not stat.S_ISDIR(os.lstat(path).st_mode):
            os.unlink(path)
            return
    except FileNotFoundError:
        return
    os.chmod(path, 0o700)
    for name in os.listdir(folder := os.fsencode(path)):
        remove(folder + b"/" + name)
    os.rmdir(path)


def clear_rooms(project: Project) -> None:
    """Rooms are only a cache. One that is in use stays."""
    for folder in project.state.glob("rooms/*"):
        if (lock := Lock(folder / "lock")).acquire():
            try:
                for part in folder.iterdir():
                    if part.name != "lock":
                        remove(part)
            finally:
                lock.release()


class Room:
    """Verifications that run at once each get a room of their own."""

    def __init__(self, project: Project) -> None:
        for number in itertools.count():
            self.folder = project.state / "rooms" / str(number)
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._lock = Lock(self.folder / "lock")
            if self._lock.acquire():
                break
        self.original = project.root
        self.tree = self.folder / "tree" / project.root.name
        self.scratch = self.folder / "scratch"
        """Emptied for every verification."""
        self.entries: dict[bytes, Entry] = {}
        self.gaps: dict[bytes, Gap] = {}
        self._unstored: dict[str, bytes] = {}
        self._size = 0

    def plan(self, objects: Objects, layout: Layout) -> None:
        checkpoint = layout.checkpoint
        for path, entry in (*walk(objects, checkpoint.ignored), *walk(objects, checkpoint.tree)):
            if entry.gap:
                self.gaps[path] = entry.gap
            else:
                self.entries[path] = entry
        for path, file in sorted(layout.edits.items(), key=lambda edit: edit[1] is not None):
            self._edit(path, file)

    def _edit(self, path: bytes, file: File | None) -> None:
        was = self.entries.get(path)
        if was and was.is_folder:
            self.entries = {p: e for p, e in self.entries.items() if not p.startswith(path + b"/")}
        self.entries.pop(path, None)
        if file:
            for parent in reversed([*parents(path)]):
                if not (parent in self.entries and self.entries[parent].is_folder):
                    self.entries[parent] = Entry(stat.S_IFDIR | 0o755, EMPTY)
            self.entries[path] = Entry(file.mode, id := object_id(b"blob", file.data))
            self._unstored[id] = file.data

    def fill(self, objects: Objects, spare: Collection[bytes]) -> None:
        """Removes all that earlier checks left, stale caches included, but for `spare`."""
        record = self.folder / "made"
        try:
            made = msgspec.msgpack.decode(record.read_bytes(), type=_Made)
        except (OSError, msgspec.MsgspecError):
            made = {}
        record.unlink(missing_ok=True)  # If we are stopped half way, nothing is trusted.
        remove(self.scratch)
        self.scratch.mkdir()
        if self.tree.is_symlink():
            self.tree.unlink()
        self.tree.mkdir(parents=True, exist_ok=True)
        for other in self.tree.parent.iterdir():
            if other != self.tree:
                remove(other)
        root, good = os.fsencode(self.tree) + b"/", _Made()
        self._sweep(root, b"", made, good, spare)
        for path, entry in self.entries.items():
            if entry.is_folder:
                with suppress(FileExistsError):
                    os.mkdir(root + path)
            elif path not in good:
                data = self._unstored.get(entry.id)
                write_entry(root + path, entry, objects.read(entry.id) if data is None else data)
                good[path] = stamp(info := os.lstat(root + path)), _identity(entry)
                self._size += info.st_blocks * 512
        for path, entry in reversed(self.entries.items()):
            if entry.is_folder:
                os.chmod(root + path, stat.S_IMODE(entry.mode) | stat.S_IRWXU)
        replace_file(record, msgspec.msgpack.encode(good))

    def _sweep(
        self, root: bytes, folder: bytes, made: _Made, good: _Made, spare: Collection[bytes]
    ) -> None:
        os.chmod(root + folder, 0o755)
        for name in os.listdir(root + folder):
            path = folder + name
            info, entry = os.lstat(root + path), self.entries.get(path)
            if path in spare and not stat.S_ISLNK(info.st_mode):
                continue
            if entry and entry.is_folder and stat.S_ISDIR(info.st_mode):
                self._sweep(root, path + b"/", made, good, spare)
            elif entry and made.get(path) == (stamp(info), _identity(entry)):
                good[path] = made[path]
                self._size += info.st_blocks * 512
            else:
                remove(root + path)

    def mirror(self, path: bytes) -> None:
        """Copies a file or folder from the project as it is now. A link would write through."""
        self._mirror(os.fsencode(self.original) + b"/" + path, os.fsencode(self.tree) + b"/" + path)

    def _mirror(self, source: bytes, copy: bytes) -> None:
        info = os.lstat(source)
        self._size += info.st_blocks * 512
        try:
            there: os.stat_result | None = os.lstat(copy)
        except FileNotFoundError:
            there = None
        if stat.S_ISDIR(info.st_mode):
            if not (there and stat.S_ISDIR(there.st_mode)):
                remove(copy)
                os.mkdir(copy)
            names = os.listdir(source)
            for name in set(os.listdir(copy)).difference(names):
                remove(copy + b"/" + name)
            for name in names:
                with suppress(FileNotFoundError, PermissionError):
                    self._mirror(source + b"/" + name, copy + b"/" + name)
        elif stat.S_ISLNK(info.st_mode):
            remove(copy)
            os.symlink(self.inside(os.readlink(source)), copy)
        elif stat.S_ISREG(info.st_mode) and not (there and _looks_same(info, there)):
            remove(copy)
            shutil.copy2(source, copy)

    def note_size(self) -> None:
        (self.folder / "size").write_text(str(self._size))

    def inside(self, path: bytes) -> bytes:
        """An absolute path into the project, as the same path in the room."""
        original = os.fsencode(self.original)
        if path == original or path.startswith(original + b"/"):
            return os.fsencode(self.tree) + path[len(original) :]
        return path


def _identity(entry: Entry) -> str:
    return f"{entry.mode:o} {entry.id}"


def _looks_same(source: os.stat_result, copy: os.stat_result) -> bool:
    alike = (source.st_size, source.st_mtime_ns, source.st_mode)
    same = alike == (copy.st_size, copy.st_mtime_ns, copy.st_mode)
    return same and source.st_ctime_ns <= copy.st_ctime_ns
