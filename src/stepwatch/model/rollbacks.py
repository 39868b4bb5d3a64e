"""What a rollback does to a run's history."""

from msgspec import Struct
from msgspec.structs import replace

from stepwatch.model import events as ev
from stepwatch.model.checkpoints import Author, Checkpoint, Point
from stepwatch.model.text import listed, path_text
from stepwatch.model.tree_history import Move, TreeHistory


class Rollback(Struct):
    """One that `undo` can still reverse."""

    started: ev.RollbackStarted
    origin: Point
    result: Checkpoint
    left_session: str | None = None
    """The conversation as it was, if that went back too."""


class Reverts:
    """By tree, the steps that were taken out of it one by one."""

    def __init__(self) -> None:
        self._steps: dict[str, frozenset[int]] = {}

    def pass_on(self, before: Checkpoint, after: Checkpoint) -> None:
        if before.tree in self._steps:
            self._steps.setdefault(after.tree, self._steps[before.tree])

    def after(self, started: ev.RollbackStarted, result: Checkpoint) -> frozenset[int]:
        """Those that the result of a rollback lacks."""
        target = started.target
        source = started.saved if target.builds_on_now or started.paths else target.checkpoint
        reverted = self._steps.get(source.tree, frozenset[int]())
        if target.reverts:
            reverted |= {target.reverts}
        if reverted:
            self._steps[result.tree] = reverted
        return reverted


def retrace(
    trail: TreeHistory, started: ev.RollbackStarted, ended: ev.RollbackEnded, tip: int
) -> None:
    before, author, files = started.saved, Author.ROLLBACK, ended.files
    if started.undo or not (started.paths or started.target.builds_on_now):
        if trail.return_to(target := started.target.checkpoint):
            before, files = replace(target, head=ended.checkpoint.head), ()
        else:
            author = Author.USER  # They chose files from outside this run.
    trail.add(Move(before, ended.checkpoint, author, tip, ended.at), files)


def rollback_words(started: ev.RollbackStarted, ended: ev.RollbackEnded) -> str:
    target = started.target
    if started.undo:
        text = "undid the rollback"
    elif target.reverts:
        text = f"reverted step {target.reverts}"
    elif target.adopts:
        text = f"brought in {target.label}"
    else:
        what = f"{listed([*map(path_text, started.paths)])} " if started.paths else ""
        text = f"rolled {what}back to {target.label}"
    return f"{text}, but only partly" if ended.partly else text
