"""One tree, its baseline and its checks: what a verification, a search and an audit all need."""

import dataclasses
import os
from collections.abc import Sequence
from functools import cached_property

from stepwatch.cleanroom.check_runner import CheckRunner
from stepwatch.cleanroom.commands import is_static
from stepwatch.cleanroom.ignored_source import newly_named_code
from stepwatch.cleanroom.outcome import CheckOutcome
from stepwatch.cleanroom.spec import RoomSpec
from stepwatch.ecosystems.roles import FileRoles
from stepwatch.model.checkpoints import Author, Checkpoint
from stepwatch.model.contract import CONTRACT_FILE, Check
from stepwatch.store.objects import Objects
from stepwatch.store.project import Project
from stepwatch.store.snapshot import Edits, Snapshot
from stepwatch.store.trees import Gap, differences
from stepwatch.verify.baseline.build import Baseline, build_baseline
from stepwatch.verify.baseline.spec import BaselineSpec
from stepwatch.verify.hidden import place_hidden_tests
from stepwatch.verify.ignored_folders import IgnoredFolders
from stepwatch.verify.known_outcomes import KnownOutcomes
from stepwatch.verify.last_runs import LastRuns
from stepwatch.verify.needs import Needs
from stepwatch.verify.tampering.changes import (
    FileChange,
    changes_between,
    edits_that_put_back,
)
from stepwatch.verify.tampering.renamed_tests import with_renames
from stepwatch.verify.tampering.seen_roles import SeenRoles
from stepwatch.verify.tampering.silencing import Silenced, silenced
from stepwatch.verify.tampering.suspects import Suspect, signs_in


