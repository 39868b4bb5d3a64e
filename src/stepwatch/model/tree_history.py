"""The trees that the work tree went through, and who took it from each to the next."""

from collections.abc import Iterator
from itertools import takewhile
from operator import attrgetter

from msgspec import Struct

from stepwatch.model.checkpoints import Author, Checkpoint
from stepwatch.model.contract import CONTRACT_FILE


class Move(Struct, omit_defaults=True):
    """One change of the work tree, from a checkpoint to the next."""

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
    accepted_paths: tuple[str, ...] = ()
    """The files of that tree that the user has accepted one by one."""


class _Link(Struct, eq=False):
    """A move, and the way that led to it."""

    move: Move
    previous: "_Link | None"
    contract_edit: Move | None
    """The last move up to here that changed the contract's file."""
    arrived: float
    """When the tree became this one."""
    has_step: bool = False

    def give_to(self, step: int, *, shared: bool) -> None:
        self.move.author = Author.STEP
        self.move.step = step
        self.move.shared = shared
        self.has_step = True


def _back_from(link: _Link | None) -> Iterator[_Link]:
    while link:
        yield link
        link = link.previous


class TreeHistory:
    """The way to the present tree. A rollback returns to an earlier link, and goes on from it."""

    def __init__(self) -> None:
        self._head: _Link | None = None
        self._by_tree: dict[str, _Link] = {}
        self._by_state: dict[str, _Link] = {}
        self._moves: list[Move] = []
        self._accepted_up_to = 0.0

    def add(self, move: Move, files: tuple[str, ...] = ()) -> None:
        """Adds the newest move, which changed these files."""
        self._moves.append(move)
        link = _Link(move, self._head, None, move.at)
        if self._head:
            link.contract_edit = self._head.contract_edit
            if self._head.move.after.state == move.after.state:
                link.arrived = self._head.arrived
        if CONTRACT_FILE in files:
            link.contract_edit = move
        self._head = self._by_tree[move.after.tree] = self._by_state[move.after.state] = link

    def arrival(self, checkpoint: Checkpoint) -> float:
        """Gives when the work tree became this one, which tells one visit from another."""
        link = self._find(checkpoint)
        return link.arrived if link else 0.0

    def back(self) -> Iterator[Checkpoint]:
        """Gives the trees on the way to the present one, newest first."""
        return (link.move.after for link in _back_from(self._head))

    def return_to(self, checkpoint: Checkpoint) -> bool:
        """Goes back to a tree, and says whether the run had ever been there."""
        link = self._find(checkpoint)
        if link is None:
            return False
        self._head = link
        return True

    def _find(self, checkpoint: Checkpoint) -> _Link | None:
        """Finds the link with that state, or else with that tree beside other ignored files.

        One on the way to the present tree is preferred to one that was undone.
        """
        for key_of, links in (
            (attrgetter("state"), self._by_state),
            (attrgetter("tree"), self._by_tree),
        ):
            key = key_of(checkpoint)
            if key in links:
                standing = _back_from(self._head)
                fitting = (link for link in standing if key_of(link.move.after) == key)
                return next(fitting, links[key])
        return None

    def give_moves_since(self, step: int, since: Checkpoint, *, shared: bool) -> Checkpoint:
        """Gives a step that has ended the agent's moves since it began, where no other has them.

        Returns the history's own copy of `since`, so that a long run keeps only one.
        """
        for link in _back_from(self._head):
            if link.move.author == Author.STEP and not link.has_step:
                link.give_to(step, shared=shared)
            if link.move.before == since:
                return link.move.before
        return since

    def give_moves_between(self, step: int, since: Checkpoint, until: Checkpoint) -> None:
        """Gives a step the moves between two trees that were taken for nobody's or the user's."""
        is_between = False
        for link in _back_from(self._head):
            move = link.move
            if move.after == until:
                is_between = True
            if not is_between:
                continue
            if move.after == since:
                return
            if move.author != Author.STEP and move.step >= step:
                link.give_to(step, shared=True)

    def give_last_move(self, step: int) -> None:
        """Gives a step the last move, if a process that the step left running may have made it."""
        if self._head and self._head.move.author == Author.OUTSIDE:
            self._head.give_to(step, shared=True)

    def accept(
        self, checkpoint: Checkpoint, at: float, paths: tuple[str, ...] = ()
    ) -> list[Checkpoint]:
        """Marks a tree or its `paths` as accepted, and gives the trees whose baseline moves."""
        found = self._find(checkpoint)
        if found is None:
            return []
        found.move.accepted_paths += paths
        if not paths:
            found.move.accepted = at
        if not paths or CONTRACT_FILE in paths:
            self._accepted_up_to = found.move.at
        later = list(takewhile(lambda link: link is not found.previous, _back_from(self._head)))
        if found not in later:  # It was undone.
            return [checkpoint]
        return [link.move.after for link in later]

    def moves_to(self, checkpoint: Checkpoint) -> tuple[Move, ...]:
        """Gives the moves from the start to a tree; none if the run has never been there.

        The first leads from the start to itself.
        """
        return tuple(link.move for link in _back_from(self._find(checkpoint)))[::-1]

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
        if edit and edit.at > self._accepted_up_to:
            return edit
        return None
