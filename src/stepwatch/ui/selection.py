"""Which row of the step list is selected, and whether that follows the run."""

from collections.abc import Callable, Sequence

from textual.geometry import clamp

from stepwatch.errors import StepwatchError
from stepwatch.model.calls import Action, Call
from stepwatch.model.checkpoints import Point
from stepwatch.model.points import now_point, point_of
from stepwatch.model.rows import Row, Step
from stepwatch.model.run import Run
from stepwatch.ui.step_filter import StepFilter

ListItem = Row | Call
"""A bare call is pending: it waits for the user."""

_MAX_SHIFT = 500
"""Rows by which late messages may push the selected one down between two drawings."""


class Selection:
    """The list is the filter's rows, and then the pending calls. `changed` hears each move."""

    def __init__(self, run: Run, changed: Callable[[], None], *, is_replay: bool) -> None:
        self._run = run
        self._changed = changed
        self._is_replay = is_replay
        self.filter = StepFilter(run)
        self.index = 0
        self.item: ListItem | None = None
        self.following = not is_replay
        """It stays on the newest row."""
        self.has_moved = False
        """It has left the row that the screen opened on."""
        self.needs_reveal = False
        """The list has yet to scroll to it."""
        self._followed_before_fold = False

    @property
    def count(self) -> int:
        """How many rows the list has."""
        return len(self.filter.rows) + len(self._run.status.pending)

    @property
    def _newest(self) -> int:
        """The index of the first pending call, or else of the last row."""
        if self._run.status.pending:
            return len(self.filter.rows)
        return len(self.filter.rows) - 1

    def item_at(self, index: int) -> ListItem:
        rows = self.filter.rows
        if index < len(rows):
            return rows[index]
        return self._run.status.pending[index - len(rows)]

    @property
    def row(self) -> Row | None:
        """The selected item, unless it is a pending call."""
        return None if isinstance(self.item, Call) else self.item

    @property
    def step_number(self) -> int:
        """The number of the selected step, or of the last one above the selected row."""
        rows = self.filter.rows
        for index in range(min(self.index, len(rows) - 1), -1, -1):
            row = rows[index]
            if isinstance(row, Step):
                return row.n
        return 0

    @property
    def point(self) -> Point | None:
        """The files at the selected row; while following, the files as they are now."""
        if self.following or self.row is None:
            return now_point(self._run)
        return point_of(self._run, self.row)

    def require_point(self) -> Point:
        """Returns `point`, or raises why the row has none."""
        point = self.point
        if point:
            return point
        if isinstance(self.item, Step) and self.item.outcome is None:
            raise StepwatchError("This step is still running")
        raise StepwatchError("This row has no checkpoint")

    def sync(self) -> None:
        """Catches up with the run, in which a late message may have pushed the row down."""
        index = self._newest if self.following else self._find_item()
        if self.following or index != self.index:
            self.needs_reveal = True
        self._place(index)

    def _find_item(self) -> int:
        for index in range(self.index, min(self.index + _MAX_SHIFT, self.count)):
            if self.item_at(index) is self.item:
                return index
        return self.index

    def _place(self, index: int) -> None:
        self.index = clamp(index, 0, max(self.count - 1, 0))
        self.item = self.item_at(self.index) if self.count else None

    def select(self, index: int, *, follow: bool | None = None) -> None:
        """Selects a row. Unless `follow` says, it follows the run if that row is the newest."""
        if index != self.index:
            self.has_moved = True
        self._place(index)
        if follow is None:
            follow = self._is_at_present()
        self.following = follow and not self._is_replay
        self._followed_before_fold = False
        self.needs_reveal = True
        self._changed()

    def _is_at_present(self) -> bool:
        """Whether the selected row is the run's newest. A filtered list may end on an old step."""
        if self.index != self._newest or self.filter.folded_to:
            return False
        return not self.filter.is_on or self.step_number == len(self._run.steps)

    def select_step(self, n: int) -> None:
        """Selects step `n`, and ends a fold or a filter that hides it."""
        if self.filter.hides(n):
            self.filter.unfold()
        if self.filter.hides(n):
            self.filter.show_only(frozenset())
        self.select(self.filter.index_of(n))

    def select_last(self) -> None:
        """Selects the last row of the list as it is."""
        self.select(self._newest, follow=not self.filter.folded_to)

    def follow_run(self) -> None:
        """Unfolds the list, selects the newest row, and stays on the newest from now on."""
        self.filter.unfold()
        self.select(self._newest, follow=True)

    def stay_put(self) -> None:
        self.following = False
        self._changed()

    def hop(self, direction: int) -> None:
        """Selects the next or the previous step, past the rows between; or else the list's end."""
        index = self.index
        while 0 <= index + direction < self.count:
            index += direction
            if isinstance(self.item_at(index), Step | Call):
                break
        self.select(index)

    def show_only(self, actions: frozenset[Action]) -> None:
        """Lists only the steps with these actions; with none, all rows."""
        n = self.step_number
        self.filter.show_only(actions)
        self._select_again(n, follow=self.following)

    def fold(self, failure: str, steps: Sequence[int]) -> None:
        """Lists only the steps behind a failure."""
        n = self.step_number
        was_following = self.following
        self.filter.fold(failure, steps)
        self._select_again(n, follow=False)
        self._followed_before_fold = was_following

    def unfold(self) -> None:
        """Ends the fold, and follows the run again if it did before and has not moved since."""
        n = self.step_number
        self.filter.unfold()
        self._select_again(n, follow=self._followed_before_fold)

    def _select_again(self, n: int, *, follow: bool) -> None:
        if follow:
            self.select(self._newest, follow=True)
        else:
            self.select(self.filter.index_of(n))
