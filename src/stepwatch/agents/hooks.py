"""What an agent's hooks report and what they are answered, in words that fit every agent."""

from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path

from stepwatch.model.calls import MAIN, Call, Outcome


class Moment(Enum):
    """When in the agent's work a hook comes."""

    SESSION_START = auto()
    PROMPT = auto()
    BEFORE_CALL = auto()
    ASKING = auto()
    ANSWERED = auto()
    """The user has answered what it asked."""
    AFTER_CALL = auto()
    AFTER_BATCH = auto()
    """All calls of one model reply have ended, and the model is about to be asked again."""
    BEFORE_REQUEST = auto()
    """The model is about to be asked, perhaps while a call is held. It then waits as well."""
    COMPACTED = auto()
    TURN_END = auto()
    TURN_FAILED = auto()
    OTHER = auto()


@dataclass(frozen=True)
class CallResult:
    call: Call
    outcome: Outcome
    """If it is unknown, the session fills it in."""
    output: str


@dataclass(frozen=True)
class Hook:
    """What one hook reports."""

    moment: Moment
    session: Path | None = None
    agent: str = MAIN
    call: Call | None = None
    results: tuple[CallResult, ...] = ()
    text: str = ""
    """The prompt, the question or the closing message."""
    prompt_id: str | None = None
    cwd: str = ""
    alone: bool = False
    """At a turn's end: no subagent is still at work."""
    reaches_model: bool = False
    """The model reads an answer's text even if nothing is refused. A refusal's it always reads."""
    awaits_subagent: bool = False
    """At a turn's end: one is sure to be at work, and the agent goes on when that has ended."""
    is_recheck: bool = False
    """Before a call: its usual hook may have been answered already, and that answer stands."""


@dataclass(frozen=True)
class TextLimits:
    """How long a text may be for the model to get it whole, in UTF-8 bytes."""

    context: int = 1_000_000
    """In an answer that refuses nothing."""
    refusal: int = 1_000_000
    """As the reason why a call did not run."""
    send_back: int = 1_000_000
    """As the reason why a turn goes on."""


@dataclass(frozen=True)
class Answer:
    """The answer to a hook. The default lets the agent go on, to its own permission prompts too."""

    text: str = ""
    """For the model to read."""
    refuse: bool = False
    """The call does not run; or, at a turn's end, the turn goes on."""
    halt: bool = False


ORPHANED = Answer(
    "[stepwatch] This call was not run: the supervisor did not let it through. Stop here.",
    refuse=True,
    halt=True,
)
"""What a call's hook answers by itself when the supervisor has gone."""
