"""Tests the checks: plants defects in the changed files, and sees which get through."""

from collections.abc import Iterator, Mapping
from itertools import chain, zip_longest

from msgspec.structs import replace

from stepwatch.cleanroom.outcome import CheckOutcome
from stepwatch.ecosystems.defects import Defect, defects
from stepwatch.ecosystems.roles import FileRole
from stepwatch.errors import StepwatchError
from stepwatch.model.audits import PlantedDefect
from stepwatch.model.contract import Check
from stepwatch.model.text import one_line, path_text
from stepwatch.store.snapshot import File, Snapshot, encoded
from stepwatch.verify.comparing import new_failures
from stepwatch.verify.tampering.changes import FileChange
from stepwatch.verify.trees import Trees

_TIME_FACTOR = 10
"""A defect may loop for ever, so a check gets this many times its usual time, and 10 s."""


def audit(trees: Trees, max_defects: int) -> Iterator[tuple[PlantedDefect, int]]:
    """Tries each defect in turn, and gives it with the number of all that are going to be tried."""
    chosen = _choose_defects(trees)[:max_defects]
    if not chosen:
        since = trees.spec.label if trees.spec else "any baseline"
        raise StepwatchError(
            f"no source file that can be audited has changed since {since}",
            "name an earlier point with --against, such as git:HEAD~1",
        )
    usual = _usable_checks(trees)
    for change, defect in chosen:
        assert change.new
        files = trees.tree.edited({change.raw_path: File(change.new.mode, encoded(defect.text))})
        planted = PlantedDefect(
            str(defect.kind),
            path_text(change.raw_path),
            defect.line,
            one_line(defect.before),
            one_line(defect.after),
            _first_check_to_notice(trees, files, usual),
        )
        yield planted, len(chosen)


def _choose_defects(trees: Trees) -> list[tuple[FileChange, Defect]]:
    """Gives the possible defects, so that each file and each kind has one before any has two."""
    queues = []
    for change in trees.changes:
        if change.own_role != FileRole.SOURCE or not change.new_text:
            continue
        lines = {hunk.line + n for hunk in change.hunks for n in range(max(len(hunk.added), 1))}
        found = defects(change.path, change.new_text, lines)
        for kind in dict.fromkeys(defect.kind for defect in found):
            queues.append([(change, defect) for defect in found if defect.kind == kind])
    return [pair for pair in chain.from_iterable(zip_longest(*queues)) if pair]


def _usable_checks(trees: Trees) -> dict[Check, CheckOutcome]:
    """Gives the checks' outcomes with no defect. One that fails as a whole would catch all."""
    usable = {}
    for check in trees.checks:
        outcome = _run(trees, trees.tree, check)
        if outcome.is_green or (outcome.ran and not outcome.fails_as_a_whole):
            usable[check] = outcome
    if not usable:
        raise StepwatchError(
            "every check fails with no defect planted, so an audit would tell nothing",
            "`stepwatch verify` shows why",
        )
    return usable


def _first_check_to_notice(
    trees: Trees, files: Snapshot, usual: Mapping[Check, CheckOutcome]
) -> str:
    """Names the first check that goes worse on these files than usual; "" if none does."""
    for check, before in usual.items():
        outcome = _run(trees, files, _with_shorter_timeout(check, before))
        if outcome.error or outcome.fails_as_a_whole or new_failures(outcome, [before]):
            return check.name
    return ""


def _run(trees: Trees, files: Snapshot, check: Check) -> CheckOutcome:
    return trees.runner.one(files.edited(trees.hidden_files(check)), check)


def _with_shorter_timeout(check: Check, usual: CheckOutcome) -> Check:
    if check.setup:  # The usual time does not include that.
        return check
    return replace(check, timeout=min(check.timeout, _TIME_FACTOR * (usual.seconds + 1)))
