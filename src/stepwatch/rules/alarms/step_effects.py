"""What a step did, in the terms of the alarms: the files that it changed and the checks it ran."""

from msgspec import Struct

from stepwatch.model.alarm_input import StepEnded
from stepwatch.model.calls import Outcome
from stepwatch.rules.activity import (
    ActivityIndex,
    CheckRun,
    FileWrite,
    Operation,
    Stash,
    is_throwaway,
)
from stepwatch.rules.alarms.logged_tree import LoggedTree
from stepwatch.shell.checks.output import mentions_trouble, read_summary
from stepwatch.shell.git_commands import takes_files_from_git
from stepwatch.shell.line_writes import text_written
from stepwatch.shell.writes import WriteKind

_TEMPORARY = ("/tmp/", "/dev/", "/var/", "/private/")


class StepEffect(Struct, gc=False):
    """What one step did."""

    before: object
    tree: object
    """A checkpoint's tree, or what stands in for it."""
    files: tuple[str, ...] = ()
    """Those in the project that it changed; `.` where they are not known."""
    edits: tuple[str, ...] = ()
    """Of those, the agent's work: not its test scripts, nor what git has moved wholesale."""
    is_exact: bool = True
    """`tree` shows all of the change."""
    may_restore: bool = False
    """It removed files or had git fetch them, which is meant to bring an earlier state back."""
    moves_stash: bool = False
    check_runs: tuple[CheckRun, ...] = ()
    ran_stashed: bool = False
    """Its checks ran while the agent's changes were put aside."""
    ends_with_edit: bool = True
    """No test came after its change."""
    own_script: tuple[str, int] | None = None
    """A test script that it ran for the first time, and the step that wrote it."""


class StepEffectReader:
    """Works out the effect of each step, in the order in which they end."""

    def __init__(self) -> None:
        self.test_scripts: set[str] = set()
        """The agent's own, once it has run them."""
        self._logged_tree = LoggedTree()
        self._created_at: dict[str, int] = {}
        self._is_stashed = False

    def read(self, ended: StepEnded, activity: ActivityIndex) -> StepEffect:
        """Gives the effect of the next step that has ended."""
        logged_tree = self._logged_tree.sum
        effect = StepEffect(ended.before or logged_tree, ended.tree or logged_tree, ended.files)
        operations = activity.by_step.get(ended.step.n, ())
        if not (operations or ended.files or ended.logged) or _was_refused(ended):
            return effect
        writes = self._follow(effect, operations, activity)
        if ended.tree is None:
            self._take_files_from_log(effect, ended, writes, activity.root)
        elif effect.check_runs and not writes:
            effect.files = ()  # What a check leaves behind is no edit.
        if effect.files:
            if not effect.moves_stash:
                self._is_stashed = False
            self._pick_edits(effect, writes, ended.step.call.command)
        return effect

    def _follow(
        self, effect: StepEffect, operations: tuple[Operation, ...], activity: ActivityIndex
    ) -> list[FileWrite]:
        """Adds a step's stashes and checks to its effect, and gives its writes in the project."""
        writes = []
        for operation in operations:
            if isinstance(operation, Stash):
                self._is_stashed = not operation.back
                effect.moves_stash, effect.is_exact = True, False
            elif isinstance(operation, CheckRun):
                self._add_check_run(effect, operation)
            elif operation.how != WriteKind.FOLDER:
                path, n = operation.path, operation.step.n
                if operation.how == WriteKind.REPLACE and activity.is_own(path, n):
                    self._created_at.setdefault(path, n)
                if _is_in_project(path, activity.root):
                    writes.append(operation)
                    effect.ends_with_edit |= operation.how != WriteKind.REMOVE
        return writes

    def _add_check_run(self, effect: StepEffect, check_run: CheckRun) -> None:
        effect.check_runs += (check_run,)
        effect.ran_stashed = self._is_stashed
        if check_run.may_test:
            effect.ends_with_edit = False
        path = check_run.script
        if path in self._created_at and path not in self.test_scripts and is_throwaway(path):
            self.test_scripts.add(path)
            if effect.own_script is None:
                effect.own_script = path, self._created_at[path]

    def _take_files_from_log(
        self, effect: StepEffect, ended: StepEnded, writes: list[FileWrite], root: str
    ) -> None:
        """Sets the files and the tree of a step that has no checkpoint."""
        if ended.logged and ended.step.call.may_write:  # A submitted patch is no new change.
            for diff in ended.logged:
                if _is_in_project(diff.path, root):
                    effect.files += (diff.path,)
                    self._logged_tree.apply(diff, ended.step.n)
        elif writes:
            effect.files = tuple(dict.fromkeys(write.path for write in writes))
            text = _whole_text(ended, writes)
            if text:
                self._logged_tree.write(writes[0].path, text, ended.step.n)
            else:
                effect.is_exact = False
        effect.tree = self._logged_tree.sum

    def _pick_edits(self, effect: StepEffect, writes: list[FileWrite], command: str | None) -> None:
        """Sets which of the changed files are the agent's work."""
        if command:
            only_removes = {write.how for write in writes} == {WriteKind.REMOVE}
            is_by_git = takes_files_from_git(command)
            effect.may_restore = only_removes or is_by_git
            if only_removes and all(write.path in self._created_at for write in writes):
                return  # It tidies up.
            if is_by_git and all(write.path == "." for write in writes):
                return
        effect.edits = tuple(path for path in effect.files if path not in self.test_scripts)


def _was_refused(ended: StepEnded) -> bool:
    if ended.outcome == Outcome.FAILED:
        return ended.step.call.command is None
    return ended.outcome == Outcome.DENIED


def _is_in_project(path: str, root: str) -> bool:
    if not path.startswith("/"):
        return True
    return not root and not path.startswith(_TEMPORARY)  # Some formats do not name the root.


def _whole_text(ended: StepEnded, writes: list[FileWrite]) -> str:
    """Gives the text of the one file that a step replaces. Empty if its call does not hold that."""
    if len(writes) != 1 or writes[0].how != WriteKind.REPLACE:
        return ""
    call = ended.step.call
    if call.command is None:
        return call.input
    return text_written(call.command)


def passed_when_ended(ended: StepEnded, check_run: CheckRun) -> bool | None:
    """Whether a check passed, as far as was known when its step ended. None if that was not."""
    if ended.outcome == Outcome.UNKNOWN:
        if not check_run.may_test:
            return None
        return read_summary(ended.output).passed
    if ended.outcome == Outcome.OK and (
        check_run.call.passes_with_line or not mentions_trouble(ended.output)
    ):
        return True
    return check_run.passed
