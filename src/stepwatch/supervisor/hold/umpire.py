"""Turns what the rules and the gates say of a call into an answer, a hold or a question."""

import time

from stepwatch.agents.hooks import Answer
from stepwatch.model import events as ev
from stepwatch.model.calls import Call
from stepwatch.model.findings import BREAKPOINT, Finding, Level
from stepwatch.model.policy import Decision, Ruling
from stepwatch.model.text import one_line
from stepwatch.model.words import DENIED_A_CALL, DENIED_BY_GATE, PREFIX
from stepwatch.rules.gates.patterns import matches
from stepwatch.runs.workspace import Workspace
from stepwatch.supervisor.checkpointer import Steps
from stepwatch.supervisor.gates import Porter
from stepwatch.supervisor.hold.limits import Warden
from stepwatch.supervisor.hold.state import Barrier, Ticket

_NO_WAY_ROUND = "Do not reach the same end by other means. If it is needed, say so and stop."


def _shown(ruling: Ruling) -> str:
    """Gives the start of a gate's reason for the screen. The agent gets all of it."""
    return one_line(ruling.reason, 1200)


class Umpire:
    def __init__(
        self, space: Workspace, barrier: Barrier, steps: Steps, warden: Warden, porter: Porter
    ) -> None:
        self._space, self._run, self._barrier, self._steps = space, space.run, barrier, steps
        self._warden, self._porter = warden, porter
        self.is_headless = False

    def judge(self, ticket: Ticket, call: Call) -> Answer | None:
        """A refusal; an empty answer if the call may run; None if it has to wait."""
        is_single_step = self._barrier.paused is not None
        if not is_single_step and not (
            self._warden.lets_pass() and self._passes_breakpoints(ticket, call)
        ):
            return None
        if (ruling := ticket.ruling) is None or ruling.kind in self._run.meter.muted:
            return Answer()
        n, shown = len(self._run.steps) + 1, _shown(ruling)
        if not self._run.ledger.contract.manner.holds:
            message = f"this call {shown}"
            self._warden.note(Finding(ruling.kind, Level.WARN, n, message, ruling.path))
            return Answer()
        if ruling.decision == Decision.DENY or self.is_headless:
            return self._deny(call, ruling, n)
        finding = Finding(ruling.kind, Level.HOLD, n, f"this call {shown}", ruling.path)
        if not self._warden.hold(finding):
            return Answer()
        self._barrier.question, ticket.was_stepped = ticket, is_single_step
        return None

    def _deny(self, call: Call, ruling: Ruling, n: int) -> Answer:
        why = f"it {ruling.reason}."
        if ruling.decision == Decision.ASK:
            why += " That needs the user's approval, and nobody can be asked in this run."
        self._steps.refuse(call, DENIED_BY_GATE + why)
        message = DENIED_A_CALL + _shown(ruling)
        self._warden.note(Finding(ruling.kind, Level.WARN, n, message, ruling.path))
        return Answer(f"{PREFIX} This call was denied: {why} {_NO_WAY_ROUND}", refuse=True)

    def _passes_breakpoints(self, ticket: Ticket, call: Call) -> bool:
        points, n = self._run.ledger.contract.breakpoints, len(self._run.steps) + 1
        if ticket.has_broken or not points:
            return True
        places = self._porter.places(ticket.hook)
        for point in points:
            if point.step == n or (not point.step and matches(point.pattern, call, places)):
                ticket.has_broken, message = (
                    True,
                    f"the breakpoint {point.words}, at {call.summary}",
                )
                return not self._warden.hold(Finding(BREAKPOINT, Level.HOLD, n, message))
        return True

    def overrule(self, *, mute: bool = False) -> None:
        """The user goes on past the rule that holds. An approval covers the one call."""
        barrier = self._barrier
        if barrier.rule:
            self._space.record(ev.Overruled(time.time(), barrier.rule))
            if mute:
                self._space.record(ev.Muted(time.time(), barrier.rule))
        if barrier.question:
            barrier.question.ruling = None
        barrier.rule, barrier.question = "", None
