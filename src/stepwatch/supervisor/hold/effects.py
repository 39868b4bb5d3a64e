"""What the hold has the supervisor do."""

from dataclasses import dataclass
from pathlib import Path

from stepwatch.agents.hooks import Answer
from stepwatch.model.calls import Call
from stepwatch.model.checkpoints import Point
from stepwatch.model.events import Event


@dataclass(frozen=True)
class RecordEvent:
    event: Event


@dataclass(frozen=True)
class AnswerHook:
    id: int
    answer: Answer


@dataclass(frozen=True)
class StartStep:
    call: Call
    at: float


@dataclass(frozen=True)
class RecordRefusal:
    """Makes a step of a call that did not run."""

    call: Call
    reason: str


@dataclass(frozen=True)
class BeginBatch:
    """An agent's model is asked, so its next calls are those of one reply."""

    agent: str


@dataclass(frozen=True)
class RollBackStage:
    """Takes the files back to a stage's start, and then gives the agent this text."""

    start: Point
    text: str


@dataclass(frozen=True)
class RestartAgent:
    copy: Path
    """The rewound session."""
    prompt: str
    text: str
    """All that it is told. What the prompt has no room for follows with its first answers."""


@dataclass(frozen=True)
class TypePrompt:
    text: str


@dataclass(frozen=True)
class TellUser:
    line: str


UserEffect = RestartAgent | TypePrompt | TellUser
"""Those that only a command of the user's has. Whoever sent that command carries them out."""

Effect = (
    RecordEvent | AnswerHook | StartStep | RecordRefusal | BeginBatch | RollBackStage | UserEffect
)
