"""Runs checks on a set of files. Each launch is a child process, with a namespace of its own."""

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
from typing import NoReturn

import msgspec
from msgspec.structs import replace

from stepwatch import processes
from stepwatch.cleanroom import library_paths
from stepwatch.cleanroom.commands import is_static, may_build
from stepwatch.cleanroom.denied_writes import DeniedWrites
from stepwatch.cleanroom.execute import Cancelled, execute
from stepwatch.cleanroom.outcome import CheckOutcome, as_if_strict, conclude, with_those_cut_off
from stepwatch.cleanroom.prepare import PreparedRoom, prepare_room
from stepwatch.cleanroom.probing import INSIDE, Probing
from stepwatch.cleanroom.rebuilding import rebuild_commands, with_what_it_lacked
from stepwatch.cleanroom.reinstalling import Reinstalling, installs_for_itself
from stepwatch.cleanroom.room import Room, remove
from stepwatch.cleanroom.spec import RoomSpec
from stepwatch.cleanroom.write_guard import guard_against, is_isolating
from stepwatch.ecosystems.reports import GarbledReport, Test
from stepwatch.errors import StepwatchError
from stepwatch.model.contract import Check
from stepwatch.model.text import one_line, path_text
from stepwatch.store.objects import Objects
from stepwatch.store.project import Project
from stepwatch.store.snapshot import Snapshot

_CANCELLED = 75


@dataclass(frozen=True)
class CheckProgress:
    """Hears how the checks go, also from within the process that runs them."""

    ready: Callable[[PreparedRoom], None] = lambda setting: None
    printed: Callable[[Check, str], None] = lambda check, text: None
    stage: Callable[[str], None] = lambda words: None


def in_child(work: Callable[[], bytes]) -> bytes:
    reading, writing = os.pipe()
    if (child := os.fork()) == 0:
        _serve(work, writing)
    os.close(writing)
    with os.fdopen(reading, "rb") as answer:
        data = answer.read()
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    if code == _CANCELLED:
        raise Cancelled
    if code:
        processes.end(processes.descendants(os.getpid()), grace=1.0)
        raise StepwatchError(data.decode(errors="replace") or "its process was ended")
    return data


def _serve(work: Callable[[], bytes], writing: int) -> NoReturn:
    code, data = 1, b""
    try:
        processes.adopt_orphans()
        data, code = work(), 0
    except (Cancelled, BrokenPipeError):
        code = _CANCELLED
    except Exception as error:
        known = isinstance(error, OSError | StepwatchError)
        data = (str(error) if known else repr(error)).encode(errors="replace")
    finally:
        try:
            with os.fdopen(writing, "wb") as answer:
                answer.write(data)
        finally:
            os._exit(code)


def _room_of(check: Check) -> tuple[bool, str, bool]:
    return check.fresh, check.wrap, check.guard


class CheckRunner:
    def __init__(self, project: Project, checks: Sequence[Check], usual: RoomSpec) -> None:
        """`checks`: all of the contract's, since one may need what an earlier one builds.

        `usual`: what all its rooms have in common.
        """
        self.base_spec = usual
        self._project, self._checks = project, [check for check in checks if not check.hidden]

    def run(
        self,
        files: Snapshot,
        wanted: Sequence[Check],
        *,
        only: Sequence[Test] | None = None,
        audience: CheckProgress | None = None,
    ) -> dict[str, CheckOutcome]:
        outcomes: dict[str, CheckOutcome] = {}
        for _, alike in groupby(sorted(wanted, key=_room_of), _room_of):
            some = list(alike)

            def work(some: list[Check] = some) -> bytes:
                return msgspec.msgpack.encode(
                    self._work(files, some, only, audience or CheckProgress())
                )

            outcomes |= msgspec.msgpack.decode(in_child(work), type=dict[str, CheckOutcome])
        return outcomes

    def one(
        self, files: Snapshot, check: Check, only: Sequence[Test] | None = None
    ) -> CheckOutcome:
        return self.run(files, [check], only=only)[check.name]

    def _with_builds(self, wanted: list[Check]) -> list[Check]:
        commands = [check.run for check in wanted]
        last = max((n for n, c in enumerate(self._checks) if c.run in commands), default=0)
        builds = [c for c in self._checks[:last] if may_build(c) and c.run not in commands]
        builds = [check for check in builds if _room_of(check) == _room_of(wanted[0])]
        order = [check.run for check in self._checks]
        return sorted(
            [*builds, *wanted], key=lambda c: order.index(c.run) if c.run in order else last
        )

    def _work(
        self,
        files: Snapshot,
        wanted: list[Check],
        only: Sequence[Test] | None,
        audience: CheckProgress,
    ) -> dict[str, CheckOutcome]:
        room, first = Room(self._project), wanted[0]
        layout = dataclasses.replace(self.base_spec, checkpoint=files.checkpoint, edits=files.edits)
        layout = dataclasses.replace(layout, fresh=first.fresh, for_container=bool(first.wrap))
        with closing(Objects(self._project.store)) as objects:
            setting = prepare_room(room, objects, layout)
        if setting.isolation == "copy" and first.guard and not is_isolating(first.wrap, room.tree):
            guard = guard_against(setting.users_folders, setting.link_names, room)
            setting = dataclasses.replace(setting, guard=guard)
        denied = None
        if layout.traces_writes and setting.guard.kind:
            denied = DeniedWrites(setting.guard, room)
            setting = dataclasses.replace(setting, guard=denied.guard)
        audience.ready(setting)
        outcomes, set_up = {}, dict[str, CheckOutcome]()
        try:
            build_failure = _rebuild(wanted, setting, layout, room, audience)
            reinstalling = Reinstalling(setting, room.scratch)
            variables = reinstalling.variables(_installer(wanted, setting, room, audience))
            setting = dataclasses.replace(setting, env=setting.env | variables)
            for check in self._with_builds(wanted):
                place = _Place(check, setting, room.scratch, audience)
                outcome = place.run(set_up, only if check in wanted else None)
                if check in wanted and only is None:
                    quietly = dataclasses.replace(place, audience=CheckProgress())
                    outcome = with_those_cut_off(outcome, partial(quietly.run, set_up))
                outcome = reinstalling.judged(setting.guard.judged(outcome))
                if check in wanted and denied and (first_denied := denied.first()):
                    outcome = setting.guard.blocked(outcome, path_text(os.fsencode(first_denied)))
                if check in wanted:
                    missing = setting.left_out, setting.outdated, setting.folder
                    outcome = with_what_it_lacked(outcome, *missing)
                    outcomes[check.name] = replace(outcome, build_failure=build_failure)
        finally:
            if any(check.hidden for check in wanted):
                for path in files.edits:
                    remove(os.fsencode(setting.folder) + b"/" + path)
                    remove(os.fsencode(room.tree) + b"/" + path)
        return outcomes


