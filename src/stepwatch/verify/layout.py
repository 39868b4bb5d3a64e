"""What a room is to hold."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from stepwatch.model.checkpoints import Checkpoint


class File(NamedTuple):
    mode: int
    """As `lstat` gives it."""
    data: bytes


Edits = Mapping[bytes, File | None]
"""By path: files that stand in for the checkpoint's or are added to it, and None for removed."""


@dataclass(frozen=True)
class Layout:
    checkpoint: Checkpoint
    edits: Edits = field(default_factory=dict)
    fresh: bool = False
    """With no installed dependencies and no build cache."""
    plain: bool = False
    """A plain copy even where a namespace is allowed: a container's daemon could not see one."""
