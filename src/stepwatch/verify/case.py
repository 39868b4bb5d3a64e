"""One tree, its baseline and its checks: what a verification, a search and an audit all need."""

import dataclasses
import zlib
from collections.abc import Callable, Sequence
from functools import cached_property

from msgspec.structs import replace

from stepwatch.cleanroom import dependency_changes
from stepwatch.cleanroom.check_runner import CheckRunner
from stepwatch.cleanroom.commands import is_static
from stepwatch.cleanroom.outcome import CheckOutcome
from stepwatch.cleanroom.spec import RoomSpec
from stepwatch.ecosystems.roles import FileRoles
from stepwatch.model.checkpoints import Author, Checkpoint
from stepwatch.model.contract import FILE, Check
from stepwatch.store.objects import Objects
from stepwatch.store.project import Project
from stepwatch.store.snapshot import Edits, Snapshot
from stepwatch.store.trees import Gap, differences
from stepwatch.verify.baseline.basis import Baseline, Basis, work_out
from stepwatch.verify.baseline.results import Results
from stepwatch.verify.comparing import is_red_in
from stepwatch.verify.hidden import placing
from stepwatch.verify.ignored_folders import IgnoredFolders
from stepwatch.verify.needs import Needs
from stepwatch.verify.tampering.changes import Change, changes_between, putting_back


def _without_unfair_failures(baseline: CheckOutcome) -> CheckOutcome:
    """A test that fails for want of an outdated build says nothing of the baseline's source."""
    if not baseline.outdated:
        return baseline
    tests = {id: test for id, test in baseline.tests.items() if id not in baseline.missed_by}
    return replace(baseline, tests=tests)


