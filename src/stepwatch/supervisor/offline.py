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
from stepwatch.model.contract import Check, Contract
from stepwatch.model.run import Run
from stepwatch.store.objects import Objects
from stepwatch.store.project import Project
from stepwatch.store.settings import Limits
from stepwatch.supervisor import desk
from stepwatch.supervisor import requests as rq
from stepwatch.supervisor.client import no_live_run
from stepwatch.supervisor.collect import Collected, collect
from stepwatch.supervisor.family import describe, leftover_writers
from stepwatch.supervisor.preview import about_processes
from stepwatch.supervisor.verifier import Verifier
from stepwatch.supervisor.workspace import Recorder, Workspace
from stepwatch.verify.choices import starting_contract


class Offline:
    def __init__(
        self, project: Project, journal: Path | None, tell: Callable[[ev.Event], None]
    ) -> None:
        """`tell` gets each new event. With no `journal`, it is the latest run."""
        self._project, self._journal, self._tell = project, journal, tell
        self._verifier = Verifier(project, Run(), self._verified)
        self.on_progress: Callable[[int], None] | None = None
        """Told how far a first checkpoint has got."""
        self._verifying: dict[str, list[ev.Event]] = {}

    async def ask(self, request: rq.Request) -> object:
        match request:
            case rq.SwitchChecks():
                self._verifier.cancel()
                return ""
            case rq.SetContract() if self._journal:
                with closing((recorder := Recorder(self._journal)).journal):
                    recorder.listeners.append(lambda event, _: self._tell(event))
                    desk.set_contract(self._project, recorder, request.contract)
                return ""
            case rq.Verify(where=Point() as point) if request.checks:
                # Needs no lock, so an old run can be verified beside a live one.
                return self._verifier.request(point, request.checks).id
            case rq.Collect():
                return await self._collect(request.limits)
            case rq.Resolve() | rq.NameCheckpoint() | rq.RollBack() | rq.Verify():
                async with desk.borrowed(self._project, self._journal, self.on_progress) as space:
                    self._journal = space.recorder.journal.path
                    space.recorder.listeners.append(lambda event, _: self._tell(event))
                    return await self._serve(space, request)
        raise no_live_run()

    async def _collect(self, limits: Limits) -> Collected:
        lock = desk.take_lock(self._project)
        try:
            with closing(Objects(self._project.store)) as objects:
                return collect(self._project, objects, limits, None)
        finally:
            lock.release()

    async def _serve(
        self, space: Workspace, request: rq.Resolve | rq.NameCheckpoint | rq.RollBack | rq.Verify
    ) -> object:
        match request:
            case rq.Resolve():
                return await space.resolve(request.where)
            case rq.NameCheckpoint():
                await space.save(Author.USER, thorough=True)
                return desk.name_checkpoint(space, request)
            case rq.RollBack():
                return await _roll_back(space, request)
            case rq.Verify():
                if request.where == "now":
                    await space.save(Author.USER, thorough=True)
                point = await space.resolve_saved(request.where)
                checks = request.checks or self._checks_for(space, point)
                return self._verifier.request(point, checks).id

    def _checks_for(self, space: Workspace, point: Point) -> tuple[Check, ...]:
        """A run's contract holds for its own trees. Later ones get today's checks."""
        run = space.run
        own = {run.start, *(step.after for step in run.steps), run.left}
        is_own = any(tree and tree.tree == point.checkpoint.tree for tree in own)
        if run.info.mode != ev.Mode.MANUAL and is_own and run.ledger.contract.checks:
            return run.ledger.contract.checks
        checks = starting_contract(self._project).checks
        replaceable = run.info.mode == ev.Mode.MANUAL or not run.ledger.contract.checks
        if replaceable and checks != run.ledger.contract.checks:
            space.record(ev.ContractSet(run.last_at, Contract(checks, run.ledger.contract.when)))
        return checks

    def _verified(self, event: ev.Event) -> None:
        """A verification is journalled whole, at its end, so that it locks nobody out meanwhile."""
        assert isinstance(event, ev.VerifyEvent)
        if not isinstance(event, ev.CheckPrinted):
            self._verifying.setdefault(event.id, []).append(event)
        if isinstance(event, ev.VerifyEnded) and self._journal:
            events = self._verifying.pop(event.id)
            with suppress(StepwatchError, OSError):
                recorder = Recorder(self._journal)
                with closing(recorder.journal):
                    desk.close_if_dead(recorder)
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
    writers = await asyncio.to_thread(leftover_writers, space.run.info.id, space.project.root)
    author, names = Author.OUTSIDE if writers else Author.USER, [*map(describe, writers)]
    await space.save(author, thorough=True)
    if writers and not request.dry_run:
        desk.refuse_hazards(await desk.roll_back(space, replace(request, dry_run=True)), request)
        await asyncio.to_thread(processes.end, writers, 3.0)
        await space.save(author, thorough=True)
        request = replace(request, seen=None)  # What they wrote last is saved too.
    preview = await desk.roll_back(space, request)
    notes = [about_processes(names, ended=not request.dry_run)] if writers else []
    return replace(preview, warnings=(*preview.warnings, *notes))
