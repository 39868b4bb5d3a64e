"""Finds calls that ran side by side. Steps are numbered as they start, and saved as they end."""

from collections.abc import Collection
from itertools import islice

from stepwatch.model.calls import MAIN
from stepwatch.model.rows import Step
from stepwatch.model.run import Run

_MAX_DISTANCE = 200
"""Steps on each side among which one may have run beside another."""


def ended_later(run: Run, n: int) -> list[Step]:
    """Gives the earlier steps whose changes are not all in the files after step `n`."""
    if n == 0:
        return []
    step = run.steps[n - 1]
    if step.after is None:
        return []
    found = []
    for earlier in islice(run.lineage(n), _MAX_DISTANCE):
        ended_after = earlier.files and earlier.saved_at > step.saved_at
        if ended_after and earlier.after and earlier.after.tree != step.after.tree:
            found.append(earlier)
    return found[::-1]


def ended_sooner(run: Run, n: int) -> list[Step]:
    """Gives the later steps whose changes are in the files after step `n`."""
    if n == 0:
        return []
    step = run.steps[n - 1]
    if step.after is None:
        return []
    found = []
    for later in run.steps[n : n + _MAX_DISTANCE]:
        if not later.files or later.after is None:
            continue
        was_saved_together = later.shared and later.after == step.after
        if later.saved_at < step.saved_at or was_saved_together:
            found.append(later)
    return found


def subagents_cut_short(run: Run, n: int, forgotten: Collection[int]) -> list[list[Step]]:
    """Gives the standing steps of each subagent that a conversation cut at `n` still waits for."""
    if n == 0:
        return []
    kept = [step for step in run.lineage(n) if step.n not in forgotten][::-1]
    kept_calls = {step.call.id for step in kept}
    kept_agents = {step.call.agent for step in kept}
    cut_at = run.steps[n - 1].saved_at
    unfinished = set()
    for later in run.steps[n:]:
        call = later.call
        if call.agent == MAIN or 0 < later.saved_at < cut_at:
            continue
        had_begun = call.parent in kept_calls if call.parent else call.agent in kept_agents
        if had_begun:
            unfinished.add(call.agent)
    return [[step for step in kept if step.call.agent == agent] for agent in sorted(unfinished)]
