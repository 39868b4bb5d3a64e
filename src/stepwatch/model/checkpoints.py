"""A checkpoint, and the plan for going back to one."""

from enum import StrEnum

from msgspec import Struct

from stepwatch.model.findings import Finding


class Checkpoint(Struct, frozen=True, omit_defaults=True):
    """The work tree at one moment, as two trees in the store."""

    tree: str
    """The project's files. Diffs are about this tree."""
    ignored: str
    """Small ignored files such as `.env`, and a marker for each path that was not saved."""
    head: str | None = None
    branch: str | None = None
    inputs: str = ""
    """A mark of what checks see beside `tree`, such as `.env`. Empty if there is nothing."""

    @property
    def state(self) -> str:
        """What a verdict is about. It is the `tree` of a verification and of a search."""
        return f"{self.tree}+{self.inputs}" if self.inputs else self.tree


class Carried(Struct, frozen=True):
    """An agent's changes from earlier runs, which the user has neither accepted nor committed."""

    without: Checkpoint
    """The files as they would be without those changes."""
    files: Checkpoint
    """The files as they were."""
    commits: tuple[str, ...] = ()
    """The id of each commit that a step made, and a mark that a rebase or an amend keeps."""
    findings: tuple[Finding, ...] = ()
    """About files that no checkpoint has, such as a dependency that was edited by hand."""
    starts: tuple[Checkpoint, ...] = ()
    """The starts of runs whose changes to tests are in doubt. They have the tests that still
    earlier agents added, which `without` lacks."""


class Author(StrEnum):
    """Who made the changes that a checkpoint found."""

    STEP = "step"
    USER = "user"
    """Made while the agent was held or idle, or with no agent there."""
    OUTSIDE = "outside"
    """Made between steps: by the user, a background process or one of the agent's own hooks."""
    ROLLBACK = "rollback"


class Point(Struct, frozen=True):
    """A resolved point."""

    label: str
    checkpoint: Checkpoint
    step: int | None
    """The last step that it includes; None if it is not on this run's timeline."""
    reverts: int | None = None
    """Set where it is the present tree with this one step taken out."""
    adopts: str | None = None
    """Set where it is the present tree with the work of this attempt of a trial merged in."""

    @property
    def builds_on_now(self) -> bool:
        """Whether it is the present tree with one change, so that the user's own edits stay."""
        return bool(self.reverts or self.adopts)


class Kept(Struct, frozen=True):
    """A path that a rollback leaves as it is."""

    path: str
    reason: str
    is_data: bool = False
    """A program keeps its data there."""


class Preview(Struct, frozen=True):
    """What a rollback or an undo would do, or did."""

    target: Point
    current: Checkpoint
    restored: tuple[str, ...]
    removed: tuple[str, ...]
    kept: tuple[Kept, ...]
    user_edits: tuple[str, ...]
    """Those of the paths that were changed outside the agent's steps."""
    warnings: tuple[str, ...]
    paths: tuple[bytes, ...] = ()
    """The paths that it is limited to, if any."""
    hazards: tuple[str, ...] = ()
    """Warnings that need a confirmation of their own."""
    failed: tuple[str, ...] = ()
    """Those of the kept paths that should have changed and could not."""
    saved_as: str | None = None
    """Once done, the name of the checkpoint that holds the tree as it was."""
    rewinds: bool = False
    """The agent's conversation goes back too."""
    conversation: str = ""
    """What becomes of that, in words."""
    handed_back: str = ""
    """Once done, how the hand-back went, if one was asked for."""
    ignored: tuple[str, ...] = ()
    """Those of the restored and removed files that are ignored, and so show in no diff."""
