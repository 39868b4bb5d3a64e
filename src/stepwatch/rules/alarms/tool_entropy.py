"""Tool entropy. It is a gauge and no alarm: healthy work uses four tools in five calls, too."""

from functools import lru_cache
from math import log2
from weakref import WeakKeyDictionary

from msgspec import Struct

from stepwatch.model.run import Run
from stepwatch.shell.actions import action_of

MELTDOWN = 1.711
"""In bits."""

_WINDOW = 5


class _Seen(Struct):
    shells: int = 0
    """How many steps at the run's start are known to be shell commands."""
    searched: int = 2 * _WINDOW - 1
    onset: int | None = None


_BY_RUN: WeakKeyDictionary[Run, _Seen] = WeakKeyDictionary()


def entropy(run: Run, n: int) -> float:
    """Of the tools of the five steps up to `n`; of their actions while there is only a shell."""
    calls = [step.call for step in run.steps[max(n - _WINDOW, 0) : max(n, 0)]]
    if _has_only_a_shell(run, n):
        return _bits(tuple(map(action_of, calls)))
    return _bits(tuple(call.tool for call in calls))


def meltdown_onset(run: Run) -> int | None:
    """The first step whose entropy is above `MELTDOWN`, and above that of the window before."""
    seen = _BY_RUN.setdefault(run, _Seen())
    while seen.onset is None and seen.searched < len(run.steps):
        n = seen.searched = seen.searched + 1
        if (bits := entropy(run, n)) > MELTDOWN and bits > entropy(run, n - _WINDOW):
            seen.onset = n
    return seen.onset


def _has_only_a_shell(run: Run, n: int) -> bool:
    seen, n = _BY_RUN.setdefault(run, _Seen()), min(n, len(run.steps))
    while seen.shells < n and run.steps[seen.shells].call.command is not None:
        seen.shells += 1
    return seen.shells >= n


@lru_cache(maxsize=1024)
def _bits(names: tuple[str, ...]) -> float:
    counts = sorted(map(names.count, set(names)))  # Sorted, so that equal mixes round alike.
    return float(sum(count / len(names) * log2(len(names) / count) for count in counts))
