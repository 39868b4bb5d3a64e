"""Carries out requests when no supervisor has the run. The lock is held only for each write."""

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
from stepwatch.runs import detached_runs, opening, operations
from stepwatch.runs import requests as rq
from stepwatch.runs.check_scheduler import CheckScheduler
from stepwatch.runs.client import no_live_run
from stepwatch.runs.gc import Collected, collect
from stepwatch.runs.open_run import OpenRun
from stepwatch.runs.process_tree import describe, leftover_writers
from stepwatch.runs.recorder import Recorder
from stepwatch.runs.recordings import latest_journal
from stepwatch.runs.rollbacks.preview import about_processes
from stepwatch.runs.rollbacks.rollback import refuse_hazards, roll_back_files
from stepwatch.runs.taking_up import with_take_up_words
from stepwatch.runs.verify_requests import request_in_run
from stepwatch.store.detached import Detached, detached
from stepwatch.store.journal import read_journal
from stepwatch.store.objects import Objects
from stepwatch.store.project import Project
from stepwatch.store.settings import StoreLimits
from stepwatch.verify.orders import VerifyRequest

_WRITERS_GRACE = 3.0
"""Seconds in which a process that the agent left running may end before a rollback."""


class Offline:
    """Takes the supervisor's place for a run that has ended, or for a project with no run."""

    def __init__(
        self,
        project: Project,
        journal: Path | None,
        tell: Callable[[ev.Event], None],
        *,
        approve: detached_runs.Approve | None = None,
        progress: Callable[[int], None] | None = None,
    ) -> None:
        """With no `journal`, it is about the latest run.

        `tell` gets each new event, `approve` is asked before a bundle's commands run, and
        `progress` is told how far a first checkpoint has got.
        """
        self._detached = detached(project)
        if self._detached == Detached.BUNDLE and journal:
            project = detached_runs.with_users_dependencies(project, journal)
        self.journal = journal
        self._project = project
        self._tell = tell
        self._progress = progress
        self._consent = detached_runs.Consent(project, journal, approve)
        self._scheduler = CheckScheduler(project, self._take_check_event)
        self._unjournalled: dict[str, list[ev.Event]] = {}
        """By id: the events of each verification or search that has not ended."""

    async def ask(self, request: rq.Request) -> object:
        """Carries out a request, and gives its reply."""
        if isinstance(request, rq.Tag) and self.journal is None:
            self.journal = latest_journal(self._project)
        await self._apply_rules_of_detached_runs(request)
        match request:
            case rq.SwitchChecks():
                self._scheduler.cancel()
                return ""
            case rq.CollectGarbage():
                return self._collect(request.limits)
            case rq.SetContract() | rq.Tag() if self.journal:
                self._add_to_journal(self.journal, request)
                return ""
            case rq.Verify(what=rq.PrepareVerify(where=Point() as point)) if self.journal:
                # This needs no lock, so an old run can be verified beside a live one.
                run = Run.of(read_journal(self.journal))
                return self._scheduler.verify(request_in_run(run, point.checkpoint, point.label))
        if isinstance(request, operations.FileRequest | rq.RollBack):
            return await self._with_run_open(request)
        raise no_live_run()

    async def wait(self) -> None:
        """Waits until the checks that were asked for have ended."""
        await self._scheduler.wait()

    async def close(self) -> None:
        self._scheduler.cancel()
        await self._scheduler.wait()

    async def _apply_rules_of_detached_runs(self, request: rq.Request) -> None:
        """Raises if the run cannot take this request, or its commands are not approved."""
        if self._detached and self.journal:
            detached_runs.refuse_writes(self._detached, self.journal, request)
        if self._detached == Detached.BUNDLE and isinstance(request, rq.Verify | rq.Bisect):
            what = request.what if isinstance(request, rq.Verify) else rq.PrepareVerify(in_run=True)
            to_verify = await self.ask(what)
            assert isinstance(to_verify, VerifyRequest)
            await self._consent.require(to_verify.contract)

    def _add_to_journal(self, journal: Path, request: operations.JournalRequest) -> None:
        recorder = Recorder(journal)
        with closing(recorder.journal):
            recorder.subscribe(self._pass_on)
            operations.add_to_journal(self._project, recorder, request)

    def _collect(self, limits: StoreLimits) -> Collected:
        lock = opening.take_lock(self._project)
        try:
            with closing(Objects(self._project.store)) as objects:
                return collect(self._project, objects, limits, None)
        finally:
            lock.release()

    async def _with_run_open(self, request: operations.FileRequest | rq.RollBack) -> object:
        async with opening.open_ended_run(self._project, self.journal, self._progress) as open_run:
            self.journal = open_run.recorder.journal.path
            open_run.recorder.subscribe(self._pass_on)
            open_run.recorder.hold_back()  # A request that only looks leaves the journal as it is.
            if isinstance(request, rq.RollBack):
                return await _roll_back(open_run, request)
            if operations.needs_files_saved(request):
                await open_run.save(Author.USER, thorough=True)
            reply = await operations.operate(open_run, self._scheduler, request)
            has_started_checks = isinstance(request, rq.Verify | rq.Bisect) and bool(reply)
            if has_started_checks or isinstance(request, rq.Accept):
                open_run.recorder.let_through()
            return reply

    def _pass_on(self, event: ev.Event, _line: bytes) -> None:
        self._tell(event)

    def _take_check_event(self, event: ev.Event) -> None:
        """Journals a verification whole, at its end, so that it locks nobody out meanwhile."""
        assert isinstance(event, ev.VerifyEvent)
        if not isinstance(event, ev.UnjournalledEvent):
            self._unjournalled.setdefault(event.id, []).append(event)
        if isinstance(event, ev.VerifyEnded | ev.BisectEnded) and self.journal:
            with suppress(StepwatchError, OSError):
                _append(self.journal, self._unjournalled.pop(event.id))
        self._tell(event)


def _append(journal: Path, events: list[ev.Event]) -> None:
    recorder = Recorder(journal)
    with closing(recorder.journal):
        opening.close_if_dead(recorder)
        for event in events:
            recorder.record(event)


async def _roll_back(open_run: OpenRun, request: rq.RollBack) -> Preview:
    """Rolls back a run that has ended, after ending what its agent left running in the project."""
    journal = open_run.recorder.journal.path
    writers = await asyncio.to_thread(leftover_writers, journal, open_run.project.root)
    names = [describe(process) for process in writers]
    pids = [process.pid for process in writers]
    author = Author.OUTSIDE if writers else Author.USER
    await open_run.save(author, thorough=True)
    dry_run = replace(request, dry_run=True)
    outlook = None
    if request.then:
        outlook = await roll_back_files(open_run, dry_run, pids)
        outlook = await asyncio.to_thread(
            with_take_up_words, open_run.run, outlook, whole=request.files_only
        )
        changes_files = outlook.restored or outlook.removed
        if outlook.target.step == open_run.run.tip and not changes_files and not writers:
            return outlook
    if writers and not request.dry_run:
        refuse_hazards(await roll_back_files(open_run, dry_run), request)
        await asyncio.to_thread(processes.end, writers, _WRITERS_GRACE)
        await open_run.save(author, thorough=True)
        request = replace(request, seen=None)  # What they wrote last is saved too.
        pids = []
    preview = await roll_back_files(open_run, request, pids)
    if outlook:
        preview = replace(
            preview,
            rewinds=outlook.rewinds,
            conversation=outlook.conversation,
            warnings=outlook.warnings,
        )
    if writers:
        warning = about_processes(names, ended=not request.dry_run)
        preview = replace(preview, warnings=(*preview.warnings, warning))
    return preview
