"""What a baseline is built from: a start, and the moves that have come since."""

from msgspec import Struct
from msgspec.structs import replace

from stepwatch.model.calls import Call
from stepwatch.model.checkpoints import Carried, Checkpoint
from stepwatch.model.tree_history import Move
from stepwatch.store.journal import CLOCK_LAG


class BaselineSpec(Struct, frozen=True):
    """All that a baseline is worked out from."""

    label: str
    start: Checkpoint
    since: float
    """When the start was taken, or committed."""
    moves: tuple[Move, ...] = ()
    """From the start to the tree that is judged, where a run saw them."""
    follows: bool = False
    """It takes in what those moves brought from others. If not, they only serve to name steps."""
    refs: tuple[str, ...] = ()
    from_git: bool = False
    """Its ignored files are today's, since git has none."""
    run: str = ""
    writers: tuple[tuple[float, int], ...] = ()
    """When each step that may write began, and with a 0, when the user got the turn."""
    until: float = 0.0
    """When the run ended, if it has."""
    calls: tuple[tuple[int, Call], ...] = ()
    """By step, the calls that may have written an ignored file."""
    carried: Carried | None = None
    carried_at: float = 0.0
    takes_commits: bool = False
    """What the user commits is taken in too."""
    judges_commit: bool = False
    """The tree that is judged is a `git:REV` point, which has no source that is ignored."""

    def step_at(self, written: float) -> int | None:
        """Gives the step that was at work at a file's date, or 0 if the user had the turn."""
        started = [(at, n) for at, n in self.writers if at <= written + CLOCK_LAG]
        return max(started)[1] if started else None

    def without_acceptances(self) -> "BaselineSpec":
        """Gives the spec as it would be if the user had accepted nothing."""
        if not any(move.accepted or move.accepted_paths for move in self.moves):
            return self
        if self.from_git:  # It has no other moves.
            return replace(self, moves=())
        moves = (replace(move, accepted=0.0, accepted_paths=()) for move in self.moves)
        return replace(self, moves=tuple(moves))

    def earlier(self) -> "BaselineSpec | None":
        """Gives the spec that reaches back past the unreviewed changes of earlier runs."""
        if self.carried is None:
            return None
        return self._back_to(self.carried.without)

    def earlier_starts(self) -> "list[BaselineSpec]":
        """Gives a spec for the start of each earlier run whose changes to tests are in doubt."""
        if self.carried is None:
            return []
        return [self._back_to(start) for start in self.carried.starts]

    def older(self) -> "list[BaselineSpec]":
        """Gives those of the earlier specs that reach further back than this one."""
        if self.carried is None or self.from_git or not self.follows:
            return []
        starts = [self.carried.without, *self.carried.starts]
        if self.takes_commits:
            starts = starts[: starts.index(self.start)]
        return [self._back_to(start) for start in starts]

    def _back_to(self, start: Checkpoint) -> "BaselineSpec":
        moves = tuple(
            move
            for move in self.moves
            if max(move.at, move.accepted) > self.carried_at or move.accepted_paths
        )
        return replace(
            self, start=start, moves=moves, follows=True, from_git=False, takes_commits=True
        )
