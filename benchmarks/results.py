"""One row for each measure, and the order in which the sides of a ratio take their turns."""

import random
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, TypeVar

T = TypeVar("T")

_order = random.Random(0)

FROZEN = 3
"""A key that takes this many times an ordinary one counts as frozen."""


class Skipped(Exception):
    """The benchmark cannot run here."""


def shuffled(sides: Iterable[T]) -> list[T]:
    """So that no side always inherits the caches, or the disk queue, of the same other one."""
    order = list(sides)
    _order.shuffle(order)
    return order


@dataclass(frozen=True)
class Result:
    measure: str
    ours: float
    baseline: float
    target: float | None = None
    """The highest ratio of ours to the baseline that meets it."""
    unit: Literal["seconds", "bytes", "runs", "count"] = "seconds"

    @property
    def missed(self) -> bool:
        return self.target is not None and self.ours / self.baseline > self.target

    def cells(self) -> tuple[str, ...]:
        amounts = self._amount(self.ours), self._amount(self.baseline)
        row = self.measure, *amounts, _ratio(self.ours / self.baseline)
        if self.target is None:
            return *row, "", ""
        return *row, f"≤ {_ratio(self.target)}", "missed" if self.missed else "met"

    def _amount(self, value: float) -> str:
        if self.unit in ("runs", "count"):
            return f"{value:.0f}"
        if self.unit == "bytes":
            return f"{value / 1e6:.0f} MB"
        return f"{value:.2f} s" if value >= 1 else f"{value * 1000:.2f} ms"


def _ratio(value: float) -> str:
    return f"1/{1 / value:.1f}" if 0 < value < 0.1 else f"{value:.2f}"


def table(results: Sequence[Result]) -> str:
    rows = [("measure", "ours", "baseline", "ratio", "target", "result")]
    rows += [result.cells() for result in results]
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return "\n".join(
        "  ".join([name.ljust(first), *map(str.rjust, cells, widths)]).rstrip()
        for name, *cells in rows
    )
