"""What the rig has to know about an agent CLI. Each agent is one file that fulfils it."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Protocol

from tests.rig.script import Turn

Permissions = Literal["allow", "ask"]


@dataclass(frozen=True)
class Request:
    path: str
    headers: Mapping[str, str]
    """Names are in lower case."""
    body: dict[str, Any]


@dataclass(frozen=True)
class Response:
    content_type: str
    data: bytes


class Agent(Protocol):
    name: str
    package: str
    """Its name on npm."""
    version: str
    sessions: str
    """A glob under HOME."""

    def seed(self, home: Path, project: Path, url: str, permissions: Permissions) -> dict[str, str]:
        """Writes the config that gets it past its first-run questions. Gives its variables."""

    def wants_turn(self, request: Request) -> bool:
        """False for side requests, such as titles and token counts."""

    def subagent(self, request: Request) -> tuple[str, str] | None:
        """The id and the first message of the subagent that asks; None for the main agent."""

    def respond(self, request: Request, turn: Turn, project: Path) -> Response | None:
        """The turn in the format of its model API; None if that has no such path."""