def _rebuild(
    wanted: list[Check],
    setting: PreparedRoom,
    layout: RoomSpec,
    room: Room,
    audience: CheckProgress,
) -> str:
    """Builds what is outdated, unless the checks build for themselves. Says how that failed."""
    check = next((c for c in wanted if not (is_static(c) or c.setup or c.fresh)), None)
    if check is None:
        return ""
    failure = ""
    for command in rebuild_commands(setting.outdated, layout.needed, setting.folder, check):
        audience.stage("building what is older than its source")
        done = _Place(check, setting, room.scratch, CheckProgress()).execute(command)
        if not done.is_green:
            last = done.error or done.text.strip().rpartition("\n")[2]
            failure = f"`{command.partition(' && ')[2]}` failed: {one_line(last)}"
    return failure


def _installer(
    wanted: list[Check], setting: PreparedRoom, room: Room, audience: CheckProgress
) -> Callable[[str], CheckOutcome] | None:
    """Gives what runs a new install of the project, unless no check has a use for one."""
    if not setting.installs:
        return None
    check = next((c for c in wanted if not (is_static(c) or installs_for_itself(c))), None)
    if check is None:
        return None
    place = _Place(check, setting, room.scratch, CheckProgress())

    def install(command: str) -> CheckOutcome:
        audience.stage("installing what is older than its source")
        return place.execute(command)

    return install


@dataclass(frozen=True)
class _Place:
    check: Check
    setting: PreparedRoom
    scratch: Path
    audience: CheckProgress

    def execute(self, script: str) -> CheckOutcome:
        check = self.check
        if check.wrap:
            script = f"{check.wrap} sh -c {shlex.quote(script)}"

        def printed(text: str) -> None:
            self.audience.printed(check, text)

        return execute(script, check.timeout, self.setting, sys.stdin.fileno(), printed)

    def run(self, set_up: dict[str, CheckOutcome], only: Sequence[Test] | None) -> CheckOutcome:
        """`set_up`: the set-up commands that have run in this room."""
        check = self.check
        self.audience.printed(check, "")
        if check.setup:
            done = set_up[check.setup] = set_up.get(check.setup) or self.execute(
                self._in_copy(check.setup)
            )
            if not done.is_green:
                last = one_line(done.output.strip().rpartition("\n")[2])
                why = done.error or f"exit {done.exit_code}{f': {last}' if last else ''}"
                return replace(done, error=f"its set-up command failed: {why}")
        drops = not check.wrap and library_paths.may_be_dropped(self.setting.env, check.run)
        probing, started = Probing(self._probes_folder(), self.setting.folder, drops), time.time()
        command = "export STEPWATCH_LENIENT=1\n" * check.lenient + self._in_copy(check.run)
        if "CI" not in self.setting.env:  # The script sets it, for a container's sake.
            command = f"unset CI\n{command}"
        try:
            done = self.execute(probing.script(command, only))
            if done.exit_code is None:
                return done
            reports = probing.reports(check.run, started, check.junit)
        except GarbledReport as error:
            why = conclude(done.exit_code or 0, done.output, done.seconds, ()).error
            return replace(done, error=why or f"its report cannot be read: {one_line(str(error))}")
        finally:
            remove(self.setting.folder / INSIDE if check.wrap else probing.folder)
        outcome = conclude(done.exit_code, done.output, done.seconds, reports)
        return as_if_strict(outcome) if check.lenient else outcome

    def _in_copy(self, command: str) -> str:
        """Gives a command with the project's paths turned to the copy. A container has its own."""
        if self.check.wrap:
            return command
        return os.fsdecode(self.setting.moves.settings(os.fsencode(command)))

    def _probes_folder(self) -> Path:
        if not self.check.wrap:
            return Path(tempfile.mkdtemp(dir=self.scratch))
        remove(folder := self.setting.folder / INSIDE)
        folder.mkdir()
        (folder / ".gitignore").write_text("*\n")
        return folder
