"""The files that the steps wrote and the checks that they ran, going by their calls.

Each call is read once. What can still change about a step (its outcome, its files, whether it is
undone) is not kept here, but looked up in the step.
"""

import posixpath
import re

from msgspec import Struct
from msgspec.structs import replace

from stepwatch.formats.calls import project_path
from stepwatch.formats.registry import traits_of
from stepwatch.formats.traits import ShellFolder
from stepwatch.model.calls import MAIN, Action, Call, Outcome
from stepwatch.model.diffs import Change
from stepwatch.model.rows import Step
from stepwatch.model.run import Run
from stepwatch.shell.actions import action_of
from stepwatch.shell.checks.output import complains, echoed_status, read_summary
from stepwatch.shell.checks.recognition import CheckCommand, CheckKind, recognise_check
from stepwatch.shell.checks.suites import from_root
from stepwatch.shell.git_commands import StashMove, stash_move
from stepwatch.shell.line import UNKNOWN_FOLDER, Invocation, join_path, read_line
from stepwatch.shell.line_writes import writes
from stepwatch.shell.tool_calls import folder_was_reset, runs_detached, workdir
from stepwatch.shell.wrappers import inline_code, script_of
from stepwatch.shell.writes import Write, WriteKind, code_writes

MAX_STEPS_BACK = 1000
"""How far back a claim is followed, so that a redraw costs the same in any run."""

_WINDOW = 2 * MAX_STEPS_BACK
_MAX_WINDOWS = 4
_THROWAWAY = re.compile(r"test|repro|verif|check|debug|scratch|te?mp|demo|try|validat|sanity")
_LOOKS = (Action.READ, Action.SEARCH, Action.NAVIGATE)
_ASSERTS = re.compile(r"\bassert|\bexpect\(")


class FileWrite(Struct, frozen=True):
    """A step writes or removes one file."""

    step: Step
    path: str
    """From the project's root, or absolute if it lies outside; `.` if it is not known."""
    how: WriteKind


class Stash(Struct, frozen=True):
    """A step puts the agent's changes aside, or brings them back."""

    step: Step
    back: bool


class CheckRun(Struct, frozen=True):
    """A step runs a check, or a script that may be the agent's own."""

    step: Step
    call: Invocation
    folder: str
    check: CheckCommand | None
    script: str = ""
    """The file that it runs, as `FileWrite.path` would name it."""
    inline: bool = False
    """The script is written on the command line."""
    alone: bool = True
    """No other check shares the step's output."""

    def check_from_root(self, root: str) -> CheckCommand | None:
        """Gives its check, with paths from the project's root."""
        if self.check is None:
            return None
        return from_root(self.check, self.folder, root)

    @property
    def runs_test_suite(self) -> bool:
        """Whether it is a check that is known to run tests."""
        return self.check is not None and self.check.kind == CheckKind.TESTS

    @property
    def may_test(self) -> bool:
        """Whether it runs tests, or a script that may stand in for them."""
        return self.check is None or self.check.kind == CheckKind.TESTS

    @property
    def passed(self) -> bool | None:
        """Whether it passed. None where neither the status nor the output tells."""
        step = self.step
        summary = read_summary(step.output)
        if summary.never_ran:
            return None
        if step.outcome == Outcome.UNKNOWN and self.runs_test_suite:
            return summary.passed  # Some logs have no exit codes.
        if step.outcome not in (Outcome.OK, Outcome.FAILED):
            return None
        if runs_detached(step.call, step.output):
            return None
        if step.outcome == Outcome.OK and self.call.passes_with_line:
            return True
        if step.outcome == Outcome.FAILED and self.call.fails_with_line:
            return False
        if self.runs_test_suite and summary.passed is not None:
            return summary.passed
        return self._passed_without_summary()

    def _passed_without_summary(self) -> bool | None:
        """Goes by a status that the line echoes, or by a complaint in the output."""
        if not self.alone:
            return None
        output = self.step.output
        is_piped = self.call.filtered and not self.call.targets
        if not is_piped and "$?" in (self.step.call.command or ""):
            status = echoed_status(output)
            if status is not None:
                return status == 0
        if self.check and self.runs_test_suite and not self.check.script:
            return None
        if complains(output):
            return False
        return None


