"""The turns of a script, in no agent's dialect. Paths are relative to the project."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, kw_only=True)
class Turn:
    """One reply of the model. It starts with the text `say`, after `delay` seconds."""

    say: str = ""
    delay: float = 0.0


@dataclass(frozen=True)
class Say(Turn):
    """No tool call, so the agent's turn ends."""

    text: str


@dataclass(frozen=True)
class Call(Turn):
    """One tool call."""


@dataclass(frozen=True)
class Shell(Call):
    command: str
    background: bool = False


@dataclass(frozen=True)
class Read(Call):
    path: str


@dataclass(frozen=True)
class Write(Call):
    path: str
    text: str


@dataclass(frozen=True)
class Edit(Call):
    path: str
    old: str
    new: str


@dataclass(frozen=True)
class Tool(Call):
    """Any other tool, by the agent's own name for it."""

    name: str
    arguments: Mapping[str, Any]


@dataclass(frozen=True)
class Spawn(Call):
    """A subagent, whose requests are answered from `turns`.

    Claude Code waits for a subagent only when headless: in its UI they all run in the background.
    """

    prompt: str
    turns: Sequence[Turn]
    background: bool = False


@dataclass(frozen=True, init=False)
class Batch(Turn):
    """Several calls in one reply."""

    calls: tuple[Call, ...]

    def __init__(self, *calls: Call, say: str = "", delay: float = 0.0) -> None:
        super().__init__(say=say, delay=delay + sum(call.delay for call in calls))
        object.__setattr__(self, "calls", calls)


def parts(turn: Turn) -> list[str | Call]:
    """The texts and calls of a reply, in order."""
    opening: list[str | Call] = [turn.say] if turn.say else []
    match turn:
        case Say(text):
            return [*opening, text]
        case Batch():
            return [*opening, *(part for call in turn.calls for part in parts(call))]
        case Call():
            return [*opening, turn]
    raise TypeError(f"not a turn: {turn!r}")
