"""The state of the hold: which hooks wait, which calls run, and whether another may start."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from stepwatch.agents.hooks import Hook, TextLimits
from stepwatch.model.calls import MAIN, Action, Call
from stepwatch.model.checkpoints import Checkpoint
from stepwatch.model.contract import Check
from stepwatch.model.findings import FOLDER_GONE, MAX_MINUTES, Finding
from stepwatch.model.policy import Breakpoint, Ruling
from stepwatch.model.usage import UsageMark


@dataclass(frozen=True)
class RunTraits:
    """What is fixed about a run and its agent from the start."""

    is_headless: bool = False
    """Nobody is there to answer a question."""
    owns_agent: bool = True
    """stepwatch starts the agent. Otherwise it watches one that the user started."""
    has_hooks: bool = True
    has_own_ui: bool = False
    """The agent waits for prompts in a pane of stepwatch's."""
    is_silent_until_prompted: bool = False
    """Its first hook comes only with the user's first prompt."""
    starts_calls_together: bool = False
    """A call that was let through does not start while another of the same reply is held."""
    text_limits: TextLimits = field(default_factory=TextLimits)

    @property
    def stops_processes(self) -> bool:
        """Whether the agent is held by stopping its processes, for want of hooks."""
        return self.owns_agent and not self.has_hooks

    @property
    def can_type(self) -> bool:
        """Whether stepwatch can send the agent a prompt through its terminal."""
        return self.has_own_ui and self.has_hooks


@dataclass(frozen=True)
class PendingHook:
    """A hook that has no answer yet, with what was found out about it. Its agent waits."""

    id: int
    hook: Hook
    ruling: Ruling | None = None
    """A gate's objection to its call."""
    breakpoints: tuple[Breakpoint, ...] = ()
    """Those whose pattern matches its call."""
    has_met_breakpoint: bool = False
    may_act_unhooked: bool = False
    """It comes before a request whose reply could act with no hook first."""


@dataclass(frozen=True)
class GateQuestion:
    """A gate asks the user about a pending hook's call."""

    hook_id: int
    was_stepping: bool
    """The user was going step by step, so a denial does not hand back."""


@dataclass(frozen=True)
class Pause:
    """Why no call may start."""

    reason: str
    rule: str = ""
    """The kind of the finding that paused the agent, until the user has answered it."""
    question: GateQuestion | None = None
    later_reason: str = ""
    """Of a pause that came while the rule held. It lasts if the rule's question is withdrawn."""
    permits: int = 0
    """How many calls may start all the same, since the user stepped."""
    has_let_request_through: bool = False
    """A permit has let the model be asked, and no call has come of that."""


@dataclass(frozen=True)
class CheckWait:
    """The agent waits for the checks."""

    reason: str
    checkpoint: Checkpoint | None = None
    """The files that need a verdict. With none, the files as they are when a check can start."""
    checks: tuple[Check, ...] = ()
    since: float = 0.0
    """A verdict from before this time does not count."""
    starts_checks: bool = True
    """Otherwise it waits only for those that are running."""


@dataclass(frozen=True)
class News:
    """Something that the user did or said, in words for the agent."""

    text: str
    files: frozenset[str] = frozenset()
    """Those that changed behind the agent's back."""
    rolled_back: bool = False

    def followed_by(self, later: "News") -> "News":
        text = f"{self.text}\n\n{later.text}"
        return News(text, self.files | later.files, self.rolled_back or later.rolled_back)


