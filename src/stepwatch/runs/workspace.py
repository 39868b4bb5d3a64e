"""A run that is open for writing: its journal, its fold and the project's checkpoints."""

import asyncio
import itertools
import os
import re
import time
from collections.abc import Callable, Iterable
from contextlib import closing, suppress
from difflib import get_close_matches
from pathlib import Path

from stepwatch.errors import StepwatchError
from stepwatch.model import events as ev
from stepwatch.model.checkpoints import Author, Checkpoint, Point
from stepwatch.model.points import now_point, step_point, verified_point
from stepwatch.model.rows import Remark
from stepwatch.model.run import Run
from stepwatch.model.text import clip, inert, one_line
from stepwatch.store.detached import detached
from stepwatch.store.diff import changed_files
from stepwatch.store.inputs import changed_inputs, has_database_changed
from stepwatch.store.journal import Journal, encode_event, read_journal
from stepwatch.store.objects import Objects
from stepwatch.store.plan import look_up
from stepwatch.store.project import Project
from stepwatch.store.repo import Repo
from stepwatch.store.revisions import import_revision
from stepwatch.store.settings import Limits
from stepwatch.store.usage import note_store_size
from stepwatch.store.worktree import WorkTree

Listener = Callable[[ev.Event, bytes], None]
_RESERVED = re.compile(r"-?\d+|now|verified|git:.*")


class Recorder:
    """The one way that anything happens: into the journal, into the fold, out to listeners."""

    def __init__(self, path: Path, patience: float = 2.0) -> None:
        self.journal = Journal(path, patience)
        try:
            self.run = Run.of(read_journal(path))
        except BaseException:
            self.journal.close()
            raise
        self.listeners: list[Listener] = []
        self._held: list[ev.Event] | None = None

    def record(self, event: ev.Event) -> None:
        if self._held is None:
            line = self._write(event)
            self.run.apply(event)
            self._tell(event, line)
        else:
            self._held.append(event)
            self.run.apply(event)

    def _write(self, event: ev.Event) -> bytes:
        line = encode_event(event)
        if not isinstance(event, ev.Fleeting):
            with suppress(OSError):  # The line waits in `journal.unwritten`.
                self.journal.append(line)
        return line

    def _tell(self, event: ev.Event, line: bytes) -> None:
        for listener in self.listeners:
            listener(event, line)

    def hold_back(self) -> None:
        """Lets later events into the fold alone. They are dropped unless `let_through` follows."""
        self._held = []

    def let_through(self) -> None:
        """Journals the events that were held back, and all later ones."""
        held, self._held = self._held or [], None
        for event in held:
            self._tell(event, self._write(event))

    def make_durable(self) -> None:
        self.let_through()
        try:
            self.journal.flush()
            self.journal.sync()
        except OSError as error:
            raise store_error(error, self.journal.path.parent) from None


def store_error(error: OSError, folder: Path) -> StepwatchError:
    return StepwatchError(
        f"cannot save to the store: {error.strerror}", f"make room on the disk that holds {folder}"
    )