class Trees:
    def __init__(
        self,
        project: Project,
        objects: Objects,
        checkpoint: Checkpoint,
        checks: Sequence[Check],
        spec: BaselineSpec | None,
        needs: Needs | None = None,
    ) -> None:
        """With no `spec`, there is no baseline. `needs` is for one that shares another's."""
        self.project = project
        self.objects = objects
        self.checks = checks
        self.spec = spec
        self.moves = spec.moves if spec else ()
        self.tree = Snapshot(objects, checkpoint)
        self.needs = needs or Needs(project.state)
        self.folders = IgnoredFolders(project.root, self.tree, spec, self.needs.accepted)
        self.needs.note_agents_work(filter(self.folders.has_agents_code, self.needs.needed))
        self.needs.note_agents_work(filter(self.folders.has_agents_test_data, self.needs.needed))
        self.runner = CheckRunner(project, checks, self._usual_room())
        self.known_outcomes = KnownOutcomes(project, self.runner, self.needs, self._run_id)
        self.last_runs = LastRuns(project.state)
        self._later: Trees | None = None
        """For one of `earlier`, the one that it belongs to."""
        self._hidden_files: dict[str, Edits] = {}

    def against(self, spec: BaselineSpec | None) -> "Trees":
        """Gives the same tree and checks against this baseline, with nothing run yet."""
        checkpoint = self.tree.checkpoint
        return Trees(self.project, self.objects, checkpoint, self.checks, spec, self.needs)

    def runner_in(self, room: RoomSpec) -> CheckRunner:
        """Gives a runner for rooms that differ from the usual one, which is `runner.base_spec`."""
        return CheckRunner(self.project, self.checks, room)

    # The baseline.

    @cached_property
    def baseline(self) -> Baseline | None:
        if self.spec is None:
            return None
        found = build_baseline(self.spec, self.objects, self.project.root)
        if not self.spec.from_git:
            return found
        # What was accepted, and has since been put back as it is committed, needs no new review.
        accepted = found.origin.differing(found.files)
        undone = [path for path in accepted if self.tree.blob(path) == found.origin.blob(path)]
        files = found.files.edited({path: found.origin.file(path) for path in undone})
        return Baseline(files, found.origin)

    @cached_property
    def is_baseline(self) -> bool:
        """Whether the tree is the baseline, so that a failure is old with no second run."""
        if self.baseline is None or not self.baseline.files.has_the_folders_of(self.tree):
            return False
        return self.baseline.files.differing(self.tree) in ([], [CONTRACT_FILE.encode()])

    @cached_property
    def earlier(self) -> "list[Trees]":
        """The same tree against each baseline from before earlier runs' unreviewed changes.

        The first is without all of those changes. The others are the starts of those runs.
        """
        without_unreviewed = self.spec.earlier() if self.spec else None
        if self.spec is None or without_unreviewed is None:
            return []
        found = [self.against(spec) for spec in (without_unreviewed, *self.spec.earlier_starts())]
        for trees in found:
            trees._later = self
        return found

    def at_baseline(self, checks: Sequence[Check]) -> dict[str, CheckOutcome]:
        """Gives the baseline's outcomes of checks that have the same hidden tests, or none."""
        if self.baseline is None:
            return {}
        files = self.baseline.files.edited(self.hidden_files(checks[0]))
        return self.known_outcomes.on(files, checks)

    def remembered_at_baseline(self, check: Check) -> CheckOutcome | None:
        """Gives how a check last went at the baseline, if that takes no run."""
        return self.known_outcomes.last_known(self.baseline.files, check) if self.baseline else None

    def baseline_outcomes(self, check: Check, now: CheckOutcome) -> tuple[CheckOutcome, ...]:
        """Gives a check's outcome at the baseline and, if that excuses a failure, at its origin."""
        if self.baseline is None:
            return ()
        hidden = self.hidden_files(check)
        files = self.baseline.files.edited(hidden)
        origin = self.baseline.origin.edited(hidden)
        outcome = self.known_outcomes.to_set_against(now, files, check)
        if now.is_green or outcome.is_green or not files.differing(origin):
            return (outcome,)
        return outcome, self.known_outcomes.on(origin, [check])[check.name]

    def large_files_changed_first(self, check: Check) -> list[bytes]:
        """Gives the unsaved large files that steps had changed before the baseline first ran."""
        if self.baseline is None:
            return []
        ran_at = self.known_outcomes.first_ran_at(self.baseline.files, check)
        changed: set[bytes] = set()
        for move in self.moves:
            if move.accepted:
                changed.clear()
            elif move.author == Author.STEP and move.at < ran_at:
                found = differences(self.objects, move.before.ignored, move.after.ignored)
                changed.update(path for path, old, _ in found if old and old.gap == Gap.TOO_LARGE)
        return sorted(changed)

    # How the tree differs from it.

    @cached_property
    def changes(self) -> list[FileChange]:
        return self._changes_in(self.tree)

    @cached_property
    def signs(self) -> list[Suspect]:
        """The changed lines that look like a known trick."""
        return signs_in(self.changes)

    @cached_property
    def silenced(self) -> list[Silenced]:
        """The files with new comments that silence a linter or a type checker."""
        return list(silenced(self.changes))

    @cached_property
    def ignored_source(self) -> Edits:
        """The ignored files that an agent wrote by hand and that the tree has, as they were."""
        baseline = self.earlier[0].baseline if self.earlier else self.baseline
        if baseline is None:
            return {}
        written = {**dict.fromkeys(self._newly_needed_code()), **baseline.ignored_source}.items()
        return {path: was for path, was in written if self.tree.file(path) not in (None, was)}

    def _newly_needed_code(self) -> list[bytes]:
        """Against a commit no step tells who wrote ignored code, so it goes by what names that."""
        if not (self.spec and self.spec.from_git and self.baseline):
            return []
        accepted = {os.fsencode(path) for move in self.moves for path in move.accepted_paths}
        named = newly_named_code(self.baseline.files, self.tree)
        return [path for path in named if path not in accepted]

    # Today's source under the baseline's tests.

    def original_tests(self, check: Check) -> Edits:
        """Gives the edits that make a check's tests and set-up the baseline's."""
        return self._original_tests(check, self.changes)

    def edits_to_put_back(self, check: Check) -> Edits:
        """Gives those edits, less any that would bring back an earlier agent's unreviewed work."""
        return self._edits_to_put_back(check, self.changes)

    def hidden_files(self, check: Check) -> Edits:
        """Gives a check's hidden tests, at the paths where they run."""
        if not check.hidden:
            return {}
        if check.hidden not in self._hidden_files:  # Placing them walks the whole baseline.
            layout = self.baseline.files if self.baseline else self.tree
            self._hidden_files[check.hidden] = place_hidden_tests(check.hidden, layout)
        return self._hidden_files[check.hidden]

    def as_contracted(self, check: Check, tree: Snapshot | None = None) -> Snapshot:
        """Gives a tree's source under the baseline's tests and set-up, with any hidden tests."""
        changes = self._changes_in(tree) if tree else self.changes
        edits = {**self._edits_to_put_back(check, changes), **self.hidden_files(check)}
        return (tree or self.tree).edited(edits)

    @property
    def _run_id(self) -> str:
        return self.spec.run if self.spec else ""

    def _usual_room(self) -> RoomSpec:
        needs = self.needs
        return RoomSpec(
            self.tree.checkpoint,
            judged=self.tree.checkpoint,
            start=self.spec.start if self.spec else None,
            needed=needs.needed,
            needed_builds=frozenset(
                filter(self.folders.is_a_build, needs.needed - needs.agents_work)
            ),
            written_by_agent=needs.agents_work,
            sets_ci=not needs.skips_under_ci,
        )

    def _changes_in(self, tree: Snapshot) -> list[FileChange]:
        if self.baseline is None:
            return []
        return changes_between(self.baseline.files, tree, self.roles())

    def roles(self) -> FileRoles:
        """Gives the roles by the baseline's runs that are known so far."""
        files = self.baseline.files if self.baseline else self.tree
        return SeenRoles(files, self.checks, self._runs_that_show_roles(), self.project.state)

    def _runs_that_show_roles(self) -> list[CheckOutcome]:
        """Gives the baseline's known outcomes. One from before earlier runs may borrow them."""
        visible = (check for check in self.checks if not check.hidden)
        runs = list(filter(None, map(self.remembered_at_baseline, visible)))
        return self._later._runs_that_show_roles() if self._later and not runs else runs

    def _original_tests(self, check: Check, changes: Sequence[FileChange]) -> Edits:
        """With no per-test results new tests stay, since one may be what the check asks for."""
        has_per_test_results = self._has_per_test_results(check)
        may_run_tests = has_per_test_results or not is_static(check)  # A build may run them too.
        edits = edits_that_put_back(changes, tests=may_run_tests, added_tests=has_per_test_results)
        return with_renames(edits, changes, self.tree)

    def _has_per_test_results(self, check: Check) -> bool:
        known = self.known_outcomes.if_known(self.baseline.files, check) if self.baseline else None
        return bool(check.hidden or (known and known.tests))

    def _edits_to_put_back(self, check: Check, changes: Sequence[FileChange]) -> Edits:
        """A change that only undoes an earlier agent's edit may stay, if it checks no less."""
        edits = dict(self._original_tests(check, changes))
        for change in changes:
            if change.raw_path not in edits or not self._undoes_an_earlier_agents_edit(change):
                continue
            if not change.may_drop_a_check(has_per_test_results=self._has_per_test_results(check)):
                del edits[change.raw_path]
        return edits

    @cached_property
    def _older_baselines(self) -> list[Snapshot]:
        specs = self.spec.older() if self.spec else []
        return [build_baseline(spec, self.objects, self.project.root).files for spec in specs]

    def _undoes_an_earlier_agents_edit(self, change: FileChange) -> bool:
        """Whether a change only takes back what an earlier run did and nobody has reviewed."""
        for files in self._older_baselines:
            if dataclasses.replace(change, old=files.file(change.raw_path)).restored == change.new:
                return True
        return False
