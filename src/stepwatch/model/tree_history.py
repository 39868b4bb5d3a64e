"""The trees that the work tree went through, and who took it from each to the next."""

from collections.abc import Iterator
from itertools import takewhile
from operator import attrgetter

from msgspec import Struct

from stepwatch.model.checkpoints import Author, Checkpoint
from stepwatch.model.contract import CONTRACT_FILE


class Move(Struct, omit_defaults=True):
    before: Checkpoint
    after: Checkpoint
    author: Author
    step: int
    """The step that made it; if none did, the last step before it."""
    at: float
    shared: bool = False
    """Something else may have written at the same time."""
    accepted: float = 0.0
    """When the user accepted the tree after it."""


class _Link(Struct, eq=False):
    move: Move
    previous: "_Link | None"
    contract_edit: Move | None
    arrived: float
    """When the tree became this one."""
    is_claimed: bool = False


class TreeHistory:
    """A rollback returns to an earlier link, and what it undid is no longer on the way."""

    def __init__(self) -> None:
        self._head: _Link | None = None
        self._by_tree: dict[str, _Link] = {}
        self._by_state: dict[str, _Link] = {}
        self._moves: list[Move] = []
        self._accepted_up_to = 0.0

    def _back_from(self, link: _Link | None) -> Iterator[_Link]:
        while link:
            yield link
            link = link.previous

    def add(self, move: Move, files: tuple[str, ...] = ()) -> None:
        self._moves.append(move)
        edit = move if CONTRACT_FILE in files else self._head.contract_edit if self._head else None
        stays = self._head and self._head.move.after.state == move.after.state
        arrived = self._head.arrived if self._head and stays else move.at
        self._head = _Link(move, self._head, edit, arrived)
        self._by_tree[move.after.tree] = self._by_state[move.after.state] = self._head

    def arrival(self, checkpoint: Checkpoint) -> float:
        """Tells one visit to a tree from another, which has its own story."""
        link = self._find(checkpoint)
        return link.arrived if link else 0.0

    def back(self) -> Iterator[Checkpoint]:
        """The trees on the way to the present one, newest first."""
        return (link.move.after for link in self._back_from(self._head))

    def return_to(self, checkpoint: Checkpoint) -> bool:
        """False if the run has never been there."""
        link = self._find(checkpoint)
        self._head = link or self._head
        return link is not None

    def _find(self, checkpoint: Checkpoint) -> _Link | None:
        """With the same state, or else with the same tree beside other ignored files."""
        for key, links in (
            (attrgetter("state"), self._by_state),
            (attrgetter("tree"), self._by_tree),
        ):
            if last := links.get(wanted := key(checkpoint)):
                standing = self._back_from(self._head)
                return next((link for link in standing if key(link.move.after) == wanted), last)
        return None

    def claim(self, step: int, since: Checkpoint, *, shared: bool) -> Checkpoint:
        """A step has ended: the moves that steps made since it began are its own, if still free.

        Gives the trail's own copy of `since`, so that a long run keeps only one.
        """
        for link in self._back_from(self._head):
            if link.move.author == Author.STEP and not link.is_claimed:
                link.move.step, link.move.shared, link.is_claimed = step, shared, True
            if link.move.before == since:
                return link.move.before
        return since

    def reassign(self, step: int, since: Checkpoint, until: Checkpoint) -> None:
        """Gives a step the moves between two trees that were taken for nobody's or the user's."""
        is_between = False
        for link in self._back_from(self._head):
            move = link.move
            is_between = is_between or move.after == until
            if is_between and move.after == since:
                return
            if is_between and move.author != Author.STEP and move.step >= step:
                move.author, move.step, move.shared = Author.STEP, step, True
                link.is_claimed = True

    def extend(self, step: int) -> None:
        """The last move may be the work of a process that this step left running."""
        if self._head and self._head.move.author == Author.OUTSIDE:
            move = self._head.move
            move.author, move.step, move.shared = Author.STEP, step, True
            self._head.is_claimed = True

    def accept(self, checkpoint: Checkpoint, at: float) -> list[Checkpoint]:
        """Gives the trees whose baseline that moves."""
        if (found := self._find(checkpoint)) is None:
            return []
        found.move.accepted, self._accepted_up_to = at, found.move.at
        links = [*takewhile(lambda link: link is not found.previous, self._back_from(self._head))]
        return [link.move.after for link in links] if found in links else [checkpoint]

    def to(self, checkpoint: Checkpoint) -> tuple[Move, ...]:
        """From the start, whose move leads to itself. Empty if it is not on the trail."""
        return tuple(link.move for link in self._back_from(self._find(checkpoint)))[::-1]

    def since_accepted(self) -> list[Move]:
        """Gives the moves from the last accepted one on, with those that were undone."""
        accepted = (n for n, move in enumerate(self._moves) if move.accepted)
        return self._moves[max(accepted, default=0) :]

    def checkpoints(self) -> Iterator[Checkpoint]:
        for move in self._moves:
            yield from (move.before, move.after)

    @property
    def contract_edit(self) -> Move | None:
        """The last move that changed the contract's file, unless the user has accepted it."""
        edit = self._head.contract_edit if self._head else None
        return edit if edit and edit.at > self._accepted_up_to else None
