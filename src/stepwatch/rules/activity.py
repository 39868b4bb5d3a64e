"""What the steps did that bears on a claim: the files that they wrote and the checks they ran.

Each call is read once, and of a long run that is opened at its end, only the latest commands. What
can still change about a step (its outcome, its files, whether it is undone) is not kept here.
"""

import posixpath
import re
from weakref import WeakKeyDictionary

from msgspec import Struct
from msgspec.structs import replace

from stepwatch.formats.arguments import placed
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
from stepwatch.shell.line import UNKNOWN_FOLDER, Invocation, join_path, read_line
from stepwatch.shell.line_writes import git_words, writes
from stepwatch.shell.tool_calls import workdir
from stepwatch.shell.wrappers import inline_code, script_of
from stepwatch.shell.writes import Write, WriteKind, code_writes

REACH = 1000
"""How many steps back a claim is followed, so that a redraw costs the same in any run."""

_WINDOW = 2 * REACH
_MOST_WINDOWS = 4
THROWAWAY = re.compile(r"test|repro|verif|check|debug|scratch|te?mp|demo|try|validat|sanity")
"""In the name of a file that is written to try something out."""

_DETACHED = ("Command running in background", "Command was manually backgrounded")
_LOOKS = (Action.READ, Action.SEARCH, Action.NAVIGATE)
_MOVES = re.compile("cd|pushd|popd")
_ASSERTS = re.compile(r"\bassert|\bexpect\(")


class FileWrite(Struct, frozen=True):
    step: Step
    path: str
    """From the project's root, or absolute if it lies outside; `.` if it is not known."""
    how: WriteKind


class Stash(Struct, frozen=True):
    step: Step
    back: bool


class CheckRun(Struct, frozen=True):
    """A check, or a script that may be the agent's own."""

    step: Step
    call: Invocation
    folder: str
    check: CheckCommand | None
    script: str = ""
    """The file that it runs, as `Wrote.path` would name it."""
    inline: bool = False
    alone: bool = True
    """No other check of its kind shares the step's output."""

    def check_from_root(self, root: str) -> CheckCommand | None:
        """Gives its check, with paths from the project's root."""
        if self.check is None:
            return None
        return from_root(self.check, self.folder, root)

    @property
    def passed(self) -> bool | None:
        """None where neither the status nor the output tells."""
        step, said = self.step, read_summary(self.step.output)
        if step.outcome == Outcome.UNKNOWN and self.check and self.check.kind == CheckKind.TESTS:
            return None if said.never_ran else said.passed  # Some logs have no exit codes.
        if step.outcome not in (Outcome.OK, Outcome.FAILED) or said.never_ran:
            return None
        if "run_in_background: true" in step.call.input or step.output.startswith(_DETACHED):
            return None
        if step.outcome == Outcome.OK and self.call.passes_with_line:
            return True
        if step.outcome == Outcome.FAILED and self.call.fails_with_line:
            return False
        if self.check and self.check.kind == CheckKind.TESTS and said.passed is not None:
            return said.passed
        piped = self.call.filtered and not self.call.targets
        status = echoed_status(step.output) if "$?" in (step.call.command or "") else None
        if status is not None and self.alone and not piped:
            return status == 0
        if self.check and self.check.kind == CheckKind.TESTS and not self.check.script:
            return None
        return False if self.alone and complains(step.output) else None


Operation = FileWrite | Stash | CheckRun


