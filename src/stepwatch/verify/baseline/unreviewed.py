"""Remembers by content each version of a test or of set-up that an agent wrote.

Such a version can reach a work tree by many ways that no run sees: a stash, a merge, another
worktree, an adopted trial, a copy of the folder. So one table in the state folder serves all
projects. A version counts as the agent's until the user accepts it or commits it.
"""

import os
import sqlite3
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

from stepwatch.model.checkpoints import Author
from stepwatch.model.tree_history import Move
from stepwatch.store.objects import object_id
from stepwatch.store.project import state_home
from stepwatch.store.snapshot import REGULAR, Edits, File, Snapshot
from stepwatch.verify.baseline.git_history import FileChange, GitHistory
from stepwatch.verify.baseline.peoples_commits import PeoplesCommits
from stepwatch.verify.baseline.user_edits import has_the_edit, merge_edit

_FILE = "unreviewed.db"
_KEPT_SECONDS = 30 * 86400
_TABLES = """
    create table if not exists versions(
        base, path, blob, mode, before, after, at, accepted default 0,
        primary key(path, blob, base));
    create table if not exists commits(mark primary key, at);
    create table if not exists accepted_commits(mark primary key, at);
"""

Versions = Mapping[tuple[bytes, File | None], File | None]
"""By a path and the agent's version, which is None if it removed the file: the file as it was."""


class _Version(NamedTuple):
    """A file as an agent left it, and as it was before."""

    path: bytes
    before: File | None
    after: File | None

    def is_in(self, file: File | None) -> bool:
        """Whether a file is this version, or is much like it and has its changed lines."""
        if blob_of(file) == blob_of(self.after):
            return True
        if file is None or self.before is None or self.after is None:
            return False
        lines = set(self.after.data.splitlines())
        is_alike = len(lines.intersection(file.data.splitlines())) * 2 >= len(lines)
        return is_alike and has_the_edit(file.data, self.before.data, self.after.data)

    def is_a_change_to(self, committed: File | None) -> bool:
        """Whether it is uncommitted. A removal counts only where that very file is committed."""
        if self.after:
            return not self.is_in(committed)
        return bool(committed and self.before and committed.data == self.before.data)

    def taken_out_of(self, file: File | None) -> File | None:
        """Gives a file without this version's changes."""
        if blob_of(file) == blob_of(self.after):
            return self.before
        return merge_edit(self.before, self.after, file, strictly=True)


def blob_of(file: File | None) -> str:
    """Gives a file's id in git. It is empty for no file."""
    return object_id(b"blob", file.data) if file else ""


@contextmanager
def _table() -> Iterator[sqlite3.Connection]:
    """Opens the table. If that fails, changes still carry over from run to run of one project."""
    file = state_home() / _FILE
    if not file.exists():
        file.touch(mode=0o600)
    with closing(sqlite3.connect(file)) as table, table:
        table.executescript(_TABLES)
        yield table


def _since() -> str:
    """Gives the option that limits `git log` to the time that the table covers."""
    return f"--since=@{time.time() - _KEPT_SECONDS:.0f}"


def copy_table(home: Path) -> None:
    """Gives another state folder, such as that of a trial's attempt, all that this one knows."""
    with suppress(sqlite3.Error, OSError), _table() as table:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        with closing(sqlite3.connect(home / _FILE)) as copy:
            table.backup(copy)


