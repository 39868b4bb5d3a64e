"""Who may go on: the state of the hold. It does no I/O."""

import asyncio

from msgspec import Struct, field

from stepwatch.agents.hooks import Answer, Hook
from stepwatch.model.calls import Action, Call
from stepwatch.model.policy import Ruling
from stepwatch.model.states import State


class Ticket(Struct, eq=False):
    """A hook that has not been answered. Its agent waits."""

    hook: Hook
    answer: asyncio.Future[Answer] = field(default_factory=asyncio.Future)
    ruling: Ruling | None = None
    """A gate's objection to its call."""
    has_broken: bool = False
    """A breakpoint has held it already."""
    was_stepped: bool = False
    """The user was going step by step when a gate asked about it."""


class Barrier(Struct):
    paused: str | None = None
    """Why no call may start; None if calls go through."""
    rule: str = ""
    """The kind of the finding that has paused it, until the user has answered."""
    question: Ticket | None = None
    """The call that a gate asks the user about."""
    permits: int = 0
    """Calls that may start although it is paused."""
    parked: list[Ticket] = field(default_factory=list)
    running: dict[str, Call] = field(default_factory=dict)
    in_turn: bool = False
    asking: str | None = None
    hooked: bool = True
    """Hooks reach the supervisor."""
    brakes: bool = False
    """The agent has no hooks, and is held by stopping its processes."""
    stopped: bool = False
    """They are stopped now."""
    together: bool = False
    """A call that was let through does not start while another of its reply is held."""
    arming: bool = False
    """Hooks have just been installed, and the agent may not have loaded them yet."""
    judging: str = ""
    """Why a call or a turn's end waits for the checks, if one does."""
    closed: bool = False
    """The run is ending, and no call starts any more."""

    def pause(self, reason: str, rule: str = "") -> None:
        """A rule's reason is not replaced by the user's own."""
        self.paused = reason if rule or not self.rule else self.paused
        self.rule, self.permits = rule or self.rule, 0

    def open(self) -> None:
        self.paused, self.rule, self.question, self.permits = None, "", None, 0

    @property
    def in_control(self) -> bool:
        return self.hooked or self.brakes

    @property
    def is_ended_by_rule(self) -> bool:
        """A call that is turned away then is no step, so that a limit of N steps leaves N."""
        return self.closed and bool(self.rule)

    @property
    def lets_through(self) -> bool:
        return self.paused is None or self.permits > 0

    @property
    def pending(self) -> tuple[Call, ...]:
        return tuple(ticket.hook.call for ticket in self.parked if ticket.hook.call)

    @property
    def busy(self) -> list[Call]:
        """A call that only waits for its subagent does nothing itself."""
        calls = () if self.stopped else self.running.values()
        blocked = {call.agent for call in self.pending} if self.together else ()
        return [c for c in calls if c.action != Action.SPAWN and c.agent not in blocked]

    @property
    def is_users_turn(self) -> bool:
        """No call is running, and the agent cannot start one unless the user acts."""
        is_held = self.stopped if self.brakes else not self.lets_through
        return not self.busy and (is_held or not self.in_turn)

    def state(self) -> tuple[State, str]:
        if self.asking:
            return State.WAITING, self.asking
        if self.judging and self.paused is None:
            return State.RUNNING, self.judging
        active = self.in_turn or bool(self.running)
        if self.paused is None or not self.in_control:
            return (State.RUNNING if active else State.IDLE), ""
        if self.stopped:
            return State.HELD, self.paused
        if self.brakes:
            return State.PAUSING, "it is stopped again after its next step"
        if busy := self.busy:
            return State.PAUSING, f"a call is still running: {busy[0].tool} {busy[0].summary}"
        if self.arming and not self.parked:
            return State.PAUSING, "the agent is still loading the hooks"
        if self.permits:
            return (State.PAUSING if active else State.IDLE), "the next call may run"
        if self.parked or not active:
            return State.HELD, self.paused
        return State.PAUSING, "the model is still answering; its next call will be held"
