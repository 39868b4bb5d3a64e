"""What the supervisor needs of an agent, and the words in which they talk."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path
from typing import Protocol

from stepwatch.model.calls import MAIN, Call, Outcome
from stepwatch.model.events import State
from stepwatch.readers.reader import Reader
from stepwatch.store.project import Project


class Moment(Enum):
    SESSION_START = auto()
    PROMPT = auto()
    BEFORE_CALL = auto()
    ASKING = auto()
    AFTER_CALL = auto()
    AFTER_BATCH = auto()
    """All calls of one model reply have ended, and the model is about to be asked again."""
    TURN_END = auto()
    TURN_FAILED = auto()
    OTHER = auto()


@dataclass(frozen=True)
class Result:
    call: Call
    outcome: Outcome
    output: str


@dataclass(frozen=True)
class Hook:
    moment: Moment
    session: Path | None = None
    agent: str = MAIN
    call: Call | None = None
    results: tuple[Result, ...] = ()
    text: str = ""
    """The prompt, the question or the closing message."""
    prompt_id: str | None = None
    cwd: str = ""
    alone: bool = False
    """At a turn's end: no subagent is still at work."""


@dataclass(frozen=True)
class Answer:
    """The default lets the agent go on as it would have, its own permission prompts included."""

    text: str = ""
    """For the model to read."""
    refuse: bool = False
    """The call does not run; or, at a turn's end, the turn goes on."""
    halt: bool = False


@dataclass(frozen=True)
class Activity:
    """What a live agent says of itself, apart from its hooks."""

    pid: int
    state: State | None
    """None for a version that does not tell."""
    reason: str
    at: float


class Agent(Protocol):
    name: str
    format: str
    scripted: bool

    def matches(self, argv: Sequence[str]) -> bool: ...

    def is_interactive(self, argv: Sequence[str]) -> bool: ...

    def with_hooks(self, argv: Sequence[str], socket: Path, file: Path) -> list[str]:
        """The command line with hooks added. Settings that it needs go in `file`."""

    def variables(self, retries: int) -> dict[str, str]:
        """What it needs in its environment, to be sent back that often."""

    def after_run(self, file: Path) -> None: ...

    def parse(self, payload: bytes, root: str) -> Hook: ...

    def render(self, hook: Hook, answer: Answer) -> bytes: ...

    def reader(self, session: Path, root: str) -> Reader: ...

    def find_session(self, root: Path) -> Path | None:
        """The project's live session, else its latest."""

    def sessions(self, root: Path | None) -> Iterator[Path]:
        """A project's sessions, or all of them, newest first."""

    def session_of(self, pid: int) -> Path | None:
        """A live agent's present session, which changes when the user clears or resumes one."""

    def activity(self, session: Path) -> Activity | None: ...

    def activity_folder(self) -> Path:
        """Changes when `activity` does."""

    def starter(self, env: Mapping[str, str]) -> int | None:
        """The pid of the agent that started the process with this environment, if it tells."""

    def is_helper(self, env: Mapping[str, str]) -> bool:
        """The process is a hook or a server of the agent's, and not one of its commands."""

    def install_hooks(self, project: Project) -> Path: ...

    def remove_hooks(self, project: Project) -> Path | None: ...

    def has_hooks(self, project: Project) -> bool: ...