class Unreviewed:
    """The table, as one project sees it. Its paths are from the top of the repo."""

    def __init__(self, root: Path) -> None:
        self._history = GitHistory(root, ())
        self._prefix = os.fsencode(self._history.prefix)

    def note(self, versions: Versions, commits: Iterable[str], at: float, base: str) -> None:
        """Adds an agent's versions and commits to the table, and drops what is old.

        `commits`: the `marks` of those that steps made.
        `base`: the commit that the work began at, if any. A repo that lacks it is another project.
        """
        rows = []
        for (path, after), before in versions.items():
            key = base, self._prefix + path, blob_of(after)
            mode, old = before or (0, None)
            new = after.data if after else None
            rows.append((*key, mode, old, new, at))
        marks = [(mark, at) for mark in commits]
        if not (rows or marks):
            return
        with suppress(sqlite3.Error, OSError), _table() as table:
            for name in ("versions", "commits", "accepted_commits"):
                table.execute(f"delete from {name} where at < ?", [time.time() - _KEPT_SECONDS])
            table.executemany("insert or ignore into commits values(?, ?)", marks)
            table.executemany(
                "insert into versions values(?, ?, ?, ?, ?, ?, ?, 0) on conflict do update"
                " set mode = excluded.mode, before = excluded.before, at = excluded.at,"
                " accepted = accepted * (accepted >= excluded.at)",
                rows,
            )

    def note_accepted(self, files: Snapshot, only: Collection[bytes] = ()) -> None:
        """Notes that the user has accepted these files; if all, also the commits behind them."""
        now, head = time.time(), None if only else files.checkpoint.head
        versions = self._found_in(files, [p for p in self._paths() if p in only or not only], {})
        found = [(now, self._prefix + each.path, blob_of(each.after)) for each in versions]
        by_steps = self.step_commits()
        commits = self._history.log(head, _since(), "--") if head and by_steps else ()
        marks = {mark for commit in commits for mark in (commit.id, commit.authorship)} & by_steps
        with suppress(sqlite3.Error, OSError), _table() as table:
            table.executemany("update versions set accepted=? where path=? and blob=?", found)
            rows = [(mark, now) for mark in marks]
            table.executemany("insert or replace into accepted_commits values(?, ?)", rows)

    def step_commits(self) -> set[str]:
        """Gives the marks of the commits that steps made and nobody has accepted."""
        with suppress(sqlite3.Error, OSError), _table() as table:
            query = "select mark from commits except select mark from accepted_commits"
            return {mark for (mark,) in table.execute(query)}
        return set()

    def put_back(
        self, files: Snapshot, is_asked: Callable[[bytes], bool], by_steps: Iterable[str] = ()
    ) -> Edits:
        """Gives the edits that take an agent's unreviewed work out of these files.

        `by_steps`: the marks of a step's commits that may not have been noted yet.
        """
        paths, head = set(filter(is_asked, self._paths())), files.checkpoint.head
        if head is None or not paths:  # With no commit to go by, only an edited file is telling.
            edited = (it for it in self._found_in(files, paths, {}) if it.before and it.after)
            return _taken_out(edited, files)
        at_head = self._history.files_at(head, paths)
        found = self._found_in(files, paths, at_head)
        marks = self.step_commits().union(by_steps)
        committed = PeoplesCommits(self._history, marks)
        commits = committed.main_line(head, paths, _since()) if marks else []
        last = {path: commit for commit in commits for path in commit.paths}

        def is_unreviewed(version: _Version) -> bool:
            is_a_steps = version.path in last and committed.is_a_steps(last[version.path])
            return is_a_steps or version.is_a_change_to(at_head.get(version.path))

        edits = _taken_out(filter(is_unreviewed, found), files)
        for path in last.keys() - edits.keys():  # People may have built on a step's commit.
            is_agents = partial(self._has_a_version, files, path)
            for without in committed.without_steps(path, commits, is_agents).values():
                now = files.file(path)
                file = merge_edit(without, at_head.get(path), now, strictly=True)
                if file != now:
                    edits[path] = file
        return edits

    def brought(self, move: Move, after: Snapshot, history: GitHistory) -> list[FileChange]:
        """Gives what a move took from others' commits, less earlier agents' unreviewed work."""
        brought = list(history.brought(move.before, move.after))
        if not brought:
            return brought
        made = history.marks(history.made_in(move)) if move.author != Author.USER else ()
        arrived = {path: new for path, _, new in brought}
        originals = self.put_back(after.edited(arrived), arrived.__contains__, made)
        return [(path, old, originals.get(path, new)) for path, old, new in brought]

    @cached_property
    def _bases(self) -> set[str]:
        """Those of the table's base commits that may be this project's."""
        with suppress(sqlite3.Error, OSError), _table() as table:
            bases = {base for (base,) in table.execute("select distinct base from versions")}
            return {"", *self._history.those_it_may_have(bases - {""})}
        return set()

    def _paths(self) -> set[bytes]:
        """Gives the project's files of which the table has a version."""
        with suppress(sqlite3.Error, OSError), _table() as table:
            rows = table.execute("select distinct path, base from versions")
            paths = (path for path, base in rows if base in self._bases)
            return {it.removeprefix(self._prefix) for it in paths if it.startswith(self._prefix)}
        return set()

    def _has_a_version(self, files: Snapshot, path: bytes, file: File | None) -> bool:
        return bool(self._found_in(files.edited({path: file}), [path], {}))

    def _found_in(self, files: Snapshot, paths: Iterable[bytes], at_head: Edits) -> list[_Version]:
        """Gives the unaccepted versions that are in these files, the newest first.

        A file that is as it was committed is only looked up whole, which is quick.
        """
        query = (
            "select base, mode, before, after from versions"
            " where path = ? and not accepted and (blob = ? or ?) order by rowid desc"
        )
        found = []
        with suppress(sqlite3.Error, OSError), _table() as table:
            for path in paths:
                file = files.file(path)
                is_changed = file is not None and file != at_head.get(path)
                rows = table.execute(query, [self._prefix + path, files.blob(path), is_changed])
                for _, mode, old, new in (row for row in rows if row[0] in self._bases):
                    before = File(mode, old) if mode else None
                    after = None if new is None else File(mode or REGULAR, new)
                    version = _Version(path, before, after)
                    if version.is_in(file):
                        found.append(version)
        return found


def _taken_out(versions: Iterable[_Version], files: Snapshot) -> dict[bytes, File | None]:
    """Gives the edits that take these versions out of the files, one after another."""
    edits: dict[bytes, File | None] = {}
    for version in versions:
        file = edits.get(version.path, files.file(version.path))
        if version.is_in(file):
            edits[version.path] = version.taken_out_of(file)
    return edits