Operation = FileWrite | Stash | CheckRun


class ActivityIndex:
    """The operations of a run's steps. Commands are read only after the step `start`."""

    def __init__(self, root: str, start: int) -> None:
        self.root = root
        """The project's folder. Empty if the log does not name it."""
        self.start = start
        self.steps_read = 0
        self.by_step: dict[int, tuple[Operation, ...]] = {}
        self.checks: list[CheckRun] = []
        self._created: dict[str, list[Step]] = {}
        """By path: the steps that wrote all of a file which the agent had not seen before."""
        self._first_run: dict[str, int] = {}
        """By path: the step at which the agent first ran a file of its own."""
        self._editing_scripts: dict[str, list[Write]] = {}
        """The agent's scripts that are there to change files, and what they write."""
        self._seen_paths: set[str] = set()
        self._shell_folder = "."
        self._last_move: tuple[Step, str] | None = None
        """A step that changed the folder, and where to. It counts only if the step succeeded."""

    def created_at(self, path: str, until: int) -> int | None:
        """Gives the step with which the agent created a file, if that step still stands."""
        for step in self._created.get(path, ()):
            existed = any(d.path == path and d.change == Change.MODIFIED for d in step.logged)
            if existed or step.n > until:
                return None
            if not step.undone and may_have_run(step):
                return step.n
        return None

    def is_own(self, path: str, until: int) -> bool:
        """Whether the agent had created this file by that step."""
        return path in self._created and self._created[path][0].n <= until

    def is_own_script(self, path: str, until: int) -> bool:
        """Whether the agent had created and run this file by that step."""
        return path in self._first_run and self._first_run[path] <= until

    def project_path(self, folder: str, path: str) -> str:
        """Gives a path from the project's root, or whole if it lies outside."""
        whole = join_path(folder, path)
        if not self.root:
            return whole
        if not whole.startswith("/"):
            whole = posixpath.normpath(f"{self.root}/{whole}")
        if whole == self.root:
            return "."
        return whole.removeprefix(f"{self.root}/")

    def catch_up(self, run: Run, until: int) -> None:
        """Reads the steps up to this one that have not been read yet."""
        keeps_folder = traits_of(run.info.format).shell_folder == ShellFolder.KEPT_IN_PROJECT
        for step in run.steps[self.steps_read : until]:
            operations: list[Operation] = []
            if step.call.command and step.n > self.start:
                operations = self._read_command(step, keeps_folder and step.call.agent == MAIN)
            elif step.call.action == Action.WRITE:
                how = _write_kind(step.call)
                for path in step.call.paths:
                    operations.append(self._note_write(step, path, how, step.call.input))
            elif step.call.action == Action.READ:
                self._seen_paths.update(step.call.paths)
            if operations:
                self.by_step[step.n] = tuple(operations)
        self.steps_read = max(self.steps_read, until)

    def _note_write(self, step: Step, path: str, how: WriteKind, text: str) -> FileWrite:
        is_new = path not in self._seen_paths or path in self._created
        if is_new and how in (WriteKind.REPLACE, WriteKind.FOLDER):
            self._created.setdefault(path, []).append(step)
            self._editing_scripts[path] = []
            if step.n > self.start and not is_throwaway(path):
                self._editing_scripts[path] = code_writes(text)
        if how == WriteKind.FOLDER:
            top = path.partition("/")[0]  # To make `repro/app` makes `repro` too.
            if is_throwaway(top) and not top.startswith("test"):
                self._created.setdefault(top, [step])
        self._seen_paths.add(path)
        return FileWrite(step, path, how)

    def _read_command(self, step: Step, keeps_folder: bool) -> list[Operation]:
        line = read_line(step.call.command or "")
        if line.folder == "." and action_of(step.call) in _LOOKS:
            return []
        if keeps_folder:
            start = self._kept_folder()
            if line.folder != ".":
                self._last_move = step, self.project_path(start, line.folder)
        else:
            start = self._named_folder(step)
        operations = []
        for call in line.invocations:
            folder = start
            if call.folder != ".":
                folder = self.project_path(start, call.folder)
            operations += self._read_invocation(step, call, folder)
        operations = _with_shared_output_marked(operations)
        self.checks += [each for each in operations if isinstance(each, CheckRun) and each.check]
        return operations

    def _read_invocation(self, step: Step, call: Invocation, folder: str) -> list[Operation]:
        check_run = self._as_check_run(step, call, folder)
        if check_run:
            edits = self._editing_scripts.get(check_run.script)
            if not edits:
                return [check_run]
            return [FileWrite(step, self.project_path(folder, e.path), e.how) for e in edits]
        move = stash_move(call.words)
        if move:
            return [Stash(step, back=move == StashMove.BACK)]
        return [
            self._note_write(step, self.project_path(folder, write.path), write.how, call.text)
            for write in writes(call)
        ]

    def _as_check_run(self, step: Step, call: Invocation, folder: str) -> CheckRun | None:
        check = recognise_check(call.words)
        script = script_of(call.words)
        path = self.project_path(folder, script[0]) if script else ""
        if check and check.folder != ".":
            folder = self.project_path(folder, check.folder)
        if path in self._created and path != UNKNOWN_FOLDER:
            self._first_run.setdefault(path, step.n)
            return CheckRun(step, call, folder, check, path)
        if check:
            return CheckRun(step, call, folder, check, path if check.script else "")
        if _ASSERTS.search(inline_code(call.words, call.text)) and not writes(call):
            return CheckRun(step, call, folder, None, inline=True)
        return None

    def _named_folder(self, step: Step) -> str:
        """Gives the folder that a call names beside its command."""
        named = workdir(step.call)
        if named in ("", self.root):
            return "."
        if named.startswith("/") and not self.root:
            return "."  # The log does not say where the project is, so this is taken for its root.
        return self.project_path(".", project_path(named, self.root))

    def _kept_folder(self) -> str:
        """Gives where the last line that succeeded left the shell, or the root if outside."""
        if self._last_move:
            step, folder = self._last_move
            self._last_move = None
            if step.outcome not in (Outcome.FAILED, Outcome.DENIED):
                is_reset = folder.startswith(("/", "..")) or folder_was_reset(step.output)
                self._shell_folder = "." if is_reset else folder
        return self._shell_folder


