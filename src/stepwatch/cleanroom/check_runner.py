"""Runs checks on a set of files. Each room is used by a child process, with its own namespace."""

import dataclasses
import os
import shlex
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from pathlib import Path

import msgspec
from msgspec.structs import replace

from stepwatch.cleanroom import library_paths
from stepwatch.cleanroom.commands import is_static, may_build
from stepwatch.cleanroom.denied_writes import DeniedWrites
from stepwatch.cleanroom.execute import execute, in_child
from stepwatch.cleanroom.outcome import CheckOutcome, as_if_strict, conclude, with_those_cut_off
from stepwatch.cleanroom.prepare import PreparedRoom, prepare_room
from stepwatch.cleanroom.probing import PLAIN, PROBES_IN_COPY, Focus, Probing
from stepwatch.cleanroom.rebuilding import rebuild_commands, with_what_it_lacked
from stepwatch.cleanroom.room import Room, remove
from stepwatch.cleanroom.spec import RoomSpec
from stepwatch.cleanroom.write_guard import guard_against, is_isolating
from stepwatch.ecosystems.reports import GarbledReport
from stepwatch.model.contract import Check
from stepwatch.model.text import one_line, path_text
from stepwatch.model.verdicts import CheckResult
from stepwatch.store.objects import Objects
from stepwatch.store.project import Project
from stepwatch.store.snapshot import Snapshot


@dataclass(frozen=True)
class CheckProgress:
    """Is told how the checks go, also from within the process that runs them."""

    ready: Callable[[PreparedRoom], None] = lambda prepared: None
    printed: Callable[[Check, str], None] = lambda check, text: None
    stage: Callable[[str], None] = lambda words: None
    red: Callable[[CheckResult], None] = lambda result: None
    """It is given a failure that is confirmed before the whole check has run."""


_SILENT = CheckProgress()


def _room_key(check: Check) -> tuple[bool, str, bool]:
    """Gives what checks must agree in to share a room."""
    return check.fresh, check.wrap, check.guard


class CheckRunner:
    """Runs a contract's checks, or some of them, on any files of one project."""

    def __init__(self, project: Project, checks: Sequence[Check], base_spec: RoomSpec) -> None:
        """`checks` are all of the contract's, since one may need what an earlier one builds."""
        self.base_spec = base_spec
        """What all its rooms have in common."""
        self._project = project
        self._checks = [check for check in checks if not check.hidden]

    def run(
        self,
        files: Snapshot,
        wanted: Sequence[Check],
        *,
        focus: Focus = PLAIN,
        progress: CheckProgress = _SILENT,
    ) -> dict[str, CheckOutcome]:
        """Gives each wanted check's outcome by its name."""
        outcomes: dict[str, CheckOutcome] = {}
        for _, alike in groupby(sorted(wanted, key=_room_key), _room_key):
            answer = in_child(partial(self._run_in_one_room, files, list(alike), focus, progress))
            outcomes |= msgspec.msgpack.decode(answer, type=dict[str, CheckOutcome])
        return outcomes

    def one(self, files: Snapshot, check: Check, focus: Focus = PLAIN) -> CheckOutcome:
        """Gives the outcome of a single check."""
        return self.run(files, [check], focus=focus)[check.name]

    def _with_builds(self, wanted: list[Check]) -> list[Check]:
        """Gives these checks and the builds that the contract has before them, in its order."""
        order = [check.run for check in self._checks]
        commands = {check.run for check in wanted}
        last = max((n for n, command in enumerate(order) if command in commands), default=0)
        builds = [
            check
            for check in self._checks[:last]
            if may_build(check) and check.run not in commands
            if _room_key(check) == _room_key(wanted[0])
        ]

        def position(check: Check) -> int:
            return order.index(check.run) if check.run in order else last

        return sorted([*builds, *wanted], key=position)

    def _run_in_one_room(
        self,
        files: Snapshot,
        wanted: list[Check],
        focus: Focus,
        progress: CheckProgress,
    ) -> bytes:
        """Gives the outcomes, encoded for the parent process."""
        spec = dataclasses.replace(
            self.base_spec,
            checkpoint=files.checkpoint,
            edits=files.edits,
            fresh=wanted[0].fresh,
            for_container=bool(wanted[0].wrap),
        )
        room = _RoomInUse(self._project, spec, wanted[0])
        progress.ready(room.prepared)
        outcomes = {}
        try:
            build_failure = room.rebuild_outdated(wanted, progress)
            room.redirect_own_installs(wanted, progress)
            for check in self._with_builds(wanted):
                if check in wanted:
                    outcome = room.run_check(check, focus, progress)
                    outcomes[check.name] = replace(outcome, build_failure=build_failure)
                else:
                    room.run_build(check, progress)
        finally:
            if any(check.hidden for check in wanted):
                room.remove_edits()
        return msgspec.msgpack.encode(outcomes)


