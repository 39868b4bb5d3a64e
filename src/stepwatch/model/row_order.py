"""Where a prompt or a message goes among a run's rows.

The session lags the hooks, so in a live run they are placed by their time.
"""

from stepwatch.model.rows import Remark, RemarkKind, Row, Step

_MAX_ROWS_BACK = 200
"""How far back a message that the session reported late is moved to its place."""


def insert(rows: list[Row], remark: Remark, *, by_time: bool) -> None:
    _put(rows, remark, _place(rows, remark.at, by_time))


def insert_message(rows: list[Row], remark: Remark, *, by_time: bool) -> None:
    """Inserts a message once, though a turn's last comes from both a hook and the session."""
    place = _place(rows, remark.at, by_time)
    for row in rows[max(place - 1, 0) : place + 1]:
        if isinstance(row, Remark) and row.text == remark.text and row.kind == RemarkKind.MESSAGE:
            return
    _put(rows, remark, place)


def _place(rows: list[Row], at: float, by_time: bool) -> int:
    """Gives the index for a new row: the end, or by its time among the last rows."""
    place = len(rows)
    if at and by_time:
        floor = max(place - _MAX_ROWS_BACK, 0)
        while place > floor and rows[place - 1].at > at:
            place -= 1
    return place


def _put(rows: list[Row], remark: Remark, place: int) -> None:
    """Inserts a remark, as coming after the step above it."""
    if place:
        above = rows[place - 1]
        remark.step = above.n if isinstance(above, Step) else above.step
    else:
        remark.step = 0
    rows.insert(place, remark)
