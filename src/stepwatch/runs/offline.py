"""Serves requests when no supervisor has the run. The lock is held only for each write."""

import asyncio
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path

from msgspec.structs import replace

from stepwatch import processes
from stepwatch.errors import StepwatchError
from stepwatch.model import events as ev
from stepwatch.model.checkpoints import Author, Point, Preview
from stepwatch.model.run import Run
from stepwatch.runs import desk, detached_runs, opening
from stepwatch.runs import requests as rq
from stepwatch.runs.check_scheduler import CheckScheduler
from stepwatch.runs.client import no_live_run
from stepwatch.runs.gc import Collected, collect
from stepwatch.runs.history import latest_journal
from stepwatch.runs.process_tree import describe, leftover_writers
from stepwatch.runs.rollbacks.preview import about_processes
from stepwatch.runs.subjects import of_run
from stepwatch.runs.taking_up import with_outlook
from stepwatch.runs.workspace import Recorder, Workspace
from stepwatch.store.detached import Detached, detached
from stepwatch.store.journal import read_journal
from stepwatch.store.objects import Objects
from stepwatch.store.project import Project
from stepwatch.store.settings import Limits
from stepwatch.verify.orders import Subject

_Served = (
    rq.Resolve | rq.NameCheckpoint | rq.RollBack | rq.Frame | rq.Verify | rq.Bisect | rq.Accept
)


class Offline:
    def __init__(
        self, project: Project, journal: Path | None, tell: Callable[[ev.Event], None]
    ) -> None:
        """`tell` gets each new event. With no `journal`, it is the latest run."""
        self._kind = detached(project)
        if self._kind == Detached.BUNDLE and journal:
            project = detached_runs.with_lender(project, journal)
        self._project, self.journal, self._tell = project, journal, tell
        self.consent = detached_runs.Consent(project, journal)
        self._verifier = CheckScheduler(project, self._verified)
        self.on_progress: Callable[[int], None] | None = None
        """Told how far a first checkpoint has got."""
        self._verifying: dict[str, list[ev.Event]] = {}

    async def ask(self, request: rq.Request) -> object:
        if isinstance(request, rq.Tag) and self.journal is None:
            self.journal = latest_journal(self._project)
        if self._kind and self.journal:
            detached_runs.refuse_writes(self._kind, self.journal, request)
        if self._kind == Detached.BUNDLE and isinstance(request, rq.Verify | rq.Bisect):
            frame = request.frame if isinstance(request, rq.Verify) else rq.Frame(in_run=True)
            subject = await self.ask(frame)
            assert isinstance(subject, Subject)
            await self.consent.require(subject.contract)
        match request:
            case rq.SwitchChecks():
                self._verifier.cancel()
                return ""
            case rq.SetContract() | rq.Tag() if self.journal:
                with closing((recorder := Recorder(self.journal)).journal):
                    recorder.listeners.append(lambda event, _: self._tell(event))
                    if isinstance(request, rq.Tag):
                        desk.tag(recorder, request)
                    else:
                        desk.set_contract(self._project, recorder, request.contract)
                return ""
            case rq.Verify(frame=rq.Frame(where=Point() as point)) if self.journal:
                # Needs no lock, so an old run can be verified beside a live one.
                run = Run.of(read_journal(self.journal))
                return self._verifier.verify(of_run(run, point.checkpoint, point.label))
            case rq.Collect():
                return await self._collect(request.limits)
            case _ if isinstance(request, _Served):
                async with opening.borrowed(self._project, self.journal, self.on_progress) as space:
                    self.journal = space.recorder.journal.path
                    space.recorder.listeners.append(lambda event, _: self._tell(event))
                    space.recorder.hold_back()  # Only to look must leave the record as it is.
                    return await self._serve(space, request)
        raise no_live_run()

    async def _collect(self, limits: Limits) -> Collected:
        lock = opening.take_lock(self._project)
        try:
            with closing(Objects(self._project.store)) as objects:
                return collect(self._project, objects, limits, None)
        finally:
            lock.release()

    async def _serve(self, space: Workspace, request: _Served) -> object:
        match request:
            case rq.Resolve():
                return await space.resolve(request.where)
            case rq.NameCheckpoint():
                await space.save(Author.USER, thorough=True)
                return desk.name_checkpoint(space, request)
            case rq.RollBack():
                return await _roll_back(space, request)
            case _:
                if desk.is_about_now(request):
                    await space.save(Author.USER, thorough=True)
                answer = await desk.judge(space, self._verifier, request)
                has_begun = isinstance(answer, str) and bool(answer)
                if has_begun or isinstance(request, rq.Accept):
                    space.recorder.let_through()
                return answer

    def _verified(self, event: ev.Event) -> None:
        """A verification is journalled whole, at its end, so that it locks nobody out meanwhile."""
        assert isinstance(event, ev.VerifyEvent)
        if not isinstance(event, ev.Fleeting):
            self._verifying.setdefault(event.id, []).append(event)
        if isinstance(event, ev.VerifyEnded | ev.BisectEnded) and self.journal:
            events = self._verifying.pop(event.id)
            with suppress(StepwatchError, OSError):
                recorder = Recorder(self.journal)
                with closing(recorder.journal):
                    opening.close_if_dead(recorder)
                    for earlier in events:
                        recorder.record(earlier)
        self._tell(event)

    async def wait(self) -> None:
        await self._verifier.wait()

    async def close(self) -> None:
        self._verifier.cancel()
        await self._verifier.wait()


async def _roll_back(space: Workspace, request: rq.RollBack) -> Preview:
    """The run has ended, but its agent may have left processes behind."""
    journal = space.recorder.journal.path
    writers = await asyncio.to_thread(leftover_writers, journal, space.project.root)
    author, names = Author.OUTSIDE if writers else Author.USER, [*map(describe, writers)]
    await space.save(author, thorough=True)
    told, ending = None, [process.pid for process in writers]
    if request.then:
        told = await desk.roll_back(space, replace(request, dry_run=True), ending)
        told = await asyncio.to_thread(with_outlook, space.run, told, whole=request.files_only)
        is_there = told.target.step == space.run.tip and not (told.restored or told.removed)
        if is_there and not writers:
            return told
    if writers and not request.dry_run:
        desk.refuse_hazards(await desk.roll_back(space, replace(request, dry_run=True)), request)
        await asyncio.to_thread(processes.end, writers, 3.0)
        await space.save(author, thorough=True)
        request = replace(request, seen=None)  # What they wrote last is saved too.
    preview = await desk.roll_back(space, request, ending if request.dry_run else ())
    if told:
        preview = replace(
            preview, rewinds=told.rewinds, conversation=told.conversation, warnings=told.warnings
        )
    notes = [about_processes(names, ended=not request.dry_run)] if writers else []
    return replace(preview, warnings=(*preview.warnings, *notes))
