"""The rows of a run's timeline."""

import re
from enum import StrEnum
from typing import TypeGuard

from msgspec import Struct, field

from stepwatch.model.calls import MAIN, Call, Outcome
from stepwatch.model.checkpoints import Checkpoint
from stepwatch.model.diffs import FileDiff
from stepwatch.model.output import CallOutput


class Step(Struct, eq=False):
    """One tool call, and what is known of it so far."""

    n: int
    at: float
    call: Call
    previous: int
    """The step whose tree this one built on. After a rollback that is not `n - 1`."""
    tokens: int
    """Used by the whole run up to here."""
    session: str | None = None
    """The session that the agent was writing."""
    logged_as: str | None = None
    """Its id there, if that is not its call's."""
    outcome: Outcome | None = None
    """None while it runs."""
    printed: CallOutput = field(default_factory=CallOutput)
    logged: tuple[FileDiff, ...] = ()
    before: Checkpoint | None = None
    after: Checkpoint | None = None
    saved_at: float = 0.0
    until: Checkpoint | None = None
    """Where its diff ends, if a process that it left running may have written later."""
    files: tuple[str, ...] = ()
    shared: bool = False
    approximate: bool = False
    unsaved: str = ""
    """Why its checkpoint failed."""
    undone: bool = False
    batch: str = ""
    tag: str = ""
    """The user's word for what went wrong here."""

    @property
    def output(self) -> str:
        return self.printed.text

    @property
    def may_have_changed_files(self) -> bool:
        """Whether its checkpoint shows a change, or, with none, whether its call may write."""
        if self.after:
            return bool(self.files)
        return self.call.may_write


class RemarkKind(StrEnum):
    START = "start"
    PROMPT = "prompt"
    MESSAGE = "message"
    NOTE = "note"
    EVIDENCE = "evidence"
    USER_EDIT = "user_edit"
    OUTSIDE_EDIT = "outside_edit"
    NAME = "name"
    ROLLBACK = "rollback"
    NOTICE = "notice"
    ALARM = "alarm"
    STAGE = "stage"


class Remark(Struct, eq=False):
    """Any row that is not a step."""

    kind: RemarkKind
    at: float
    text: str
    step: int
    """The last step that stood when it happened."""
    before: Checkpoint | None = None
    after: Checkpoint | None = None
    files: tuple[str, ...] = ()
    agent: str = MAIN


Row = Step | Remark


def is_slash_command(prompt: str) -> bool:
    """Whether a prompt is a slash command, as opposed to text that starts with a whole path."""
    return bool(re.match(r"/[\w:-]+(?:\s|$)", prompt))


def is_request(row: Row) -> TypeGuard[Remark]:
    """Whether a row is a prompt for the model, and not a command for the agent's program."""
    return (
        isinstance(row, Remark) and row.kind == RemarkKind.PROMPT and not is_slash_command(row.text)
    )
