"""Leads the agent through a task's stages: it gets the next only when the last is verified."""

import time
from collections.abc import Callable

from stepwatch.model import events as ev
from stepwatch.model.checkpoints import Point
from stepwatch.model.findings import SIGN_OFF, Finding, Level
from stepwatch.model.points import now_point
from stepwatch.model.states import StageState
from stepwatch.model.verdicts import Verdict
from stepwatch.model.words import stage_name
from stepwatch.rules.evidence import evidence
from stepwatch.rules.headline import what_fails
from stepwatch.rules.stages import has_failed_stage, is_unfinished, stage_task
from stepwatch.runs.check_scheduler import CheckScheduler
from stepwatch.runs.workspace import Workspace
from stepwatch.supervisor.hold.limits import Warden


class Stages:
    def __init__(self, space: Workspace, verifier: CheckScheduler, warden: Warden) -> None:
        self._space, self._run, self._verifier, self._warden = space, space.run, verifier, warden
        self.remind: Callable[[str], None] = lambda text: None
        self.roll_back: Callable[[Point, str], None] = lambda point, text: None
        """Sets about it. The agent then gets that text."""
        self._tried: set[str] = set()
        self._signed: tuple[int, str] | None = None
        """The stage that the user has signed off, and the files that they saw."""
        self.has_user = False
        space.recorder.listeners.append(self._hear)

    def _hear(self, event: ev.Event, _line: bytes) -> None:
        if isinstance(event, ev.TurnEnded | ev.HandedBack):
            self._tried.clear()
        elif isinstance(event, ev.Overruled) and event.kind == SIGN_OFF:
            self._signed = self._now()

    def _now(self) -> tuple[int, str]:
        run = self._run
        return run.ledger.contract.stage, run.checkpoint.tree if run.checkpoint else ""

    def is_signed_off(self) -> bool:
        return self._signed == self._now() and is_unfinished(self._run)

    def reopen_unsigned(self) -> None:
        """For when the agent is not held for a sign-off: the user has sent it back to work."""
        place = self._run.ledger.contract.stage
        awaits = self._run.meter.stage(place).state == StageState.AWAITS_SIGN_OFF
        if awaits and not self.is_signed_off():
            self._record(place, StageState.ACTIVE, again=True)

    def _record(self, place: int, state: StageState, *, again: bool = False) -> None:
        self._space.record(ev.StageChanged(time.time(), place, state, again))

    def _enter(self, place: int, *, again: bool = False) -> str:
        contract = self._run.ledger.contract
        if contract.stage != place:
            self._space.record(ev.ContractSet(time.time(), contract.at_stage(place)))
        self._record(place, StageState.ACTIVE, again=again)
        self._signed = None
        return stage_task(self._run)

    def find_place(self, *, is_forgotten: bool) -> None:
        """At the start, and after a rollback: the stage that the files now belong to."""
        run, stages = self._run, self._run.ledger.contract.stages
        if not stages:
            return
        starts = [run.meter.stage(place).start for place in range(len(stages))]
        standing = {0, *(step.n for step in run.lineage(run.tip))}
        reached = [n for n, start in enumerate(starts) if start and start.step in standing]
        place = max(reached, default=0)
        record = run.meter.stage(place)
        is_undone = record.state == StageState.PASSED and record.step not in standing
        if place == run.ledger.contract.stage and starts[place] and not (is_forgotten or is_undone):
            return
        for other in range(len(stages)):
            wanted = StageState.PASSED if other < place else StageState.WAITING
            if other != place and run.meter.stage(other).state != wanted:
                self._record(other, wanted)
        self.remind(self._enter(place, again=starts[place] is not None))

    def take_up(self, *, signs_off: bool) -> None:
        """A run that ended at a sign-off gets it by being taken up there with no note."""
        run, place = self._run, self._run.ledger.contract.stage
        is_there = run.verdict is not None and run.verdict.good
        if signs_off and is_there and run.meter.stage(place).state == StageState.AWAITS_SIGN_OFF:
            self._signed = self._now()
            self.remind(self._passed() or "")
        else:
            self.find_place(is_forgotten=True)

    def count_all(self) -> None:
        """The run ends. What was never reached must not pass for done."""
        contract = self._run.ledger.contract
        whole = contract.at_stage(len(contract.stages))
        if whole != contract and not has_failed_stage(self._run):
            self._space.record(ev.ContractSet(time.time(), whole))

    def decide(self) -> str | None:
        """For a turn that is about to end: what it goes on with, "" to end, or None to wait."""
        run, contract, point = self._run, self._run.ledger.contract, now_point(self._run)
        if not (is_unfinished(run) and point) or (contract.checks and contract.when is None):
            return ""
        if not self._verifier.settle(run, point.checkpoint, point.label, self._tried):
            return None
        verdict = run.verdict
        if contract.checks and verdict is None:  # The user has stopped the checks.
            return ""
        return self._passed() if verdict is None or verdict.good else self._failed(point)

    def _passed(self) -> str | None:
        contract = self._run.ledger.contract
        place, stage = contract.stage, contract.stages[contract.stage]
        if stage.sign_off and not self.is_signed_off() and contract.manner.holds:
            self._record(place, StageState.AWAITS_SIGN_OFF)
            message = f"{stage_name(contract, place)} awaits your sign-off"
            if self._warden.hold(Finding(SIGN_OFF, Level.HOLD, len(self._run.steps), message)):
                return None
        self._record(place, StageState.PASSED)
        if place + 1 == len(contract.stages):
            return ""
        return f"Stage {place + 1} is verified.\n{self._enter(place + 1)}"

    def _failed(self, point: Point) -> str | None:
        run, contract = self._run, self._run.ledger.contract
        place, stage = contract.stage, contract.stages[contract.stage]
        record = run.meter.stage(place)
        turn, self._signed = run.turns[-1], None
        is_chat = run.turns[1:] and run.prompted_at > run.turns[-2].at and not turn.changed
        asks = self.has_user and turn.message.rstrip(" \n*_").endswith("?")
        if record.state == StageState.FAILED or is_chat or asks:
            return ""
        if record.attempts > stage.retries:
            self._record(place, StageState.FAILED)
            judged = run.ledger.judged(point.checkpoint)
            why = f": {what_fails(judged)}" if judged and run.verdict == Verdict.FAIL else ""
            message = f"{stage_name(contract, place)} has failed, with no retry left{why}"
            self._warden.note(Finding("stage_failed", Level.HOLD, len(run.steps), message))
            return ""
        found = evidence(run, point.checkpoint)
        self._space.record(ev.SentBack(time.time(), found, record.attempts))
        self._record(place, StageState.RETRYING)
        text = f"The stage is not done.\n{found}\n\n{stage_task(run)}"
        if stage.roll_back and record.start and record.start.checkpoint != point.checkpoint:
            self.roll_back(record.start, text)
            return None
        return text
