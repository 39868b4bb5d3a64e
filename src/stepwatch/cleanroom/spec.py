"""What a room is to hold."""

from dataclasses import dataclass, field
from enum import StrEnum

from stepwatch.model.checkpoints import Checkpoint
from stepwatch.store.snapshot import Edits


class Isolation(StrEnum):
    """How a room is set apart from the project."""

    NAMESPACE = "namespace"
    """The copy is mounted at the project's own path."""
    COPY = "copy"
    CONTAINER = "container"
    """A plain copy that has to hold all that a check needs, since it sees nothing else."""


@dataclass(frozen=True)
class RoomSpec:
    """A checkpoint, edits to it, and what else is to be in its room."""

    checkpoint: Checkpoint
    edits: Edits = field(default_factory=dict)
    fresh: bool = False
    """With no installed dependencies and no build cache."""
    for_container: bool = False
    """A plain copy even where a namespace is allowed: a container's daemon could not see one."""
    judged: Checkpoint | None = None
    """The tree that the verdict is about, if this is a baseline's or another's."""
    start: Checkpoint | None = None
    """Where the run began. What was built then is needed still, though it has been removed."""
    needed: frozenset[bytes] = frozenset()
    """Ignored folders and unsaved files that the tests need. A room has the current ones."""
    needed_builds: frozenset[bytes] = frozenset()
    """Those of `needed` that are made from the project's source, and so can be outdated."""
    written_by_agent: frozenset[bytes] = frozenset()
    """Those of `needed` with an agent's own work in them. They are never copied, only built."""
    sets_ci: bool = True
    """With `CI=1`, which keeps runners from watching files or writing snapshots."""
    traces_writes: bool = False
    """With the system asked which writes the guard denies. No test's result may be used then."""
    includes_outdated: bool = False
    """With all that is in place, outdated or not. No verdict may rest on such a room."""
