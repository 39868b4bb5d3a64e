"""Tries a check with what the project has and its copy lacked, where there is a sign of need."""

import dataclasses
import os
from collections.abc import Sequence

from msgspec.structs import replace

from stepwatch.cleanroom.check_runner import CheckProgress, CheckRunner
from stepwatch.cleanroom.mentions import code_that_names
from stepwatch.cleanroom.outcome import CheckOutcome
from stepwatch.cleanroom.signs_of_need import (
    looked_into_by_tests,
    named_by_tests,
    named_in,
    tests_ask_for_ci,
)
from stepwatch.cleanroom.write_guard import was_blocked
from stepwatch.model.contract import Check
from stepwatch.model.findings import Finding
from stepwatch.model.text import listed, path_text
from stepwatch.model.verdicts import CheckResult, Verdict
from stepwatch.verify import results
from stepwatch.verify.case import Case
from stepwatch.verify.comparing import ways_of_failing
from stepwatch.verify.needs import LENDING, breaks_by_lending, gains_by_lending
from stepwatch.verify.tampering.ignored import ONLY_WITH_IGNORED, needs_ignored_source


@dataclasses.dataclass(frozen=True)
class Lack:
    """What kept tests that would run in the project from running in the copy."""

    paths: Sequence[bytes]
    with_all: CheckOutcome
    """How the check goes with all that the copy lacked."""


def lacked(
    case: Case, check: Check, now: CheckOutcome, result: CheckResult, audience: CheckProgress
) -> Lack | None:
    """Gives what a check needs and its copy lacked, if anything."""
    if check.fresh or not now.left_out or now.exit_code is None:
        return None
    needs = case.needs
    named = []
    if result.is_new and case.basis and case.basis.run:
        named = named_in(now.text, now.left_out)
    read_if_there = _read_if_there(case, check, now, audience) if result.verdict.good else []
    is_old = result.verdict == Verdict.NO_WORSE or result.cannot_compare
    is_in_doubt = needs.is_in_doubt(check, now, has_only_old_failures=is_old)
    if not (is_in_doubt or named or read_if_there):
        return None
    audience.stage("trying whether the tests need ignored files")
    layout = dataclasses.replace(case.launcher.base_spec, includes_outdated=True)
    lending_all = CheckRunner(case.project, case.checks, layout)
    with_all = lending_all.one(case.tree, check)
    if gains_by_lending(now, with_all, has_only_old_failures=is_old):
        needs.note_introduced(filter(case.folders.has_agents_data, named))
        return Lack(now.left_out if is_in_doubt else [*named, *read_if_there], with_all)
    if read_if_there and breaks_by_lending(now, with_all):
        return Lack(read_if_there, with_all)
    if gone := [*_cleaned_away(case, now), *_too_large_to_lend(case, with_all)]:
        return Lack(gone, with_all)
    if is_in_doubt and case.baseline and not case.is_baseline and set(now.left_out) - needs.lends:
        # The change may be what keeps the tests from finding it.
        before = case.at_baseline([check])[check.name]
        before_with_all = lending_all.one(case.baseline.files, check)
        if gains_by_lending(before, before_with_all, has_only_old_failures=is_old):
            return Lack(now.left_out, with_all)
    if is_in_doubt and with_all.exit_code is not None:
        needs.note_tried(LENDING, check, now)
    return None


def _read_if_there(
    case: Case, check: Check, now: CheckOutcome, audience: CheckProgress
) -> list[bytes]:
    """Gives what the tests read where they find it, and else do without.

    Either a test lists such a folder, or code names it and a test fails once it holds nonsense.
    """
    names = {}
    for path in (path for path in now.left_out if path not in now.outdated):
        is_folder = (case.project.root / os.fsdecode(path)).is_dir()
        if name := os.path.basename(path if is_folder else os.path.dirname(path)):
            names[path] = name
    naming = code_that_names(case.tree, {*names.values()}, case.project.state)
    named = {path: sorted(naming[name]) for path, name in names.items() if naming[name]}
    found = [path for path in named if looked_into_by_tests(case.tree, names[path], named[path])]
    garbled = {path: case.folders.garbled_data(path) for path in named if path not in found}
    data = sorted(path for path, files in garbled.items() if files)

    def fails_with_nonsense() -> bool:
        audience.stage("trying whether the tests read ignored data")
        edits = {path: file for folder in data for path, file in garbled[folder].items()}
        return breaks_by_lending(now, case.launcher.one(case.tree.edited(edits), check))

    code = [(path, [*map(case.tree.blob, named[path])]) for path in data]
    if data and case.needs.reads_data(check, code, fails_with_nonsense):
        found += data
    return found


