"""The rows of a run's timeline."""

from dataclasses import dataclass
from enum import StrEnum

from stepwatch.model.calls import MAIN, Call, Outcome
from stepwatch.model.checkpoints import Checkpoint
from stepwatch.model.diffs import FileDiff


@dataclass(slots=True, eq=False)
class Step:
    n: int
    at: float
    call: Call
    previous: int
    """The step whose tree this one built on. After a rollback that is not `n - 1`."""
    tokens: int
    """Used by the whole run up to here."""
    outcome: Outcome | None = None
    """None while it runs."""
    output: str = ""
    logged: tuple[FileDiff, ...] = ()
    before: Checkpoint | None = None
    after: Checkpoint | None = None
    until: Checkpoint | None = None
    """Where its diff ends, if a process that it left running may have written later."""
    files: tuple[str, ...] = ()
    shared: bool = False
    approximate: bool = False
    unsaved: str = ""
    """Why its checkpoint failed."""
    undone: bool = False


class Kind(StrEnum):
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


@dataclass(slots=True, eq=False)
class Remark:
    """Any row that is not a step."""

    kind: Kind
    at: float
    text: str
    step: int
    """The last step that stood when it happened."""
    before: Checkpoint | None = None
    after: Checkpoint | None = None
    files: tuple[str, ...] = ()
    agent: str = MAIN


Row = Step | Remark
