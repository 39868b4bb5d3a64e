"""All that can happen to the hold. None of these is journalled."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path

from stepwatch.model.calls import Call
from stepwatch.model.findings import Finding
from stepwatch.model.policy import Breakpoint
from stepwatch.model.words import PAUSED_BY_USER
from stepwatch.supervisor.hold.state import CheckWait, News, PendingHook


@dataclass(frozen=True)
class HoldEvent:
    at: float = field(default_factory=time.time, kw_only=True)


# Hooks.


@dataclass(frozen=True)
class HookHeard(HoldEvent):
    """A hook has come, which shows that hooks work. `HookArrived` follows."""


@dataclass(frozen=True)
class PromptSubmitted(HoldEvent):
    """The hook that was heard is a prompt's."""

    is_users: bool


@dataclass(frozen=True)
class HookArrived(HoldEvent):
    """The files are saved and the gates have ruled, so a hook can be given its answer."""

    pending: PendingHook


@dataclass(frozen=True)
class HookAbandoned(HoldEvent):
    """Its process has gone, as when the user presses Escape."""

    id: int


@dataclass(frozen=True)
class HookExpired(HoldEvent):
    """The agent is about to give up on a hook, and would then run its call."""

    id: int


@dataclass(frozen=True)
class BreakpointsChanged(HoldEvent):
    matching: Mapping[int, tuple[Breakpoint, ...]]
    """By pending hook, those whose pattern matches its call."""


@dataclass(frozen=True)
class HooksLookedUp(HoldEvent):
    """It is known whether a watched agent has the hooks."""

    are_installed: bool
    awaits_restart: bool = False
    ready_at: float = 0.0


@dataclass(frozen=True)
class HooksWentSilent(HoldEvent):
    evidence: str
    """What the agent did with no hook, such as "made a call"."""


# What the user asks.


@dataclass(frozen=True)
class PauseAsked(HoldEvent):
    reason: str = PAUSED_BY_USER


@dataclass(frozen=True)
class PauseLifted(HoldEvent):
    """What the pause was for is over. It is no hand-back."""


@dataclass(frozen=True)
class StepAsked(HoldEvent):
    call_id: str | None = None
    has_draft: bool = False
    """The user may have left text in the agent's prompt."""


@dataclass(frozen=True)
class HandBackAsked(HoldEvent):
    note: str = ""
    evidence: str = ""
    mute: bool = False
    follows_rollback: bool = False
    has_draft: bool = False
    is_typing_blocked: bool = False
    """The agent has no terminal just now, or shows a question there that Enter would answer."""


@dataclass(frozen=True)
class DenialAsked(HoldEvent):
    call_id: str | None = None
    reason: str = ""


@dataclass(frozen=True)
class NewsGathered(HoldEvent):
    news: News


# What the agent is seen to do, by other means than hooks.


@dataclass(frozen=True)
class CallSeen(HoldEvent):
    """A call has started with no leave of ours. `at` is when it did."""

    call: Call


@dataclass(frozen=True)
class StepsSaved(HoldEvent):
    """These calls have ended. A step that is known only by its changes has no call."""

    call_ids: tuple[str, ...] = ()


@dataclass(frozen=True)
class TurnBegan(HoldEvent):
    pass


@dataclass(frozen=True)
class TurnOver(HoldEvent):
    pass


@dataclass(frozen=True)
class TurnInterrupted(HoldEvent):
    """The user has interrupted the agent, which may have left its hooks waiting."""


@dataclass(frozen=True)
class AgentAsks(HoldEvent):
    question: str


@dataclass(frozen=True)
class AgentAnswered(HoldEvent):
    """The agent's own prompt no longer waits for the user."""


@dataclass(frozen=True)
class CompactionLogged(HoldEvent):
    """The session tells of a compaction. A hook, if there is one, has told sooner."""


@dataclass(frozen=True)
class SessionChanged(HoldEvent):
    session: Path


# What the rules find.


@dataclass(frozen=True)
class FindingDue(HoldEvent):
    """It holds the agent at its next step."""

    finding: Finding


@dataclass(frozen=True)
class FindingUrgent(HoldEvent):
    """It holds the agent at once."""

    finding: Finding


@dataclass(frozen=True)
class WarningFound(HoldEvent):
    finding: Finding


@dataclass(frozen=True)
class FolderGone(HoldEvent):
    """The project's folder is no longer there."""


# The life of the agent's process, and of the run.


@dataclass(frozen=True)
class SupervisionBegan(HoldEvent):
    """The limits count from here."""


@dataclass(frozen=True)
class PointReached(HoldEvent):
    """The run has its first files, or a rollback has taken it to others."""

    is_task_forgotten: bool = False


@dataclass(frozen=True)
class RunTakenUp(HoldEvent):
    has_note: bool


@dataclass(frozen=True)
class AgentStarted(HoldEvent):
    with_prompt: bool = False


@dataclass(frozen=True)
class AgentKilled(HoldEvent):
    """Another will take its place."""


@dataclass(frozen=True)
class ConversationRewound(HoldEvent):
    copy: Path


@dataclass(frozen=True)
class RestartFailed(HoldEvent):
    copy: Path
    text: str = ""
    """What the agent was to be told."""


@dataclass(frozen=True)
class ProcessesStopped(HoldEvent):
    pass


@dataclass(frozen=True)
class ProcessesContinued(HoldEvent):
    pass


class EndKind(Enum):
    HALT = auto()
    """The agent is told to stop."""
    RELEASE = auto()
    """A watched agent goes on by itself."""
    AGENT_EXITED = auto()


@dataclass(frozen=True)
class RunEnding(HoldEvent):
    how: EndKind


@dataclass(frozen=True)
class AgentFinished(HoldEvent):
    """It ended by itself, and its last changes are saved."""


# What answers the hooks that wait.


@dataclass(frozen=True)
class Tick(HoldEvent):
    """Time has passed, or the run has changed. It is sent until it has no more effects."""


@dataclass(frozen=True)
class ChecksDone(HoldEvent):
    """A tick at which the checks have said all that they are going to say for this wait."""

    wait: CheckWait
