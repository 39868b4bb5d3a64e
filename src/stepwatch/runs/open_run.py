"""A run that is open for writing: its journal, its fold and the project's checkpoints."""

import asyncio
import itertools
import os
import re
import time
from collections.abc import Callable, Iterable
from contextlib import closing
from difflib import get_close_matches
from pathlib import Path

from stepwatch.errors import StepwatchError
from stepwatch.model import events as ev
from stepwatch.model.checkpoints import Author, Checkpoint, Point
from stepwatch.model.points import now_point, step_point, verified_point
from stepwatch.model.rows import Remark
from stepwatch.model.run import Run
from stepwatch.model.text import clip, inert, one_line
from stepwatch.repo.repository import Repo
from stepwatch.runs.recorder import Recorder, store_error
from stepwatch.store.detached import detached
from stepwatch.store.diff import changed_files
from stepwatch.store.disk_use import note_store_size
from stepwatch.store.inputs import changed_inputs, has_database_changed
from stepwatch.store.journal import read_journal
from stepwatch.store.objects import Objects
from stepwatch.store.plan import look_up
from stepwatch.store.project import Project
from stepwatch.store.revisions import import_revision
from stepwatch.store.settings import StoreLimits
from stepwatch.store.worktree import WorkTree

_RESERVED_NAMES = re.compile(r"-?\d+|now|verified|git:.*")
_MAX_NAME = 100
_MAX_DIGITS = 11


def is_revision(where: str | Point) -> bool:
    """Whether a point is given as `git:REV`."""
    return isinstance(where, str) and where.startswith("git:")


