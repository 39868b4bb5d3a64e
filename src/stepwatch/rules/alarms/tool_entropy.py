"""Tool entropy. It is a gauge and no alarm: healthy work uses four tools in five calls, too."""

from functools import lru_cache
from math import log2

from stepwatch.model.run import Run
from stepwatch.shell.actions import action_of

MELTDOWN = 1.711
"""In bits."""

_WINDOW = 5


class _EntropyScan:
    """How far a run has been searched, so that no step is looked at twice."""

    def __init__(self) -> None:
        self.leading_commands = 0
        """How many steps at the run's start are known to be shell commands."""
        self.searched = 2 * _WINDOW - 1
        self.onset: int | None = None


def entropy(run: Run, n: int) -> float:
    """Gives the entropy of the tools of the five steps up to `n`.

    While the agent has used only a shell, it is that of their actions.
    """
    calls = [step.call for step in run.steps[max(n - _WINDOW, 0) : max(n, 0)]]
    if _has_only_a_shell(run, n):
        return _bits(tuple(map(action_of, calls)))
    return _bits(tuple(call.tool for call in calls))


def meltdown_onset(run: Run) -> int | None:
    """Gives the first step whose entropy is above `MELTDOWN` and that of the window before."""
    scan = run.index(_EntropyScan)
    while scan.onset is None and scan.searched < len(run.steps):
        scan.searched += 1
        bits = entropy(run, scan.searched)
        if bits > MELTDOWN and bits > entropy(run, scan.searched - _WINDOW):
            scan.onset = scan.searched
    return scan.onset


def _has_only_a_shell(run: Run, n: int) -> bool:
    """Whether all the steps up to `n` are shell commands."""
    scan, n = run.index(_EntropyScan), min(n, len(run.steps))
    while scan.leading_commands < n and run.steps[scan.leading_commands].call.command is not None:
        scan.leading_commands += 1
    return scan.leading_commands >= n


@lru_cache(maxsize=1024)
def _bits(names: tuple[str, ...]) -> float:
    counts = sorted(map(names.count, set(names)))  # Sorted, so that equal mixes round alike.
    return float(sum(count / len(names) * log2(len(names) / count) for count in counts))