def _write_kind(call: Call) -> WriteKind:
    """Tells by a file tool's name whether it changes a part of a file or writes all of it."""
    if "edit" in call.tool.lower() or "replace" in call.tool:
        return WriteKind.EDIT
    return WriteKind.REPLACE


def _with_shared_output_marked(operations: list[Operation]) -> list[Operation]:
    """Marks the checks of one step as not alone, if there are several."""
    if sum(isinstance(each, CheckRun) for each in operations) < 2:
        return operations
    return [replace(o, alone=False) if isinstance(o, CheckRun) else o for o in operations]


class ActivityWindows:
    """The few stretches of a run that were last asked about.

    A long run that is opened at its end is thus not read from its start.
    """

    def __init__(self) -> None:
        self._windows: list[ActivityIndex] = []
        """The one that was used last comes last."""

    def ending_at(self, root: str, until: int) -> ActivityIndex:
        """Gives a window that starts early enough for that step, and has got near it."""
        latest_start = max(until - MAX_STEPS_BACK, 0)
        for window in reversed(self._windows):
            is_near = window.steps_read >= until - _WINDOW
            if is_near and window.start <= latest_start and window.root == root:
                self._windows.remove(window)
                break
        else:
            window = ActivityIndex(root, max(until - _WINDOW, 0))
        self._windows.append(window)
        del self._windows[:-_MAX_WINDOWS]
        return window


def activity_of(run: Run, until: int) -> ActivityIndex:
    """Gives the operations up to this step, and at least `MAX_STEPS_BACK` steps back from it."""
    activity = run.index(ActivityWindows).ending_at(run.info.project.rstrip("/"), until)
    activity.catch_up(run, until)
    return activity


def may_have_run(step: Step) -> bool:
    """Whether a step may have had an effect. A failed command may, and a failed tool has not."""
    if step.outcome == Outcome.FAILED:
        return step.call.command is not None
    return step.outcome != Outcome.DENIED


def is_throwaway(path: str) -> bool:
    """Whether a file or folder is named like one that is made to try something out."""
    return bool(_THROWAWAY.search(path.rpartition("/")[2]))