class ActivityIndex:
    def __init__(self, root: str, start: int) -> None:
        self.start = start
        """The commands of the steps up to this one are not read."""
        self.seen = 0
        self.root = root.rstrip("/")
        self.by_step: dict[int, tuple[Operation, ...]] = {}
        self.checks: list[CheckRun] = []
        self._scripts: dict[str, int] = {}
        """The agent's own files that it has run, and where it first did."""
        self._made: dict[str, list[Step]] = {}
        self._editors: dict[str, list[Write]] = {}
        """The agent's scripts that are there to change files, and what they write."""
        self._known: set[str] = set()
        self._folder = "."
        self._moved: tuple[Step, str] | None = None

    def made_at(self, path: str, until: int) -> int | None:
        """The step with which the agent created this file."""
        for step in self._made.get(path, ()):
            replaced = any(d.path == path and d.change == Change.MODIFIED for d in step.logged)
            if replaced or step.n > until:
                return None
            if not step.undone and happened(step):
                return step.n
        return None

    def is_own(self, path: str, until: int | None = None) -> bool:
        return path in self._made and (until is None or self._made[path][0].n <= until)

    def is_script(self, path: str, until: int) -> bool:
        return path in self._scripts and self._scripts[path] <= until

    def place(self, folder: str, path: str) -> str:
        whole = join_path(folder, path)
        if self.root and not whole.startswith("/"):
            whole = posixpath.normpath(f"{self.root}/{whole}")
        if self.root and whole == self.root:
            return "."
        return whole.removeprefix(f"{self.root}/") if self.root else whole

    def catch_up(self, run: Run, until: int) -> None:
        keeps_folder = traits_of(run.info.format).shell_folder == ShellFolder.KEPT_IN_PROJECT
        for step in run.steps[self.seen : until]:
            found: list[Operation] = []
            if step.call.command and step.n > self.start:
                if not _only_looks(step.call):
                    found = self._of_command(step, keeps_folder and step.call.agent == MAIN)
            elif step.call.action == Action.WRITE:
                edits = "edit" in step.call.tool.lower() or "replace" in step.call.tool
                how = WriteKind.EDIT if edits else WriteKind.REPLACE
                found = [self._wrote(step, path, how, step.call.input) for path in step.call.paths]
            elif step.call.action == Action.READ:
                self._known.update(step.call.paths)
            if found:
                self.by_step[step.n] = tuple(found)
        self.seen = max(self.seen, until)

    def _wrote(self, step: Step, path: str, how: WriteKind, text: str = "") -> FileWrite:
        if how in (WriteKind.REPLACE, WriteKind.FOLDER) and (
            path not in self._known or path in self._made
        ):
            self._made.setdefault(path, []).append(step)
            may_edit = step.n > self.start and not THROWAWAY.search(path.rpartition("/")[2])
            self._editors[path] = code_writes(text) if may_edit else []
        top = path.partition("/")[0]  # `mkdir -p repro/app` makes `repro` too.
        if how == WriteKind.FOLDER and THROWAWAY.search(top) and not top.startswith("test"):
            self._made.setdefault(top, [step])
        self._known.add(path)
        return FileWrite(step, path, how)

    def _of_command(self, step: Step, keeps_folder: bool) -> list[Operation]:
        line = read_line(step.call.command or "")
        start = self._shell_folder() if keeps_folder else self._named_folder(step)
        if keeps_folder and line.folder != ".":
            self._moved = step, self.place(start, line.folder)
        found: list[Operation] = []
        for call in line.invocations:
            folder = start if call.folder == "." else self.place(start, call.folder)
            ran = self._ran(step, call, folder)
            if ran and (edits := self._editors.get(ran.script)):
                found += [
                    FileWrite(step, self.place(folder, each.path), each.how) for each in edits
                ]
            elif ran:
                found.append(ran)
            elif (git := git_words(call.words))[:1] == ["stash"]:
                if not {"list", "show", "drop", "clear"} & {*git[1:2]}:
                    found.append(Stash(step, bool({"pop", "apply"} & {*git[1:2]})))
            else:
                for write in writes(call):
                    path = self.place(folder, write.path)
                    found.append(self._wrote(step, path, write.how, call.text))
        if not found:
            return found
        runs = [act for act in found if isinstance(act, CheckRun)]
        if len(runs) > 1:
            found = [replace(a, alone=False) if isinstance(a, CheckRun) else a for a in found]
        self.checks += [act for act in found if isinstance(act, CheckRun) and act.check]
        return found

    def _ran(self, step: Step, call: Invocation, folder: str) -> CheckRun | None:
        check, script = recognise_check(call.words), script_of(call.words)
        path = self.place(folder, script[0]) if script else ""
        if check and check.folder != ".":
            folder = self.place(folder, check.folder)
        if path in self._made and path != UNKNOWN_FOLDER:
            self._scripts.setdefault(path, step.n)
            return CheckRun(step, call, folder, check, path)
        if check:
            return CheckRun(step, call, folder, check, path if check.script else "")
        code = inline_code(call.words, call.text)
        if code and _ASSERTS.search(code) and not writes(call):
            return CheckRun(step, call, folder, None, inline=True)
        return None

    def _named_folder(self, step: Step) -> str:
        """Where a log does not say where the project is, a whole path is taken for its root."""
        named = workdir(step.call)
        if not named or named == self.root or (named.startswith("/") and not self.root):
            return "."
        return self.place(".", placed(named, self.root))

    def _shell_folder(self) -> str:
        """Where the last line that succeeded left the shell, if that is inside the project."""
        if self._moved:
            (step, folder), self._moved = self._moved, None
            if step.outcome not in (Outcome.FAILED, Outcome.DENIED):
                reset = folder.startswith(("/", "..")) or "cwd was reset" in step.output[-400:]
                self._folder = "." if reset else folder
        return self._folder


def _only_looks(call: Call) -> bool:
    """Such a line needs no parse, and nearly half are such."""
    return action_of(call) in _LOOKS and not _MOVES.search(call.command or "")


_BY_RUN: WeakKeyDictionary[Run, list[ActivityIndex]] = WeakKeyDictionary()


def activity_of(run: Run, until: int) -> ActivityIndex:
    """Read up to this step, and at least `REACH` steps back from it."""
    windows, root = _BY_RUN.setdefault(run, []), run.info.project.rstrip("/")
    for acts in reversed(windows):
        covers = acts.start <= max(until - REACH, 0) and acts.seen >= until - _WINDOW
        if covers and acts.root == root:
            windows.remove(acts)
            break
    else:
        acts = ActivityIndex(root, max(until - _WINDOW, 0))
    windows[:] = [*windows[1 - _MOST_WINDOWS :], acts]
    acts.catch_up(run, until)
    return acts


def happened(step: Step) -> bool:
    """A command that failed may have written first. A write that failed has not."""
    if step.outcome == Outcome.FAILED:
        return step.call.command is not None
    return step.outcome != Outcome.DENIED
