"""Tries a check with the ignored files that its copy lacked, where there is a sign of need."""

import dataclasses
import os
from collections.abc import Sequence

from msgspec.structs import replace

from stepwatch.model.contract import Check
from stepwatch.model.text import listed, path_text
from stepwatch.model.verdicts import CheckResult, Verdict
from stepwatch.store.trees import find
from stepwatch.verify.case import Case
from stepwatch.verify.copying.in_place import is_unchanged_data
from stepwatch.verify.launcher import Audience, Launcher
from stepwatch.verify.needs import breaks_by_lending, gains_by_lending
from stepwatch.verify.outcome import Outcome
from stepwatch.verify.signs_of_need import looked_into_by_tests, named_in


def lacked(
    case: Case, check: Check, now: Outcome, result: CheckResult, audience: Audience
) -> Sequence[bytes]:
    """Gives what kept tests that would run in the project from running in the copy."""
    if check.fresh or not now.left_out or now.exit_code is None:
        return ()
    needs = case.needs
    data, made = _named_by_new_failures(case, now) if result.is_new else ([], [])
    listed_by_tests = []
    if result.verdict.good:
        current = (path for path in now.left_out if path not in now.outdated)
        listed_by_tests = looked_into_by_tests(case.tree, case.project.root, current)
    is_old = result.verdict == Verdict.NO_WORSE
    if result.cannot_compare and needs.introduced.isdisjoint(now.left_out):
        is_old = True
    is_in_doubt = needs.is_in_doubt(check, now, has_only_old_failures=is_old)
    if not (is_in_doubt or data or made or listed_by_tests):
        return ()
    audience.stage("trying whether the tests need ignored files")
    layout = dataclasses.replace(case.launcher.usual, lends_all=True)
    with_all = Launcher(case.project, case.checks, layout).one(case.tree, check)
    if gains_by_lending(now, with_all):
        needs.note_introduced(made)
        return now.left_out if is_in_doubt else [*data, *listed_by_tests]
    if listed_by_tests and breaks_by_lending(now, with_all):
        return listed_by_tests
    if is_in_doubt and with_all.exit_code is not None:
        needs.note_harmless(check, now)
    return ()


def _named_by_new_failures(case: Case, now: Outcome) -> tuple[list[bytes], list[bytes]]:
    """Gives the user's own data that they name, and what they name that the run has made."""
    basis = case.basis
    if basis is None or not basis.run:
        return [], []
    named = named_in(now.text, now.left_out)
    root, since = case.project.root, basis.since
    data = [path for path in named if is_unchanged_data(root / os.fsdecode(path), since)]
    return data, [path for path in named if not find(case.objects, basis.start.ignored, path)]


def unjudged(result: CheckResult, now: Outcome) -> CheckResult:
    """Gives the result of a check whose tests need something that cannot be lent."""
    if result.verdict == Verdict.FAIL and set(result.new) - set(now.missed_by):
        return result  # It has a failure of its own.
    names = listed([f'"{path_text(path)}"' for path in now.outdated or now.left_out])
    why = "older than its source" if now.outdated else "too large to copy"
    way_out = now.build_failure or "build it again, or give the check a `setup`"
    cause = f"some tests need what is {why} ({names}): {way_out}"
    return replace(result, verdict=Verdict.ERROR, cause=cause, is_new=False)