class OpenRun:
    """A run with its project's files. Its owner holds the lock, and calls one method at a time."""

    def __init__(
        self,
        project: Project,
        recorder: Recorder,
        limits: StoreLimits,
        *,
        watch: bool,
        progress: Callable[[int], None] | None = None,
    ) -> None:
        """`progress` is told how many paths the first checkpoint has seen so far."""
        self.project = project
        self.recorder = recorder
        self.run = recorder.run
        self.objects = Objects(project.store)
        self.objects.create()
        self.tree = WorkTree(
            project, self.objects, watch=watch, size_limit=limits.max_file_size, progress=progress
        )
        self.saved_at = 0.0
        self.is_detached = detached(project) is not None
        if self.run.session:
            session = Path(self.run.session)
            ends = self.run.start, self.run.checkpoint
            if not all(self.has_saved(checkpoint, session) for checkpoint in ends):
                self.tree.leave_out(session)

    def record(self, event: ev.Event) -> None:
        self.recorder.record(event)

    def has_saved(self, checkpoint: Checkpoint | None, file: Path) -> bool:
        """Whether a checkpoint holds this file's bytes."""
        if checkpoint is None or not file.is_relative_to(self.project.root):
            return False
        name = os.fsencode(file.relative_to(self.project.root))
        entry = look_up(self.objects, checkpoint, name)[0]
        return entry is not None and not entry.gap

    async def look(self, *, thorough: bool = False, needed: Iterable[bytes] = ()) -> Checkpoint:
        """Stores the work tree, and records nothing. A detached run has only its last files."""
        if self.is_detached:
            if self.run.checkpoint is None:
                raise StepwatchError(
                    "this run has no checkpoint", "`stepwatch log` shows its steps"
                )
            return self.run.checkpoint
        try:
            return await asyncio.to_thread(self.tree.checkpoint, thorough=thorough, needed=needed)
        except OSError as error:
            raise store_error(error, self.project.state) from None

    async def look_to_save(self, *, thorough: bool) -> Checkpoint:
        """Stores the work tree, for a caller that goes on to record what has changed."""
        checkpoint = await self.look(thorough=thorough)
        self.saved_at = time.time()
        return checkpoint

    async def save(self, author: Author, *, thorough: bool = False) -> tuple[str, ...]:
        """Records a checkpoint of the work tree, and gives the files that have changed."""
        if self.is_detached:
            return ()
        checkpoint = await self.look_to_save(thorough=thorough)
        if checkpoint == self.run.checkpoint and not self.run.checkpoint_is_stale:
            return ()
        before = self.run.checkpoint or checkpoint
        files = await self.changed(before, checkpoint)
        if author == Author.STEP:
            self.record_checkpoint(checkpoint, author, files)
            self._void_verdict_if_data_changed(before)
        else:
            put_back = await self._put_back(checkpoint, files)
            self.record_checkpoint(checkpoint, author, files, put_back)
        return files

    def record_checkpoint(
        self,
        checkpoint: Checkpoint,
        author: Author,
        files: tuple[str, ...] = (),
        put_back: tuple[str, ...] = (),
    ) -> None:
        brings = self._may_bring_commits(checkpoint)
        self.record(ev.Checkpointed(time.time(), checkpoint, author, files, put_back, brings))

    def _may_bring_commits(self, checkpoint: Checkpoint) -> bool:
        """Whether the way to a new checkpoint may have been a pull, a merge or a checkout."""
        before = self.run.checkpoint
        if before is None or before.head == checkpoint.head:
            return False
        repo = Repo.around(self.project.root)
        return repo is not None and not repo.has_only_committed_since(before.head)

    def _void_verdict_if_data_changed(self, before: Checkpoint) -> None:
        """Asks for a new verdict if the agent has changed an ignored database.

        A server's writes between the steps do not, or no verdict would ever last.
        """
        now = self.run.checkpoint
        verdicts = self.run.verdicts
        is_judged = verdicts.judged(now) or verdicts.running
        if now and is_judged and has_database_changed(self.objects, before, now):
            self.record(ev.DependenciesChanged(time.time()))

    async def _put_back(self, now: Checkpoint, files: tuple[str, ...]) -> tuple[str, ...]:
        """Gives those of these files that are again as before the last row's changes to them."""
        last = self.run.rows[-1] if self.run.rows else None
        if not isinstance(last, Remark) or last.before is None or set(files).isdisjoint(last.files):
            return ()
        still_changed = await self.changed(last.before, now)
        return tuple(sorted(set(files).difference(still_changed)))

    async def changed(self, old: Checkpoint, new: Checkpoint) -> tuple[str, ...]:
        """Names the files that differ, but for ignored ones."""
        if old.tree == new.tree:
            return ()
        return await asyncio.to_thread(changed_files, self.objects, old, new)

    async def changed_for_checks(
        self, old: Checkpoint, new: Checkpoint, *, is_copy: bool = False
    ) -> tuple[str, ...]:
        """Names the files that differ, with the ignored and very large ones that checks see."""
        files = await self.changed(old, new)
        return files + changed_inputs(self.objects, old, new, is_copy=is_copy)

    def name(self, name: str | None) -> Point:
        """Names the latest checkpoint. With no name, it gets a numbered one."""
        name = self.free_name("checkpoint") if name is None else name.strip()
        is_one_plain_line = name == one_line(inert(clip(name)), _MAX_NAME)
        if not name or not is_one_plain_line or _RESERVED_NAMES.fullmatch(name):
            raise StepwatchError(
                f'"{one_line(name, 40)}" cannot name a checkpoint',
                "use up to 100 characters on one line, and not a number, now, verified or git:…",
            )
        taken = self.run.names.get(name)
        if taken and taken.checkpoint != self.run.checkpoint:
            raise StepwatchError(
                f'the name "{name}" is taken in this run', "choose another, so that neither is lost"
            )
        self.record(ev.Named(time.time(), name))
        self.objects.sync()
        self.recorder.make_durable()
        return self.run.names[name]

    def free_name(self, stem: str) -> str:
        """Gives the first name `STEM-N` that no run of the project has."""
        taken = {*self.run.names, *self.earlier_names()}
        candidates = (f"{stem}-{n}" for n in itertools.count(1))
        return next(name for name in candidates if name not in taken)

    def earlier_names(self) -> dict[str, Point]:
        """Gives the named points of the project's other runs. A newer name hides an older."""
        names = {}
        for path in reversed(self.project.journals()):
            if path != self.recorder.journal.path and _has_names(path):
                for name, point in Run.of(read_journal(path)).names.items():
                    names[name] = Point(name, point.checkpoint, None)
        return names

    async def resolve_saved(self, where: str | Point) -> Point:
        """Finds a point just after the files were saved, so that `now` needs no second scan."""
        saved = now_point(self.run)
        if where == "now" and saved:
            return saved
        return await self.resolve(where)

    async def resolve(self, where: str | Point, *, for_rollback: bool = False) -> Point:
        """Finds the point that the user means, or raises."""
        if isinstance(where, Point):
            return where
        if where.isascii() and where.isdigit() and len(where) <= _MAX_DIGITS:
            return step_point(self.run, int(where))
        if where == "now":
            return await self._files_now()
        if where == "verified":
            return self._last_verified()
        if is_revision(where):
            return await self._revision(where, for_rollback=for_rollback)
        return await self._named_point(where)

    def close(self) -> None:
        with closing(self.objects), closing(self.recorder.journal):
            self.tree.close()
            note_store_size(self.project)

    async def _files_now(self) -> Point:
        now = await self.look(thorough=True)
        saved = now_point(self.run)
        if saved and saved.checkpoint == now:
            return saved
        return Point("now", now, self.run.tip)

    def _last_verified(self) -> Point:
        point = verified_point(self.run)
        if point:
            return point
        hint = "verify a step that you trust first"
        if self.run.verdicts.running:
            hint = "wait for the checks that are running"
        raise StepwatchError("no point of this run has passed its checks", hint)

    async def _revision(self, where: str, *, for_rollback: bool) -> Point:
        arguments = self.project.root, self.objects, where.removeprefix("git:"), await self.look()
        commit = await asyncio.to_thread(import_revision, *arguments, for_rollback=for_rollback)
        return Point(one_line(where), commit, None)

    async def _named_point(self, name: str) -> Point:
        names = self.run.names
        if name not in names:
            names = await asyncio.to_thread(self.earlier_names) | names
        if name in names:
            return Point(f'"{name}"', names[name].checkpoint, names[name].step)
        hint = "give a step number, a checkpoint's name, verified, now or git:REV"
        near = get_close_matches(name, [*names, "verified", "now"], 1)
        if near:
            hint = f'did you mean "{near[0]}"?'
        raise StepwatchError(f'unknown point "{one_line(name, 60)}"', hint)


def _has_names(journal: Path) -> bool:
    """Whether a run has named a point. This is much quicker than reading its events."""
    with journal.open("rb") as lines:
        marks = b'{"event":"Named"', b'{"event":"RollbackStarted"'
        return any(line.startswith(marks) for line in lines)
