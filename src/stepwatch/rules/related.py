"""The steps that lie behind a failure.

A step is linked to the earlier one that last wrote a path that it reads, edits or names in an
error, and the links are walked back. So a test run is not linked to every write.
"""

from collections.abc import Iterable
from itertools import islice
from typing import NamedTuple

from stepwatch.model.calls import Outcome
from stepwatch.model.checkpoints import Author, Checkpoint
from stepwatch.model.rows import Step
from stepwatch.model.run import Run
from stepwatch.model.verdicts import Verification
from stepwatch.rules.activity import (
    MAX_STEPS_BACK,
    ActivityIndex,
    FileWrite,
    activity_of,
    may_have_run,
)
from stepwatch.rules.culprit import culprit_at
from stepwatch.shell.named_paths import given_paths, means, named_in


class _WantedFile(NamedTuple):
    """A file whose last writer is looked for."""

    name: str
    is_from_error: bool
    """An error may give only the end of a path."""

    def is_among(self, paths: Iterable[str]) -> bool:
        return any(means(self.name, path, loosely=self.is_from_error) for path in paths)


def related_to_step(run: Run, n: int) -> list[int]:
    """Gives the steps that led to a step, in order, with the step itself."""
    related = _walk_back(run, n, {n}, ())
    if len(related) > 1:
        return related
    return _walk_back(run, n, {n}, _files_under_test(named_in(run.steps[n - 1].output)))


def related_to_verdict(run: Run, checkpoint: Checkpoint, n: int) -> list[int]:
    """Gives the steps that led to a tree's failures. `n` is the last step that it includes."""
    names, blamed = set[str](), set[int]()
    verification = run.verdicts.judged(checkpoint)
    if verification:
        names = _named_by_failures(verification)
        blamed = {finding.step for finding in verification.findings if finding.step}
    found = culprit_at(run, checkpoint)
    if found and found.author == Author.STEP:
        blamed.add(found.step)
    related = _walk_back(run, n, blamed, [_WantedFile(name, True) for name in names])
    return related or _walk_back(run, n, blamed, _files_under_test(names))


def _named_by_failures(verification: Verification) -> set[str]:
    """Gives the files that the failures name, going by the new ones where there are any."""
    names: set[str] = set()
    for result in verification.results.values():
        if result.verdict.good:
            continue
        failures = [failure for failure in result.failures if failure.new] or result.failures
        for failure in (*failures, *result.masked):
            names.update(named_in(f"{failure.file} {failure.id} {failure.output}"))
        if not any(failure.output for failure in failures):
            names.update(named_in(result.output))
    return names


def _files_under_test(names: Iterable[str]) -> list[_WantedFile]:
    """Guesses what test files test from their names, since a failed assertion names no more."""
    from stepwatch.ecosystems.roles import stem_under_test  # `log` starts sooner without it.

    return [_WantedFile(stem, True) for stem in map(stem_under_test, names) if stem]


def _walk_back(run: Run, n: int, seeds: set[int], files: Iterable[_WantedFile]) -> list[int]:
    """Gives the seeds, the steps up to `n` that last wrote the files, and those behind either."""
    activity, related, wanted = activity_of(run, n), set(seeds), set(files)
    starts_undone = n > 0 and run.steps[n - 1].undone
    for step in islice(run.lineage(n), MAX_STEPS_BACK):
        if step.undone and not starts_undone:
            continue
        written = _written_by(step, activity)
        met = {file for file in wanted if file.is_among(written)}
        if not met and step.n not in seeds:
            continue
        related.add(step.n)
        wanted -= met
        wanted.update(_WantedFile(path, False) for path in (*given_paths(step), *written))
        is_asked_about = step.n == n and n in seeds
        if step.outcome == Outcome.FAILED or (is_asked_about and not written):
            wanted.update(_WantedFile(name, True) for name in named_in(step.output))
    return sorted(related)


def _written_by(step: Step, activity: ActivityIndex) -> tuple[str, ...]:
    """Gives the files that a step changed. With no checkpoint or diff, its words must tell."""
    if step.after or step.files or not may_have_run(step):
        return step.files
    operations = activity.by_step.get(step.n, ())
    return tuple(each.path for each in operations if isinstance(each, FileWrite))
