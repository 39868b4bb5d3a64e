"""A tool call, in words that fit every agent."""

from enum import StrEnum

from msgspec import Struct

MAIN = "main"
"""The agent that the user talks to, as opposed to its subagents."""


class Action(StrEnum):
    READ = "read"
    WRITE = "write"
    SEARCH = "search"
    COMMAND = "command"
    SPAWN = "spawn"
    PLAN = "plan"
    NAVIGATE = "navigate"
    FETCH = "fetch"
    REASON = "reason"


_WRITING = Action.WRITE, Action.COMMAND


class Outcome(StrEnum):
    OK = "ok"
    FAILED = "failed"
    DENIED = "denied"
    UNKNOWN = "unknown"


class Call(Struct, frozen=True, omit_defaults=True):
    id: str
    tool: str
    action: Action
    summary: str
    """Its target on one line: a path, a pattern or the start of a command."""
    input: str = ""
    """All of its arguments, as text for people."""
    command: str | None = None
    """The shell command, if it is one."""
    paths: tuple[str, ...] = ()
    """The files that its arguments name; relative where they lie in the project."""
    agent: str = MAIN
    parent: str | None = None
    """The id of the call that spawned its subagent, where that is known."""
    worktree: str | None = None
    """The linked worktree inside the project that it works in. Checkpoints leave that out."""

    @property
    def may_write(self) -> bool:
        """Whether it may change files. A tool that stepwatch does not know counts as a command."""
        return self.action in _WRITING
