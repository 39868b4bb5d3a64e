"""The states that a run, its agent and its stages can be in.

Events carry them, so their values and fields are the journal's format too.
"""

from enum import StrEnum

from msgspec import Struct

from stepwatch.model.calls import Call


class Mode(StrEnum):
    RUN = "run"
    WATCH = "watch"
    MANUAL = "manual"
    """Checkpoints and verdicts made with no agent."""
    SESSION = "session"
    """A raw session file, which has no checkpoints."""


class State(StrEnum):
    RUNNING = "running"
    PAUSING = "pausing"
    HELD = "held"
    WAITING = "waiting"
    IDLE = "idle"
    NONE = "none"


class Status(Struct, frozen=True, omit_defaults=True):
    state: State
    reason: str = ""
    paused: bool = False
    pending: tuple[Call, ...] = ()
    """Calls that wait for the user. They get their numbers when they are let through or denied."""
    background: tuple[str, ...] = ()
    """While held, the agent's processes that still live."""
    in_control: bool = True
    """False if no hooks reach the supervisor, so that it can only look on."""
    checks_stopped: bool = False
    approximate: bool = False
    """The agent has no hooks: it is held by stopping its processes, wherever they are."""
    awaits_restart: bool = False
    """Hooks are installed, and the watched agent loads them only when it starts."""
    rule: str = ""
    """The kind of the finding that holds the agent, if a rule does."""
    question: str = ""
    """The id of the pending call that a gate asks about."""

    @property
    def is_at_rest(self) -> bool:
        return self.state in (State.IDLE, State.HELD)


class StageState(StrEnum):
    WAITING = "waiting"
    ACTIVE = "active"
    RETRYING = "retrying"
    AWAITS_SIGN_OFF = "awaits_sign_off"
    PASSED = "passed"
    FAILED = "failed"