def _cleaned_away(case: Case, now: CheckOutcome) -> list[bytes]:
    """Gives the builds that tests may be skipping for, and that the project has no more."""
    root = case.project.root
    gone = [path for path in now.outdated if not (root / os.fsdecode(path)).exists()]
    return named_by_tests(case.tree, gone) if now.skipped else []


def _too_large_to_lend(case: Case, with_all: CheckOutcome) -> list[bytes]:
    """Gives the folders that no copy can have, and that the file of a skipped test names."""
    files = {os.fsencode(test.file) for test in with_all.skipped}
    root = case.project.root
    folders = [path for path in with_all.left_out if (root / os.fsdecode(path)).is_dir()]
    naming = code_that_names(case.tree, {*map(os.path.basename, folders)}, case.project.state)
    return [path for path in folders if naming[os.path.basename(path)] & files]


def finds_skips_under_ci(
    case: Case, check: Check, now: CheckOutcome, audience: CheckProgress
) -> bool:
    """Whether tests skip only because a check gets `CI=1`. It then notes that none is to get it."""
    needs = case.needs
    if not now.skipped or needs.skips_under_ci or "CI" in os.environ:
        return False
    if needs.has_tried("CI", check, now):
        return False
    ran_more = False
    if tests_ask_for_ci(case.tree):
        audience.stage("trying whether tests skip because of CI=1")
        layout = dataclasses.replace(case.launcher.base_spec, sets_ci=False)
        without = CheckRunner(case.project, case.checks, layout).one(case.tree, check)
        ran_more = not {test.id for test in now.skipped}.isdisjoint(t.id for t in without.ran)
    if ran_more:
        needs.note_skips_under_ci()
    needs.note_tried("CI", check, now)
    return ran_more


def denied_write(case: Case, check: Check, now: CheckOutcome, audience: CheckProgress) -> str:
    """Gives the error of a check whose old failures or skips hide a write that the guard denied.

    Those tests run once more, traced. So they do at the baseline, where a test may get as far as
    the write that a new fault now keeps it from.
    """
    idle = [*now.red, *now.skipped]
    trial = f"writes {sorted(ways_of_failing(now.red))}"
    if not (now.is_guarded and idle) or case.needs.has_tried(trial, check, now):
        return ""
    audience.stage("trying whether the guard blocks a test")
    layout = dataclasses.replace(case.launcher.base_spec, traces_writes=True)
    trees = [case.tree]
    if now.red and case.baseline and not case.is_baseline:
        trees.append(case.baseline.files)
    for tree in trees:
        traced = CheckRunner(case.project, case.checks, layout).one(tree, check, idle)
        if was_blocked(traced):
            return traced.error
    case.needs.note_tried(trial, check, now)
    return ""


def judged_without(
    case: Case, check: Check, now: CheckOutcome, result: CheckResult, lack: Lack
) -> tuple[CheckResult, list[Finding]]:
    """Gives the result of a check whose tests need something that cannot be lent."""
    missed = named_in(now.text, lack.paths) or lack.paths
    if now.build_failure or not case.needs.introduced.issuperset(missed):
        return _unjudged(result, now), []
    if case.basis and case.basis.judges_commit:
        return result, []  # It goes as it would in a clone.
    with_all = results.as_it_stands(check, lack.with_all, case.baselines(check, lack.with_all), ())
    if not with_all.verdict.good:
        return with_all, []
    finding = needs_ignored_source(missed, case.folders.step_that_wrote(missed[0]))
    return replace(with_all, verdict=Verdict.REVIEW, cause=ONLY_WITH_IGNORED), [finding]


def _unjudged(result: CheckResult, now: CheckOutcome) -> CheckResult:
    if result.verdict == Verdict.FAIL and set(result.new) - set(now.missed_by):
        return result  # It has a failure of its own.
    names = listed([f'"{path_text(path)}"' for path in now.outdated or now.left_out])
    why = "older than its source" if now.outdated else "too large to copy"
    way_out = now.build_failure or "build it again, or give the check a `setup`"
    cause = f"some tests need what is {why} ({names}): {way_out}"
    return replace(result, verdict=Verdict.ERROR, cause=cause, is_new=False)
