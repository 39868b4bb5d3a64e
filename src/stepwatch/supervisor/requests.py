"""Carries out each request that the UI or a command sends to a live run."""

import time

from msgspec.structs import replace

from stepwatch.errors import StepwatchError
from stepwatch.model import events as ev
from stepwatch.runs import operations
from stepwatch.runs import requests as rq
from stepwatch.runs.check_scheduler import CheckScheduler
from stepwatch.runs.documents import status_document
from stepwatch.runs.gc import collect_beside
from stepwatch.runs.open_run import OpenRun
from stepwatch.runs.process_tree import ProcessTree
from stepwatch.supervisor.checkpointer import Checkpointer
from stepwatch.supervisor.coordinator import Coordinator
from stepwatch.supervisor.end_request import EndRequest
from stepwatch.supervisor.gates import Gates
from stepwatch.supervisor.hold.events import BreakpointsChanged
from stepwatch.supervisor.hold.owner import Hold
from stepwatch.supervisor.installed_hooks import InstalledHooks
from stepwatch.supervisor.live_rollback import LiveRollback
from stepwatch.supervisor.peer import Peer
from stepwatch.supervisor.user_commands import HoldRequest, UserCommands
from stepwatch.supervisor.viewers import Viewers


class RequestHandler:
    def __init__(
        self,
        open_run: OpenRun,
        coordinator: Coordinator,
        hold: Hold,
        gates: Gates,
        checkpointer: Checkpointer,
        scheduler: CheckScheduler,
        commands: UserCommands,
        live_rollback: LiveRollback,
        installed_hooks: InstalledHooks,
        viewers: Viewers,
        process_tree: ProcessTree,
        end_request: EndRequest,
    ) -> None:
        self._open_run = open_run
        self._run = open_run.run
        self._coordinator = coordinator
        self._hold = hold
        self._gates = gates
        self._checkpointer = checkpointer
        self._scheduler = scheduler
        self._commands = commands
        self._live_rollback = live_rollback
        self._installed_hooks = installed_hooks
        self._viewers = viewers
        self._process_tree = process_tree
        self._end_request = end_request

    async def handle(self, peer: Peer, request: rq.Request) -> object:
        """Carries out a request, and gives its reply."""
        if isinstance(request, rq.GetStatus):
            return status_document(self._run)
        if not isinstance(request, rq.Resolve) and self._process_tree.includes(peer.pid):
            raise StepwatchError(
                "the supervised agent cannot control its own run",
                "it may use status, log and diff; the rest is for the user's own terminal",
            )
        match request:
            case rq.Follow():
                return self._viewers.follow(peer)
            case rq.Attach():
                await self._viewers.attach(peer, request.size)
                return ""
            case rq.Leave():
                peer.has_left = True
                return ""
            case rq.Stop():
                return await self._stop(request)
            case rq.RollBack():
                return await self._live_rollback.roll_back(
                    request, is_wanted=lambda: self._viewers.is_connected(peer)
                )
        async with self._coordinator.lock():
            if self._run.ended:
                raise StepwatchError("the run has just ended", "try again")
            return await self._handle_with_lock(request)

    async def _stop(self, request: rq.Stop) -> str:
        owns_agent = self._hold.state.traits.owns_agent
        self._end_request.make_for_user(halts_agent=owns_agent or not request.release)
        await self._end_request.fulfilled.wait()
        return "stopped"

    async def _handle_with_lock(self, request: rq.Request) -> object:
        if isinstance(request, HoldRequest):
            return await self._commands.carry_out(request)
        if isinstance(request, operations.FileRequest):
            if operations.needs_files_saved(request):
                await self._checkpointer.save(thorough=True)
            return await operations.operate(self._open_run, self._scheduler, request)
        match request:
            case rq.CollectGarbage():
                return await collect_beside(self._open_run, request.limits)
            case rq.SwitchHooks():
                return await self._installed_hooks.switch(request)
            case rq.SwitchChecks(on=True):
                self._scheduler.switch_on()
            case rq.SwitchChecks():
                self._scheduler.switch_off()
            case rq.SetLimits():
                self._set_limits(request)
            case rq.Tag():
                self._add_to_journal(request)
            case rq.SetContract():
                self._add_to_journal(request)
                self._scheduler.cancel_outdated(self._run.checkpoint, self._run)
                self._match_breakpoints_anew()
        return ""

    def _add_to_journal(self, request: operations.JournalRequest) -> None:
        operations.add_to_journal(self._open_run.project, self._open_run.recorder, request)

    def _set_limits(self, request: rq.SetLimits) -> None:
        kept = self._run.contract
        contract = replace(
            kept,
            set_limits=request.limits,
            breakpoints=request.breakpoints,
            overrides=replace(kept.overrides, limits=request.limits),
        )
        self._open_run.record(ev.ContractSet(time.time(), contract))
        self._match_breakpoints_anew()

    def _match_breakpoints_anew(self) -> None:
        pending = self._hold.state.pending
        matching = {one.id: self._gates.matching_breakpoints(one.hook) for one in pending}
        self._hold.send(BreakpointsChanged(matching))
