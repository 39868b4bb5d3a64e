"""Tests the checks: plants defects in the changed files, and sees which get through."""

from collections.abc import Iterator
from itertools import chain, zip_longest

from msgspec.structs import replace

from stepwatch.cleanroom.outcome import CheckOutcome
from stepwatch.ecosystems.defects import Defect, defects
from stepwatch.ecosystems.roles import FileRole
from stepwatch.errors import StepwatchError
from stepwatch.model.audits import Planted
from stepwatch.model.contract import Check
from stepwatch.model.text import one_line, path_text
from stepwatch.store.snapshot import File, Snapshot, encoded
from stepwatch.verify.case import Case
from stepwatch.verify.comparing import new_failures
from stepwatch.verify.tampering.changes import Change

_PATIENCE = 10
"""A defect may loop for ever, so a check gets this many times its usual time, and 10 s."""


def _choose(case: Case, most: int) -> list[tuple[Change, Defect]]:
    """Each file and each kind gets its turn before any gets a second."""
    queues = []
    for change in case.changes:
        if change.own_role == FileRole.SOURCE and change.new_text:
            lines = {h.line + n for h in change.hunks for n in range(max(len(h.added), 1))}
            found = defects(change.path, change.new_text, lines)
            for kind in dict.fromkeys(defect.kind for defect in found):
                queues.append([(change, defect) for defect in found if defect.kind == kind])
    return [pair for pair in chain.from_iterable(zip_longest(*queues)) if pair][:most]


def audit(case: Case, most: int) -> Iterator[tuple[Planted, int]]:
    """Each defect as it has been tried, and how many there are."""
    chosen = _choose(case, most)
    if not chosen:
        since = case.basis.label if case.basis else "any baseline"
        raise StepwatchError(
            f"no source file that can be audited has changed since {since}",
            "name an earlier point with --against, such as git:HEAD~1",
        )

    def run(files: Snapshot, check: Check) -> CheckOutcome:
        return case.launcher.one(files.edited(case.hidden(check)), check)

    usual = {check: run(case.tree, check) for check in case.checks}
    # A check that is red as a whole would seem to catch everything.
    usable = {
        check: o for check, o in usual.items() if o.is_green or (o.ran and not o.fails_as_a_whole)
    }
    if not usable:
        raise StepwatchError(
            "every check fails with no defect planted, so an audit would tell nothing",
            "`stepwatch verify` shows why",
        )
    for change, defect in chosen:
        assert change.new
        files = case.tree.edited({change.raw_path: File(change.new.mode, encoded(defect.text))})
        caught = (
            check.name
            for check, before in usable.items()
            if _is_worse(run(files, _hurried(check, before)), before)
        )
        lines = one_line(defect.before), one_line(defect.after)
        place = str(defect.kind), path_text(change.raw_path), defect.line
        yield Planted(*place, *lines, next(caught, "")), len(chosen)


def _hurried(check: Check, usual: CheckOutcome) -> Check:
    timeout = min(check.timeout, _PATIENCE * (usual.seconds + 1))
    return check if check.setup else replace(check, timeout=timeout)


def _is_worse(outcome: CheckOutcome, usual: CheckOutcome) -> bool:
    return bool(outcome.error or outcome.fails_as_a_whole or new_failures(outcome, [usual]))