@dataclass(frozen=True)
class HoldState:
    traits: RunTraits

    # Who may go on.
    pause: Pause | None = None
    pending: tuple[PendingHook, ...] = ()
    """In the order in which they are answered."""
    check_wait: CheckWait | None = None
    are_processes_stopped: bool = False
    is_ending: bool = False
    is_released: bool = False
    """The run is ending, and its agent goes on unwatched."""

    # What the agent is doing.
    running: tuple[Call, ...] = ()
    in_turn: bool = False
    asking: str | None = None
    """What the agent's own prompt asks the user."""
    session: Path | None = None
    restart_from: Path | None = None
    """A rewound session that nobody has added to. A hand-back starts the agent on it."""
    started_with_prompt: bool = False

    # Its hooks.
    hooks_work: bool = True
    last_hook_at: float = 0.0
    """0 if none has come since the agent was started."""
    hooks_ready_at: float = 0.0
    """When an agent should have loaded the hooks that were installed as it ran."""
    awaits_restart: bool = False
    """A watched agent has to be started again, to load the hooks."""
    reports_batches: bool = False
    """A hook has told that the model is asked anew."""
    reports_compactions: bool = False

    # What it is still to be told.
    news: News | None = None
    """It is worth keeping a turn from ending."""
    reminder: str = ""
    """It goes along with whatever the model is sent next."""
    outdated: Mapping[str, News] = field(default_factory=dict)
    """By agent: what has happened since its model planned the calls that are still to come."""
    overdue: Mapping[str, str] = field(default_factory=dict)
    """By agent: what did not fit an earlier answer. No call of its runs before it has that."""

    # The limits.
    counted_from: UsageMark = field(default_factory=UsageMark)
    """What happened before stepwatch came, or before the agent's last start, holds nothing."""
    due: tuple[Finding, ...] = ()
    """Findings that hold the agent at its next step."""
    reported: frozenset[object] = frozenset()
    """The keys of the warnings so far, since each is given once."""
    checked_step: int = 0
    """The step after which the agent last waited for a verdict."""
    known_failures: frozenset[tuple[str, str]] = frozenset()

    # Retries and stages.
    sent_back_at: float = 0.0
    sent_back_findings: frozenset[Finding] = frozenset()
    signed_off: tuple[int, str] | None = None
    """The stage that the user has signed off, and the tree that they saw."""

    @property
    def in_control(self) -> bool:
        return self.hooks_work or self.traits.stops_processes

    @property
    def rule(self) -> str:
        """The kind of the finding that holds the agent, or "" if none does."""
        return self.pause.rule if self.pause else ""

    @property
    def is_ended_by_rule(self) -> bool:
        """Whether a rule ended the run. A call that is refused then is no step, so N stay N."""
        return self.is_ending and bool(self.rule)

    @property
    def lets_calls_start(self) -> bool:
        return self.pause is None or self.pause.permits > 0

    @property
    def pending_calls(self) -> tuple[Call, ...]:
        return tuple(pending.hook.call for pending in self.pending if pending.hook.call)

    def pending_hook(self, id: int) -> PendingHook | None:
        for pending in self.pending:
            if pending.id == id:
                return pending
        return None

    @property
    def questioned(self) -> PendingHook | None:
        """The pending hook whose call a gate asks about."""
        if self.pause is None or self.pause.question is None:
            return None
        return self.pending_hook(self.pause.question.hook_id)

    def hook_to_deny(self, call_id: str | None) -> PendingHook | None:
        """Finds the hook of that call; with no id, of the questioned call, else of the oldest."""
        for pending in (self.questioned, *self.pending):
            if pending and pending.hook.call and call_id in (None, pending.hook.call.id):
                return pending
        return None

    def running_call(self, id: str) -> Call | None:
        for call in self.running:
            if call.id == id:
                return call
        return None

    @property
    def busy_calls(self) -> list[Call]:
        """The running calls that do work now, and do not only wait for a subagent or a hook."""
        if self.are_processes_stopped:
            return []
        blocked_agents = set()
        if self.traits.starts_calls_together:
            blocked_agents = {call.agent for call in self.pending_calls}
        return [
            call
            for call in self.running
            if call.action != Action.SPAWN and call.agent not in blocked_agents
        ]

    @property
    def is_held(self) -> bool:
        """Whether no further call can start unless the user acts."""
        if self.traits.stops_processes:
            return self.are_processes_stopped
        return not self.lets_calls_start

    @property
    def is_users_turn(self) -> bool:
        """Whether no call is at work, and the agent starts none unless the user acts."""
        return not self.busy_calls and (self.is_held or not self.in_turn)

    @property
    def is_idle(self) -> bool:
        """Whether no hook of the main agent is to come before its next prompt."""
        return not self.in_turn and all(pending.hook.agent != MAIN for pending in self.pending)

    @property
    def has_news(self) -> bool:
        """Whether the main agent has something to read before its turn may end."""
        return self.news is not None or MAIN in self.overdue

    @property
    def needs_processes_stopped(self) -> bool:
        if not self.traits.stops_processes or self.is_ending:
            return False
        return not self.lets_calls_start or self.check_wait is not None

    @property
    def is_held_for_good(self) -> bool:
        """Whether a rule holds a headless run, which nobody can hand back.

        Only the limit on time cuts a running call short.
        """
        if not (self.traits.is_headless and self.rule):
            return False
        return not self.busy_calls or self.rule in (MAX_MINUTES, FOLDER_GONE)
