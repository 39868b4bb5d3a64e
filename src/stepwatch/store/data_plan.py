"""Decides which of a program's data a rollback leaves alone, and which goes back as a whole."""

import os
import stat
import tempfile
from collections.abc import Collection, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import psutil

from stepwatch import system
from stepwatch.files import read_small
from stepwatch.model.checkpoints import Checkpoint
from stepwatch.model.text import one_line
from stepwatch.store.file_index import entry_on_disk
from stepwatch.store.objects import Objects
from stepwatch.store.plan import differing_paths, is_within, look_up
from stepwatch.store.program_data import HEAD_SIZE, SQLITE, DataKind, DataSet, ReadHead, data_sets
from stepwatch.store.trees import TreeEntry, walk

_UNLESS_NAMED = "only --path takes it back"
_UNSEEN = "another user's program"


@dataclass
class DataPlan:
    """What a rollback does with the data that programs keep."""

    kept: dict[bytes, str] = field(default_factory=dict)
    """Files and folders that stay as they are, and why. A companion that is absent stays so."""
    refused: list[bytes] = field(default_factory=list)
    """Those of them that should have gone back, and could not."""
    whole: list[bytes] = field(default_factory=list)
    """Files and folders that must end up just as they were, whoever made what is there now."""
    staying: list[bytes] = field(default_factory=list)
    """The main file or the folder of each set that stays."""
    returning: list[bytes] = field(default_factory=list)
    """The main file or the folder of each set that is missing, and comes back."""


