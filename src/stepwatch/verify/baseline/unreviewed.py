"""Remembers by content each version of a test or of set-up that an agent wrote.

Such a version can reach a work tree by many ways that no run sees: a stash, a merge, another
worktree, an adopted trial, a copy of the folder. So one table in the state folder serves all
projects. A version counts as the agent's until the user accepts it or commits the file.
"""

import os
import sqlite3
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from stepwatch.model.checkpoints import Author
from stepwatch.model.trail import Move
from stepwatch.store.objects import object_id
from stepwatch.store.project import state_home
from stepwatch.verify.baseline.foreign import Brought, History
from stepwatch.verify.layout import Edits, File
from stepwatch.verify.snapshot import Snapshot

_FILE = "unreviewed.db"
_KEPT_SECONDS = 30 * 86400
_TABLES = """
    create table if not exists versions(
        path, blob, mode, before, at, accepted default 0, primary key(path, blob));
    create table if not exists commits(authorship primary key, at);
"""

Versions = Mapping[tuple[bytes, str], File | None]
"""By a path and the agent's blob, which is empty if it removed the file: the file as it was."""


class _Version(NamedTuple):
    path: bytes
    blob: str
    before: File | None

    def is_a_change_to(self, committed: File | None) -> bool:
        """Whether it is uncommitted. A removal counts only where that very file is committed."""
        if self.blob:
            return committed is None or object_id(b"blob", committed.data) != self.blob
        return bool(committed and self.before and committed.data == self.before.data)


@contextmanager
def _table() -> Iterator[sqlite3.Connection]:
    """Opens the table. If that fails, changes still carry over from run to run of one project."""
    file = state_home() / _FILE
    if not file.exists():
        file.touch(mode=0o600)
    with closing(sqlite3.connect(file)) as table, table:
        table.executescript(_TABLES)
        yield table


def copy_table(home: Path) -> None:
    """Gives another state folder, such as that of a trial's attempt, all that this one knows."""
    with suppress(sqlite3.Error, OSError), _table() as table:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        with closing(sqlite3.connect(home / _FILE)) as copy:
            table.backup(copy)


class Unreviewed:
    """The table, as one project sees it. Its paths are from the top of the repo."""

    def __init__(self, root: Path) -> None:
        self._history = History(root, ())
        self._prefix = os.fsencode(self._history.prefix)

    def note(self, versions: Versions, commits: Iterable[str], at: float) -> None:
        """`commits`: the `authorships` of those that steps made."""
        rows = [
            (self._prefix + path, blob, *(before or (0, None)), at)
            for (path, blob), before in versions.items()
        ]
        marks = [(mark, at) for mark in commits]
        if not (rows or marks):
            return
        with suppress(sqlite3.Error, OSError), _table() as table:
            for name in ("versions", "commits"):
                table.execute(f"delete from {name} where at < ?", [time.time() - _KEPT_SECONDS])
            table.executemany("insert or ignore into commits values(?, ?)", marks)
            table.executemany(
                "insert into versions values(?, ?, ?, ?, ?, 0) on conflict do update"
                " set mode = excluded.mode, before = excluded.before, at = excluded.at,"
                " accepted = accepted * (accepted >= excluded.at)",
                rows,
            )

    def note_accepted(
        self, files: Snapshot, is_meant: Callable[[bytes], bool] = lambda path: True
    ) -> None:
        versions = self._found_in(files, is_meant)
        if found := [(time.time(), self._prefix + each.path, each.blob) for each in versions]:
            with suppress(sqlite3.Error, OSError), _table() as table:
                table.executemany("update versions set accepted=? where path=? and blob=?", found)

    def step_commits(self) -> set[str]:
        with suppress(sqlite3.Error, OSError), _table() as table:
            return {mark for (mark,) in table.execute("select authorship from commits")}
        return set()

    def put_back(
        self, files: Snapshot, is_asked: Callable[[bytes], bool], head: str | None = None
    ) -> Edits:
        """Gives the edits that take an agent's unreviewed versions out of these files.

        `head`: the commit whose history tells who committed them, if not that of the files.
        """
        found = self._found_in(files, is_asked)
        head = head or files.checkpoint.head
        if not (found and head):  # With no commit to go by, only an edited file is telling.
            return {each.path: each.before for each in found if each.before and each.blob}
        names, by_steps = [each.path for each in found], self.step_commits()
        committed = self._history.files_at(head, {*names})
        last = self._history.last_authorships(head, names, time.time() - _KEPT_SECONDS)
        return {
            each.path: each.before
            for each in found
            if last.get(each.path) in by_steps or each.is_a_change_to(committed.get(each.path))
        }

    def brought(self, move: Move, files: Snapshot, history: History) -> list[Brought]:
        """Gives what a move took from others' commits, less earlier agents' unreviewed work."""
        brought = list(history.brought(move.before, move.after))
        if move.author == Author.USER or not brought:
            return brought
        arrived = {path: new for path, _, new in brought}
        source = history.brought_from(move.before, move.after)
        originals = self.put_back(files.edited(arrived), arrived.__contains__, source)
        return [(path, old, originals.get(path, new)) for path, old, new in brought]

    def _found_in(self, files: Snapshot, is_asked: Callable[[bytes], bool]) -> list[_Version]:
        found = []
        with suppress(sqlite3.Error, OSError), _table() as table:
            listing = table.execute("select rowid, path, blob from versions where not accepted")
            for row, whole, blob in listing.fetchall():
                path = whole.removeprefix(self._prefix)
                if whole.startswith(self._prefix) and files.blob(path) == blob and is_asked(path):
                    query = "select mode, before from versions where rowid = ?"
                    mode, data = table.execute(query, [row]).fetchone()
                    found.append(_Version(path, blob, File(mode, data) if mode else None))
        return found
