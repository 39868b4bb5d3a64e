"""Who may go on: the state of the hold. It does no I/O."""

import asyncio
from dataclasses import dataclass, field

from stepwatch.agents.agent import Answer, Hook
from stepwatch.model.calls import Action, Call
from stepwatch.model.events import State


@dataclass(eq=False)
class Ticket:
    """A hook that has not been answered. Its agent waits."""

    hook: Hook
    answer: asyncio.Future[Answer] = field(default_factory=asyncio.Future)


@dataclass
class Gate:
    paused: str | None = None
    """Why no call may start; None if calls go through."""
    permits: int = 0
    """Calls that may start although it is paused."""
    parked: list[Ticket] = field(default_factory=list)
    running: dict[str, Call] = field(default_factory=dict)
    in_turn: bool = False
    asking: str | None = None
    in_control: bool = True
    arming: bool = False
    """Hooks have just been installed, and the agent may not have loaded them yet."""
    judging: bool = False
    """A turn's end waits for the verdict that may send it back."""
    closed: bool = False
    """The run is ending, and no call starts any more."""

    def pause(self, reason: str) -> None:
        self.paused, self.permits = reason, 0

    def open(self) -> None:
        self.paused, self.permits = None, 0

    @property
    def lets_through(self) -> bool:
        return self.paused is None or self.permits > 0

    @property
    def pending(self) -> tuple[Call, ...]:
        return tuple(ticket.hook.call for ticket in self.parked if ticket.hook.call)

    @property
    def busy(self) -> list[Call]:
        """A call that only waits for its subagent does nothing itself."""
        return [call for call in self.running.values() if call.action != Action.SPAWN]

    @property
    def is_users_turn(self) -> bool:
        """No call is running, and the agent cannot start one unless the user acts."""
        return not self.busy and (not self.lets_through or not self.in_turn)

    def state(self) -> tuple[State, str]:
        if self.asking:
            return State.WAITING, self.asking
        if self.judging and self.paused is None:
            return State.RUNNING, "its turn ends once the checks have had their say"
        active = self.in_turn or bool(self.running)
        if self.paused is None or not self.in_control:
            return (State.RUNNING if active else State.IDLE), ""
        if busy := self.busy:
            return State.PAUSING, f"a call is still running: {busy[0].tool} {busy[0].summary}"
        if self.arming and not self.parked:
            return State.PAUSING, "the agent is still loading the hooks"
        if self.permits:
            return (State.PAUSING if active else State.IDLE), "the next call may run"
        if self.parked or not active:
            return State.HELD, self.paused
        return State.PAUSING, "the model is still answering; its next call will be held"