class DataPlanner:
    """Plans one rollback's data. `limits` are the paths that the user named, if any."""

    def __init__(
        self,
        root: Path,
        objects: Objects,
        current: Checkpoint,
        target: Checkpoint,
        limits: Sequence[bytes],
        left_at: Checkpoint | None = None,
    ) -> None:
        """`left_at`: for an undo, the files as its rollback left them."""
        self._left_at = left_at
        self._root, self._objects = os.fsencode(root) + b"/", objects
        self._current, self._target, self._limits = current, target, limits
        differing = filter(self._is_a_file, differing_paths(objects, current, target))
        self._differing = list(differing)
        heads = self._heads(current, is_on_disk=True), self._heads(target, is_on_disk=False)
        self._sets = [each for each in data_sets(self._differing, *heads) if self._is_reached(each)]

    def _entry(self, checkpoint: Checkpoint, path: bytes) -> TreeEntry | None:
        return look_up(self._objects, checkpoint, path)[0]

    def _is_a_file(self, path: bytes) -> bool:
        entries = (self._entry(side, path) for side in (self._current, self._target))
        return any(entry and not entry.is_folder for entry in entries)

    def _heads(self, checkpoint: Checkpoint, *, is_on_disk: bool) -> ReadHead:
        """Gives the function that reads the start of a checkpoint's files."""

        @cache
        def head(path: bytes) -> bytes | None:
            entry = self._entry(checkpoint, path)
            if entry is None:
                return None
            if stat.S_ISREG(entry.mode):
                return self._objects.read(entry.id)[:HEAD_SIZE]
            if entry.gap and is_on_disk and os.path.isfile(self._root + path):
                return read_small(Path(os.fsdecode(self._root + path)), HEAD_SIZE)
            return None

        return head

    def _is_named(self, data: DataSet) -> bool:
        """Whether `--path` names a set, or a part of it. A folder above it does not.

        An undo has only its rollback's word, which does not cover what has been written since.
        """
        if self._left_at:
            if self._files(data, self._left_at) != self._files(data, self._current):
                return False
            if not self._files(data, self._target):
                return True  # The rollback brought it back, and nothing has used it since.
        return any(is_within(limit, data.paths) for limit in self._limits)

    def _is_reached(self, data: DataSet) -> bool:
        """Whether the rollback covers any part of a set."""
        return any(map(self._is_covered, data.paths)) or self._is_named(data)

    def _is_covered(self, path: bytes) -> bool:
        return not self._limits or is_within(path, self._limits)

    def _files(self, data: DataSet, checkpoint: Checkpoint) -> dict[bytes, TreeEntry]:
        """Gives a set's files at a checkpoint, with a marker for each that was not saved."""
        files: dict[bytes, TreeEntry] = {}
        for path in data.paths:
            for tree in (checkpoint.tree, checkpoint.ignored):
                entry = look_up(self._objects, Checkpoint(tree, tree), path)[0]
                if entry and entry.is_folder:
                    files.update(walk(self._objects, entry.id, path + b"/"))
                elif entry:
                    files[path] = entry
        return {path: entry for path, entry in files.items() if not entry.is_folder}

    def is_data(self, path: bytes) -> bool:
        """Whether a path that differs between the two checkpoints is a program's data."""
        return any(is_within(path, data.paths) for data in self._sets)

    def to_save_first(self) -> list[bytes]:
        """Gives the files that are to go back, and that the checkpoint lacks for being ignored."""
        going = (data for data in self._sets if self._is_named(data) or not data.is_there)
        files = (each for data in going for each in self._files(data, self._current).items())
        return [path for path, entry in files if entry.gap]

    def plan(self, ending: Collection[int]) -> DataPlan:
        """Decides on each set, and on the ignored files that a program is writing to.

        `ending`: the processes that will have been ended by the time of the rollback.
        """
        plan = DataPlan()
        for data in self._sets:
            self._decide(data, ending, plan)
        decided = [path for data in self._sets for path in data.paths]
        others = [path for path in self._differing if self._is_unnamed_and_ignored(path)]
        for path, program in self._users(others, ending, only_writers=True).items():
            if not is_within(path, decided):
                verb = "may be" if program == _UNSEEN else "is"
                plan.kept[path] = f"{program} {verb} writing to it: {_UNLESS_NAMED}"
        return plan

    def _decide(self, data: DataSet, ending: Collection[int], plan: DataPlan) -> None:
        """Adds one set to the plan, as staying or as going back whole."""
        main, is_named = data.paths[0], self._is_named(data)
        if data.is_there and not is_named:
            plan.kept |= dict.fromkeys(data.paths, f"{data.kind.value}: {_UNLESS_NAMED}")
            plan.staying.append(main)
            return
        obstacle = self._obstacle(data, ending)
        if obstacle:
            plan.kept |= dict.fromkeys(data.paths, obstacle)
            if is_named:
                plan.refused.append(main)
            return
        plan.whole += data.paths
        if not data.is_there:
            plan.returning.append(main)

    def _is_unnamed_and_ignored(self, path: bytes) -> bool:
        entry, is_ignored = look_up(self._objects, self._current, path)
        if entry is None or not is_ignored:
            return False
        return self._is_covered(path) and path not in self._limits

    def _users(
        self, paths: Collection[bytes], ending: Collection[int], *, only_writers: bool
    ) -> dict[bytes, str]:
        """Gives, for each of these files that is open, a program that has it open."""
        users, seen = {}, set()
        for path, pid, may_write in system.open_files([self._root + path for path in paths]):
            if may_write or not only_writers:
                seen.add(path)
                if pid not in ending:
                    users[path.removeprefix(self._root)] = _program(pid)
        for path in (path for path in paths if self._root + path not in seen):
            if system.may_be_open_unseen(self._root + path, for_writing=only_writers):
                users[path] = _UNSEEN
        return users

    def _obstacle(self, data: DataSet, ending: Collection[int]) -> str:
        """Says why a set cannot go back. Empty if it can."""
        now, then = self._files(data, self._current), self._files(data, self._target)
        what = data.kind.value
        if data.kind == DataKind.DATABASE:
            users = self._users(now, ending, only_writers=False)
            if users:
                return f"{what} that {next(iter(users.values()))} has open: close it first"
            if not ending and any(system.is_locked(self._root + path) for path in now):
                return f"{what} that a program has open: close it first"
        if any(entry.gap for entry in (*now.values(), *then.values())):
            return f"{what} of which not every file was saved"
        for path in {*now, *then}:
            on_disk = _id(entry_on_disk(self._root + path))
            if on_disk not in (_id(now.get(path)), _id(then.get(path))):
                return f"{what} that has changed meanwhile"
        if data.is_there and self._is_torn(data, then):
            return f"{what} that was being written when that point was saved"
        return ""

    def _is_torn(self, data: DataSet, files: dict[bytes, TreeEntry]) -> bool:
        """Whether SQLite finds fault with a saved set, whose files were read one after another."""
        import sqlite3

        main = files.get(data.paths[0])
        if main is None or not self._objects.read(main.id).startswith(SQLITE):
            return False
        with tempfile.TemporaryDirectory(dir=self._objects.folder, prefix="tmp_") as folder:
            for path, entry in files.items():
                if path.startswith(data.paths[0]):  # The others are indexes beside it.
                    name = b"db" + path.removeprefix(data.paths[0])
                    Path(folder, os.fsdecode(name)).write_bytes(self._objects.read(entry.id))
            try:
                with closing(sqlite3.connect(Path(folder, "db"))) as database:
                    return bool(database.execute("pragma quick_check(1)").fetchone()[0] != "ok")
            except sqlite3.DatabaseError as error:  # Others tell of an extension that we lack.
                return error.sqlite_errorname.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB"))


def _id(entry: TreeEntry | None) -> str | None:
    return entry.id if entry else None


def _program(pid: int) -> str:
    try:
        return f"{one_line(psutil.Process(pid).name(), 40)} (pid {pid})"
    except psutil.Error:
        return f"pid {pid}"