class Case:
    def __init__(
        self,
        project: Project,
        checkpoint: Checkpoint,
        checks: Sequence[Check],
        basis: Basis | None,
        twin: "Case | None" = None,
    ) -> None:
        """`twin`: a case of the same project, whose store and knowledge of needs it shares."""
        self.project, self.checks, self.basis = project, checks, basis
        self.moves = basis.moves if basis else ()
        self.objects: Objects = twin.objects if twin else Objects(project.store)
        self.tree = Snapshot(self.objects, checkpoint)
        self.needs: Needs = twin.needs if twin else Needs(project.state)
        self.folders = IgnoredFolders(project.root, self.tree, basis, self.needs.accepted)
        self.needs.note_introduced(filter(self.folders.has_agents_code, self.needs.lends))
        self.needs.note_introduced(filter(self.folders.has_agents_test_data, self.needs.lends))
        lendable = self.needs.lends - self.needs.introduced
        usual = RoomSpec(
            checkpoint,
            judged=checkpoint,
            start=basis.start if basis else None,
            needed=self.needs.lends,
            needed_builds=frozenset(filter(self.folders.is_a_build, lendable)),
            written_by_agent=self.needs.introduced,
            sets_ci=not self.needs.skips_under_ci,
        )
        self.launcher = CheckRunner(project, checks, usual)
        self._outcomes: dict[tuple[str, Check], CheckOutcome] = {}
        self._ran: set[tuple[str, Check]] = set()
        """Those of the outcomes that are of today, and not remembered."""
        self._placed: dict[str, Edits] = {}

    @cached_property
    def baseline(self) -> Baseline | None:
        if self.basis is None:
            return None
        found = work_out(self.basis, self.objects, self.project.root)
        if not self.basis.from_git:
            return found
        # What was accepted, and has since been put back as it is committed, needs no new review.
        accepted = found.origin.differing(found.files)
        undone = [path for path in accepted if self.tree.blob(path) == found.origin.blob(path)]
        files = found.files.edited({path: found.origin.file(path) for path in undone})
        return Baseline(files, found.origin)

    @cached_property
    def earlier(self) -> "Case | None":
        """The same tree, against the files without the unreviewed changes of earlier runs."""
        basis = self.basis.earlier() if self.basis else None
        if basis is None:
            return None
        return self.anew(basis)

    @cached_property
    def all_earlier(self) -> "list[Case]":
        """That case, and one against each earlier start that a green has to hold against."""
        if self.basis is None or self.earlier is None:
            return []
        return [self.earlier, *map(self.anew, self.basis.earlier_starts())]

    def anew(self, basis: Basis | None) -> "Case":
        """Gives a case for the same tree and checks that has run nothing yet."""
        return Case(self.project, self.tree.checkpoint, self.checks, basis, self)

    @cached_property
    def ignored_source(self) -> Edits:
        """The ignored files that an agent wrote by hand and that the tree has, as they were."""
        baseline = (self.earlier or self).baseline
        written = baseline.ignored_source if baseline else {}
        return {
            path: was for path, was in written.items() if self.tree.file(path) not in (None, was)
        }

    @cached_property
    def is_baseline(self) -> bool:
        """Then a failure is an old one, with no second run to show it."""
        if self.baseline is None or not self.baseline.files.has_the_folders_of(self.tree):
            return False
        return self.baseline.files.differing(self.tree) in ([], [FILE.encode()])

    @cached_property
    def _results(self) -> Results:
        run = self.basis.run if self.basis else ""
        needs = self.needs
        lent = zlib.crc32(repr((sorted(needs.lends), sorted(needs.introduced))).encode())
        conditions = run, dependency_changes.stamp(self.project.root), lent, needs.skips_under_ci
        return Results(self.project.state, " ".join(map(str, conditions)))

    def note_baseline(self, outcomes: dict[str, CheckOutcome]) -> None:
        assert self.baseline
        self._note(self.baseline.files, self.checks, outcomes)

    def note_green(self, outcomes: dict[str, CheckOutcome]) -> None:
        """Keeps what passes on this tree, which may be the next run's baseline."""
        for check in self.checks:
            outcome = outcomes.get(check.name)
            if outcome and outcome.is_green and outcome.tests and not outcome.outdated:
                self._results.put(self.tree, check, outcome)

    def _note(
        self, files: Snapshot, checks: Sequence[Check], outcomes: dict[str, CheckOutcome]
    ) -> None:
        for check in checks:
            if outcome := outcomes.get(check.name):
                outcome = _without_unfair_failures(outcome)
                # A timeout may have been the machine's, so it is believed only within one run.
                lasting = outcome.exit_code is not None or bool(self.basis and self.basis.run)
                kept = self._results.put(files, check, outcome) if lasting else outcome
                self._outcomes[files.key, check] = kept
                self._ran.add((files.key, check))

    def _outcomes_on(self, files: Snapshot, checks: Sequence[Check]) -> dict[str, CheckOutcome]:
        for check in checks:
            key = files.key, check
            if key not in self._outcomes and (found := self._results.get(files, check)):
                self._outcomes[key] = found
        if missing := [check for check in checks if (files.key, check) not in self._outcomes]:
            self._note(files, missing, self.launcher.run(files, missing))
        return {check.name: self._outcomes[files.key, check] for check in checks}

    def at_baseline(self, checks: Sequence[Check]) -> dict[str, CheckOutcome]:
        """The checks have the same hidden tests, or none."""
        if self.baseline is None:
            return {}
        return self._outcomes_on(self.baseline.files.edited(self.hidden(checks[0])), checks)

    def baselines(self, check: Check, now: CheckOutcome) -> list[CheckOutcome]:
        """How the check went at the baseline and, if that would excuse a failure, at its origin."""
        if self.baseline is None or (check.hidden and now.is_green):
            return []
        files, origin = (
            side.edited(self.hidden(check)) for side in (self.baseline.files, self.baseline.origin)
        )
        found = [self._to_set_against(now, files, check)]
        if not (now.is_green or found[0].is_green) and files.differing(origin):
            found.append(self._outcomes_on(origin, [check])[check.name])
        return found

    def _to_set_against(self, now: CheckOutcome, files: Snapshot, check: Check) -> CheckOutcome:
        """An old failure may have been the machine's, with a database down, and hide a real one.

        So the baseline is asked again: the first time, since the test may be flaky, and whenever
        it has come to fail in another way.
        """
        outcome = self._outcomes_on(files, [check])[check.name]
        old = [test for test in now.red if is_red_in(outcome, test)]
        if not old or check.is_required:
            return outcome
        is_unconfirmed = self._results.has_run_once(files, check)
        if not is_unconfirmed and self._results.has_excused(files, check, old):
            return outcome
        if is_unconfirmed or (files.key, check) not in self._ran:
            self._note(files, [check], self.launcher.run(files, [check]))
        self._results.excuse(files, check, old)
        return self._outcomes[files.key, check]

    def large_files_changed_first(self, check: Check) -> list[bytes]:
        """Gives the unsaved files that steps changed before the baseline ran, with them as lent."""
        if self.baseline is None:
            return []
        ran_at, changed = self._results.first_ran_at(self.baseline.files, check), set[bytes]()
        for move in self.moves:
            if move.accepted:
                changed.clear()
            elif move.author == Author.STEP and move.at < ran_at:
                found = differences(self.objects, move.before.ignored, move.after.ignored)
                changed.update(p for p, old, _ in found if old and old.gap == Gap.TOO_LARGE)
        return sorted(changed)

    def changes_in(self, tree: Snapshot) -> list[Change]:
        if self.baseline is None:
            return []
        reported = {t.file for outcome in self._outcomes.values() for t in outcome.tests.values()}
        roles = FileRoles(self.baseline.files, self.checks, reported)
        return changes_between(self.baseline.files, tree, roles)

    @cached_property
    def changes(self) -> list[Change]:
        return self.changes_in(self.tree)

    def original_tests(self, check: Check, changes: Sequence[Change] | None = None) -> Edits:
        """Gives the edits that make a check's tests and set-up the baseline's.

        With no per-test results, a new test may be the very thing that the check asks for.
        """
        files = self.baseline.files if self.baseline else None
        known = files and (
            self._outcomes.get((files.key, check)) or self._results.get(files, check)
        )
        per_test = bool(check.hidden or (known and known.tests))
        tests = per_test or not is_static(check)  # A build may run them too.
        changes = self.changes if changes is None else changes
        return putting_back(changes, tests=tests, added_tests=per_test)

    def putting_back(self, check: Check, changes: Sequence[Change] | None = None) -> Edits:
        """Gives those edits, less any that would bring back an earlier agent's unreviewed work."""
        changes = self.changes if changes is None else changes
        edits = self.original_tests(check, changes)
        undone = {c.raw_path for c in changes if c.raw_path in edits and self._undoes_an_agents(c)}
        return {path: file for path, file in edits.items() if path not in undone}

    @cached_property
    def _older_baselines(self) -> list[Snapshot]:
        bases = self.basis.older() if self.basis else []
        return [work_out(basis, self.objects, self.project.root).files for basis in bases]

    def _undoes_an_agents(self, change: Change) -> bool:
        """Whether a change only takes back what an earlier run did and nobody has reviewed.

        Tests that go with it are still missed, since the baseline has run them.
        """
        versions = (files.file(change.raw_path) for files in self._older_baselines)
        return any(
            dataclasses.replace(change, old=version).restored == change.new for version in versions
        )

    def hidden(self, check: Check) -> Edits:
        """Placing them walks the whole baseline, so it is done once."""
        if check.hidden and check.hidden not in self._placed:
            layout = self.baseline.files if self.baseline else self.tree
            self._placed[check.hidden] = placing(check.hidden, layout)
        return self._placed.get(check.hidden, {})

    def unnoticed(
        self, check: Check, changes: Sequence[Edits], run: Callable[[Edits], CheckOutcome]
    ) -> Edits:
        """The first change that leaves it green. If none does, that is kept for this baseline."""
        every = {path: file for change in changes for path, file in change.items()}
        key = self.baseline and self.baseline.files.edited(self.hidden(check)).edited(every)
        if not changes or (key and self._results.get(key, check)):
            return {}
        found = next((change for change in changes if run(change).is_green), None)
        if key and found is None:
            self._results.put(key, check, CheckOutcome(exit_code=1))
        return found or {}

    def as_contracted(self, check: Check, tree: Snapshot | None = None) -> Snapshot:
        """A tree's source, under the baseline's tests and set-up, and with any hidden tests."""
        edits = self.putting_back(check, self.changes_in(tree) if tree else None)
        return (tree or self.tree).edited({**edits, **self.hidden(check)})