class _RoomInUse:
    """A room that this process has prepared and guarded, for checks with the same `_room_key`."""

    def __init__(self, project: Project, spec: RoomSpec, first: Check) -> None:
        self._room = room = Room(project)
        self._spec = spec
        with closing(Objects(project.store)) as objects:
            prepared = prepare_room(room, objects, spec)
        guard = prepared.guard
        if prepared.isolation == "copy" and first.guard and not is_isolating(first.wrap, room.tree):
            guard = guard_against(prepared.users_folders, prepared.link_names, room)
        self._denied = None
        if spec.traces_writes and guard.kind:
            self._denied = DeniedWrites(guard, room)
            guard = self._denied.guard
        self.prepared = dataclasses.replace(prepared, guard=guard)
        self._setups: dict[str, CheckOutcome] = {}
        """The set-up commands that have run here."""

    def rebuild_outdated(self, checks: list[Check], progress: CheckProgress) -> str:
        """Builds what is outdated, unless the checks build for themselves. Says how that failed."""
        users = [each for each in checks if not (is_static(each) or each.setup or each.fresh)]
        if not users:
            return ""
        failure = ""
        outdated, root = self.prepared.outdated, self.prepared.folder
        for command in rebuild_commands(outdated, self._spec.needed, root, users[0]):
            progress.stage("building what is older than its source")
            done = self._execute(users[0], command)
            if not done.is_green:
                failure = f"`{command.partition(' && ')[2]}` failed: {one_line(done.last_words)}"
        return failure

    def redirect_own_installs(self, checks: list[Check], progress: CheckProgress) -> None:
        """Keeps checks from importing an install of the project in place of the copy's source."""

        def install(check: Check, command: str) -> str:
            progress.stage("installing what is older than its source")
            done = self._execute(check, command)
            if done.is_green:
                return ""
            return done.last_words or f"exit {done.exit_code}"

        for installs in self.prepared.own_installs:
            users = [each for each in checks if not (is_static(each) or each.setup)]
            users = [each for each in users if not installs.are_replaced_by(each.run)]
            variables = installs.redirect(partial(install, users[0]) if users else None)
            self.prepared = dataclasses.replace(self.prepared, env=self.prepared.env | variables)

    def run_build(self, check: Check, progress: CheckProgress) -> None:
        """Runs a check only for what it leaves behind."""
        self._with_refusals(self._run_once(check, PLAIN, progress))

    def run_check(self, check: Check, focus: Focus, progress: CheckProgress) -> CheckOutcome:
        """Runs a check, and notes in its outcome what the room denied it or lacked."""
        prepared = self.prepared
        outcome = self._run_once(check, focus, progress)
        if focus.only is None:
            outcome = with_those_cut_off(outcome, lambda tests: self._run_once(check, Focus(tests)))
        outcome = self._with_refusals(prepared.guard.with_denials(outcome))
        denied = self._denied.first() if self._denied else None
        if denied:
            outcome = prepared.guard.as_blocked(outcome, path_text(os.fsencode(denied)))
        return with_what_it_lacked(outcome, prepared.left_out, prepared.outdated, prepared.folder)

    def remove_edits(self) -> None:
        """Takes hidden tests out of the room, where an agent could find them."""
        for path in self._spec.edits:
            for root in (self.prepared.folder, self._room.tree):
                remove(os.fsencode(root) + b"/" + path)

    def _with_refusals(self, outcome: CheckOutcome) -> CheckOutcome:
        """Gives the outcome, or an error if the check tried to import an outdated install."""
        for installs in self.prepared.own_installs:
            refusal = installs.take_refusal()
            if refusal:
                outcome = replace(outcome, error=refusal, tests={})
        return outcome

    def _run_once(
        self, check: Check, focus: Focus, progress: CheckProgress = _SILENT
    ) -> CheckOutcome:
        progress.printed(check, "")
        if check.setup:
            if check.setup not in self._setups:
                command = self._in_copy(check, check.setup)
                self._setups[check.setup] = self._execute(check, command, progress)
            if not self._setups[check.setup].is_green:
                return _as_failed_setup(self._setups[check.setup])
        outcome = self._run_with_probes(check, focus, progress)
        return as_if_strict(outcome) if check.lenient else outcome

    def _run_with_probes(self, check: Check, focus: Focus, progress: CheckProgress) -> CheckOutcome:
        env = self.prepared.env
        drops_paths = not check.wrap and library_paths.may_be_dropped(env, check.run)
        # An agent could find hidden tests there, and a container sees only the copy.
        compiled = None if check.hidden or check.wrap else self._room.compiled
        folder = self._probes_folder(check)
        probing = Probing(folder, self.prepared.folder, focus, drops_paths, compiled)
        command = self._in_copy(check, check.run)
        if check.lenient:
            command = f"export STEPWATCH_LENIENT=1\n{command}"
        if "CI" not in env:  # The probes' script sets it, for a container's sake.
            command = f"unset CI\n{command}"
        started = time.time()
        try:
            done = self._execute(check, probing.script(command), progress, probing.output)
            if done.exit_code is None:
                return done
            reports = probing.reports(check.run, started, check.junit)
            watched = probing.watched(started, check.coverage)
        except GarbledReport as error:
            why = conclude(done.exit_code or 0, done.output, done.seconds, ()).error
            return replace(done, error=why or f"its report cannot be read: {one_line(str(error))}")
        finally:
            remove(probing.folder)
        return replace(
            conclude(done.exit_code, done.output, done.seconds, reports), watched=watched
        )

    def _execute(
        self, check: Check, script: str, progress: CheckProgress = _SILENT, copy: Path | None = None
    ) -> CheckOutcome:
        """Runs a script with a check's `wrap` and timeout."""
        if check.wrap:
            script = f"{check.wrap} sh -c {shlex.quote(script)}"
        printed = partial(progress.printed, check)
        return execute(script, check.timeout, self.prepared, sys.stdin.fileno(), printed, copy)

    def _in_copy(self, check: Check, command: str) -> str:
        """Gives a command with the project's paths turned to the copy. A container has its own."""
        if check.wrap:
            return command
        return os.fsdecode(self.prepared.paths.settings(os.fsencode(command)))

    def _probes_folder(self, check: Check) -> Path:
        if not check.wrap:
            return Path(tempfile.mkdtemp(dir=self._room.scratch))
        folder = self.prepared.folder / PROBES_IN_COPY
        remove(folder)
        folder.mkdir()
        (folder / ".gitignore").write_text("*\n")
        return folder


def _as_failed_setup(setup: CheckOutcome) -> CheckOutcome:
    why = setup.error
    if not why:
        last_line = one_line(setup.output.strip().rpartition("\n")[2])
        why = f"exit {setup.exit_code}: {last_line}".removesuffix(": ")
    return replace(setup, error=f"its set-up command failed: {why}")