class Workspace:
    """Its owner holds the project's lock, and calls one method at a time."""

    def __init__(
        self, project: Project, recorder: Recorder, limits: Limits, *, watch: bool
    ) -> None:
        self.project, self.recorder, self.run = project, recorder, recorder.run
        self.record = recorder.record
        self.objects = Objects(project.store)
        self.objects.create()
        self.tree = WorkTree(project, self.objects, watch=watch, size_limit=limits.max_file_size)
        self.saved_at = 0.0
        self.is_detached = detached(project) is not None
        if self.run.session:
            session, points = Path(self.run.session), (self.run.start, self.run.checkpoint)
            if not all(self.has_saved(point, session) for point in points):
                self.tree.leave_out(session)

    def has_saved(self, checkpoint: Checkpoint | None, file: Path) -> bool:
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

    async def save(self, author: Author, *, thorough: bool = False) -> tuple[str, ...]:
        """Gives the files that have changed."""
        if self.is_detached:
            return ()
        checkpoint, self.saved_at = await self.look(thorough=thorough), time.time()
        if checkpoint == self.run.checkpoint and not self.run.is_behind:
            return ()
        files = await self.changed(self.run.checkpoint or checkpoint, checkpoint)
        put_back = await self._put_back(checkpoint, files) if author != Author.STEP else ()
        before = self.run.checkpoint or checkpoint
        brings = self.may_bring_commits(checkpoint)
        self.record(ev.Checkpointed(time.time(), checkpoint, author, files, put_back, brings))
        if author == Author.STEP:
            self.void_verdict_if_data_changed(before)
        return files

    def may_bring_commits(self, checkpoint: Checkpoint) -> bool:
        """Whether the way to a new checkpoint may have been a pull, a merge or a checkout."""
        before = self.run.checkpoint
        if before is None or before.head == checkpoint.head:
            return False
        repo = Repo.around(self.project.root)
        return repo is not None and not repo.has_only_committed_since(before.head)

    def void_verdict_if_data_changed(self, before: Checkpoint) -> None:
        """Asks for a new verdict if the agent has changed an ignored database.

        A server's writes between the steps do not, or no verdict would ever last.
        """
        now, ledger = self.run.checkpoint, self.run.ledger
        is_judged = ledger.judged(now) or ledger.running
        if now and is_judged and has_database_changed(self.objects, before, now):
            self.record(ev.DependenciesChanged(time.time()))

    async def _put_back(self, now: Checkpoint, files: tuple[str, ...]) -> tuple[str, ...]:
        last = self.run.rows[-1] if self.run.rows else None
        if not (isinstance(last, Remark) and last.before and {*last.files} & {*files}):
            return ()
        return tuple(sorted({*files} - {*await self.changed(last.before, now)}))

    async def changed(self, old: Checkpoint, new: Checkpoint) -> tuple[str, ...]:
        if old.tree == new.tree:
            return ()
        return await asyncio.to_thread(changed_files, self.objects, old, new)

    async def changed_for_checks(
        self, old: Checkpoint, new: Checkpoint, *, is_copy: bool = False
    ) -> tuple[str, ...]:
        """With the ignored and very large files that checks see."""
        files = await self.changed(old, new)
        return files + changed_inputs(self.objects, old, new, is_copy=is_copy)

    def name(self, name: str | None) -> Point:
        """Names the latest checkpoint."""
        name = self.free_name("checkpoint") if name is None else name.strip()
        if not name or _RESERVED.fullmatch(name) or name != one_line(inert(clip(name)), 100):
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
        taken = {*self.run.names, *self.earlier_names()}
        return next(name for n in itertools.count(1) if (name := f"{stem}-{n}") not in taken)

    def earlier_names(self) -> dict[str, Point]:
        """The names given in the project's other runs. A newer one hides an older."""
        names = {}
        for path in reversed(self.project.journals()):
            if path != self.recorder.journal.path and _has_names(path):
                for name, point in Run.of(read_journal(path)).names.items():
                    names[name] = Point(name, point.checkpoint, None)
        return names

    async def resolve_saved(self, where: str | Point) -> Point:
        """For a caller that has just saved the tree: `now` needs no second scan."""
        return (now_point(self.run) if where == "now" else None) or await self.resolve(where)

    async def resolve(self, where: str | Point, *, for_rollback: bool = False) -> Point:
        if isinstance(where, Point):
            return where
        if where.isascii() and where.isdigit() and len(where) < 12:
            return step_point(self.run, int(where))
        if where == "now":
            now, last = await self.look(thorough=True), now_point(self.run)
            return last if last and last.checkpoint == now else Point("now", now, self.run.tip)
        if where == "verified":
            if point := verified_point(self.run):
                return point
            hint = "verify a step that you trust first"
            hint = "wait for the checks that are running" if self.run.ledger.running else hint
            raise StepwatchError("no point of this run has passed its checks", hint)
        if where.startswith("git:"):
            arguments = self.project.root, self.objects, where[4:], await self.look()
            commit = await asyncio.to_thread(import_revision, *arguments, for_rollback=for_rollback)
            return Point(one_line(where), commit, None)
        names = self.run.names
        if where not in names:
            names = await asyncio.to_thread(self.earlier_names) | names
        if where in names:
            return Point(f'"{where}"', names[where].checkpoint, names[where].step)
        near = get_close_matches(where, [*names, "verified", "now"], 1)
        raise StepwatchError(
            f'unknown point "{one_line(where, 60)}"',
            f'did you mean "{near[0]}"?'
            if near
            else "give a step number, a checkpoint's name, verified, now or git:REV",
        )

    def close(self) -> None:
        with closing(self.objects), closing(self.recorder.journal):
            self.tree.close()
            note_store_size(self.project)


def _has_names(journal: Path) -> bool:
    with journal.open("rb") as lines:
        marks = b'{"event":"Named"', b'{"event":"RollbackStarted"'
        return any(line.startswith(marks) for line in lines)
