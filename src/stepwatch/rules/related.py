"""The steps that lie behind a failure.

A step is linked to the earlier one that last wrote a path that it reads, edits or names in an
error, and the links are walked back. So a test run is not linked to every write.
"""

import re
from collections.abc import Iterable
from itertools import islice

from stepwatch.model.calls import Outcome
from stepwatch.model.checkpoints import Author, Checkpoint
from stepwatch.model.rows import Step
from stepwatch.model.run import Run
from stepwatch.rules.activity import REACH, ActivityIndex, FileWrite, activity_of, happened
from stepwatch.rules.culprit import culprit_at
from stepwatch.shell.named_paths import given_paths, means, named_in

_TEST_FILE = re.compile(r"(?:test_(.+)|(.+?)(?:[._](?:test|spec)|Tests?))\.\w+")
_Name = tuple[str, bool]
"""A path, and whether it comes from an error, which may give only its end."""


def related_to_step(run: Run, n: int) -> list[int]:
    """In order, with the step itself."""
    related = _walk(run, n, {n}, ())
    return (
        related if related[1:] else _walk(run, n, {n}, _subjects(named_in(run.steps[n - 1].output)))
    )


def related_to_verdict(run: Run, checkpoint: Checkpoint, n: int) -> list[int]:
    """By its failing tests and its culprit. `n` is the last step that the tree includes."""
    verification, names = run.ledger.judged(checkpoint), set[str]()
    for result in verification.results.values() if verification else ():
        if result.verdict.good:
            continue
        failures = [one for one in result.failures if one.new] or result.failures
        for one in (*failures, *result.masked):
            names.update(named_in(f"{one.file} {one.id} {one.output}"))
        if not any(one.output for one in failures):
            names.update(named_in(result.output))
    blamed = {one.step for one in verification.findings if one.step} if verification else set()
    if (found := culprit_at(run, checkpoint)) and found.author == Author.STEP:
        blamed.add(found.step)
    related = _walk(run, n, blamed, [(name, True) for name in names])
    return related or _walk(run, n, blamed, _subjects(names))


def _subjects(names: Iterable[str]) -> list[_Name]:
    """A failed assertion names only its test, whose own name is then the one clue."""
    found = (_TEST_FILE.fullmatch(name.rpartition("/")[2]) for name in names)
    return [(test[1] or test[2], True) for test in found if test]


def _walk(run: Run, n: int, seeds: set[int], names: Iterable[_Name]) -> list[int]:
    acts, related, wanted = activity_of(run, n), set(seeds), set(names)
    was_undone = bool(n) and run.steps[n - 1].undone
    for step in islice(run.lineage(n), REACH):
        if step.undone and not was_undone:
            continue
        written = _written(acts, step)
        met = {one for one in wanted for path in written if means(one[0], path, loosely=one[1])}
        if met or step.n in seeds:
            related.add(step.n)
            wanted -= met
            wanted.update((path, False) for path in (*given_paths(step), *written))
            if step.outcome == Outcome.FAILED or (step.n == n and n in seeds and not written):
                wanted.update((name, True) for name in named_in(step.output))
    return sorted(related)


def _written(acts: ActivityIndex, step: Step) -> tuple[str, ...]:
    """With no checkpoint, as far as the log and the command's words show."""
    if step.after or step.files or not happened(step):
        return step.files
    return tuple(act.path for act in acts.by_step.get(step.n, ()) if isinstance(act, FileWrite))
