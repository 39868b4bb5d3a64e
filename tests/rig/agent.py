"""What the rig has to know about an agent CLI. Each agent is one file that fulfils it."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Protocol, Self

from tests.rig.script import Turn

Json = dict[str, Any]
Permissions = Literal["allow", "ask"]

KEY = "not-a-real-key"


@dataclass(frozen=True)
class Request:
    path: str
    headers: Mapping[str, str]
    """Names are in lower case."""
    body: Json


@dataclass(frozen=True)
class Response:
    content_type: str
    data: bytes

    @classmethod
    def document(cls, value: Json) -> Self:
        return cls("application/json", json.dumps(value).encode())

    @classmethod
    def stream(cls, events: Iterable[Json], end: str = "") -> Self:
        """Server-sent events, each named after its `type` if it has one."""
        text = ""
        for event in events:
            text += f"event: {event['type']}\n" if "type" in event else ""
            text += f"data: {json.dumps(event)}\n\n"
        return cls("text/event-stream", (text + end).encode())


class Agent(Protocol):
    name: str
    """Its command. Two entries of the rig may share one."""
    installer: Literal["npm", "pip"]
    package: str
    version: str
    sessions: str
    """A glob under HOME."""
    config: tuple[str, ...]
    """The user's settings under HOME, which a run must leave as they are."""
    ready: str
    """On its screen once it takes a prompt."""
    deaf_seconds: float
    """For how long it may drop keys after it has drawn a prompt or a dialog."""
    permission: tuple[str, tuple[str, ...]]
    """On its screen while it asks whether a command may run, and the keys that say yes."""

    def headless(self, prompt: str) -> list[str]: ...

    def interactive(self, permissions: Permissions) -> list[str]:
        """With no prompt."""

    def seed(self, home: Path, project: Path, url: str, permissions: Permissions) -> dict[str, str]:
        """Writes the config that gets it past its first-run questions. Gives its variables."""

    def wants_turn(self, request: Request) -> bool:
        """False for side requests, such as titles and token counts."""

    def subagent(self, request: Request) -> tuple[str, str] | None:
        """The id and the first message of the subagent that asks; None for the main agent."""

    def respond(self, request: Request, turn: Turn, project: Path) -> Response | None:
        """The turn in the format of its model API; None if that has no such path."""
