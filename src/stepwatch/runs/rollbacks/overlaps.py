"""Calls that ran side by side. Steps are numbered as they start, and saved as they end."""

from collections.abc import Collection
from itertools import islice

from stepwatch.model.calls import MAIN
from stepwatch.model.rows import Step
from stepwatch.model.run import Run

_REACH = 200
"""Steps on each side among which one may have run beside another."""


def ended_later(run: Run, n: int) -> list[Step]:
    """Earlier steps whose changes are not all in the files after step `n`."""
    if not (n and (step := run.steps[n - 1]).after):
        return []
    earlier = [*islice(run.lineage(n), _REACH)][::-1]
    later = (one for one in earlier if one.files and one.saved_at > step.saved_at)
    return [one for one in later if one.after and one.after.tree != step.after.tree]


def ended_sooner(run: Run, n: int) -> list[Step]:
    """Later steps whose changes are in those files."""
    if not (n and (step := run.steps[n - 1]).after):
        return []
    return [
        one
        for one in run.steps[n : n + _REACH]
        if one.files and one.after
        if one.saved_at < step.saved_at or (one.shared and one.after == step.after)
    ]


def subagents_cut_short(run: Run, n: int, forgotten: Collection[int]) -> list[list[Step]]:
    """For each that a conversation cut at step `n` still waits for, its steps that stand."""
    if not n:
        return []
    kept = [step for step in run.lineage(n) if step.n not in forgotten][::-1]
    ids, agents = {step.call.id for step in kept}, {step.call.agent for step in kept}
    saved_at = run.steps[n - 1].saved_at
    unfinished = {
        one.call.agent
        for one in run.steps[n:]
        if one.call.agent != MAIN and not 0 < one.saved_at < saved_at
        if (one.call.parent in ids if one.call.parent else one.call.agent in agents)
    }
    return [[s for s in kept if s.call.agent == agent] for agent in sorted(unfinished)]
