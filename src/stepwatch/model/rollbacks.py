"""What a rollback does to a run's history."""

from msgspec import Struct
from msgspec.structs import replace

from stepwatch.model import events as ev
from stepwatch.model.checkpoints import Author, Checkpoint, Point
from stepwatch.model.text import listed, path_text
from stepwatch.model.tree_history import Move, TreeHistory


class Rollback(Struct):
    """A rollback that `undo` can still reverse."""

    started: ev.RollbackStarted
    origin: Point
    result: Checkpoint
    left_session: str | None = None
    """The conversation as it was, if that went back too."""


class RevertedSteps:
    """For each tree, the steps that were taken out of it one by one."""

    def __init__(self) -> None:
        self._by_tree: dict[str, frozenset[int]] = {}

    def pass_on(self, before: Checkpoint, after: Checkpoint) -> None:
        """Notes that a tree lacks the steps that the one before it lacked."""
        if before.tree in self._by_tree:
            self._by_tree.setdefault(after.tree, self._by_tree[before.tree])

    def after(self, started: ev.RollbackStarted, result: Checkpoint) -> frozenset[int]:
        """Notes and returns the steps that the result of a rollback lacks."""
        target = started.target
        source = target.checkpoint
        if target.builds_on_now or started.paths:
            source = started.saved
        reverted = self._by_tree.get(source.tree, frozenset[int]())
        if target.reverts:
            reverted |= {target.reverts}
        if reverted:
            self._by_tree[result.tree] = reverted
        return reverted


def add_to_history(
    history: TreeHistory, started: ev.RollbackStarted, ended: ev.RollbackEnded, tip: int
) -> None:
    """Adds a rollback's move. One that returns to an earlier tree goes on from that tree."""
    before, author, files = started.saved, Author.ROLLBACK, ended.files
    target = started.target
    if started.undo or not (started.paths or target.builds_on_now):
        if history.return_to(target.checkpoint):
            before = replace(target.checkpoint, head=ended.checkpoint.head)
            files = ()
        else:
            author = Author.USER  # They chose files from outside this run.
    history.add(Move(before, ended.checkpoint, author, tip, ended.at), files)


def rollback_words(started: ev.RollbackStarted, ended: ev.RollbackEnded) -> str:
    """Gives the text of a rollback's row."""
    target = started.target
    if started.undo:
        text = "undid the rollback"
    elif target.reverts:
        text = f"reverted step {target.reverts}"
    elif target.adopts:
        text = f"brought in {target.label}"
    elif started.paths:
        text = f"rolled {listed([*map(path_text, started.paths)])} back to {target.label}"
    else:
        text = f"rolled back to {target.label}"
    return f"{text}, but only partly" if ended.partly else text
