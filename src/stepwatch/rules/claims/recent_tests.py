"""The tests that the agent had run when a turn ended, found by looking back from there."""

from collections.abc import Iterator
from itertools import islice

from msgspec import Struct
from msgspec.structs import replace

from stepwatch.model.rows import Step
from stepwatch.model.run import Run, TurnEnd
from stepwatch.model.text import one_line
from stepwatch.rules.activity import (
    MAX_STEPS_BACK,
    ActivityIndex,
    CheckRun,
    FileWrite,
    Operation,
    Stash,
    activity_of,
    is_throwaway,
    may_have_run,
)
from stepwatch.shell.checks.output import read_summary
from stepwatch.shell.checks.recognition import CheckCommand
from stepwatch.shell.checks.suites import agreed, is_whole
from stepwatch.shell.file_kinds import may_be_code
from stepwatch.shell.wrappers import script_of
from stepwatch.shell.writes import WriteKind

_MAX_FRESH_RUNS = 30
_MAX_NAME_LENGTH = 60


class AgentTestRun(Struct, frozen=True):
    """One run of tests by the agent."""

    check_run: CheckRun
    is_whole: bool
    """It is the project's whole suite."""
    written: int | None
    """The step that wrote it, if it is the agent's own."""
    stashed: bool
    """It ran while the agent's changes were put aside."""

    @property
    def step(self) -> Step:
        return self.check_run.step

    @property
    def is_own_script(self) -> bool:
        """Whether it is the agent's own program, in which no runner of the project's has a say."""
        return self.written is not None and (self.check_run.inline or bool(self.check_run.script))

    @property
    def words(self) -> str:
        """A short name for the command, without the options that do not choose tests."""
        check_run = self.check_run
        if check_run.check and not self.is_own_script:
            name = _check_name(check_run, check_run.check)
        elif check_run.script:
            name = check_run.script
        else:
            program, *rest = check_run.call.words
            option = next((word for word in rest if word in ("-c", "-e")), "-")
            name = f"{program.rpartition('/')[2]} {option}"
        return one_line(name, _MAX_NAME_LENGTH)


def _check_name(check_run: CheckRun, check: CheckCommand) -> str:
    words = check_run.call.words
    parts = [check.tool]
    if check.script:
        parts = script_of(words)[:1] or [words[0].rpartition("/")[2]]
    elif check.task:
        if "run" in words[: len(words) - len(check.paths)]:
            parts.append("run")
        parts.append(check.task)
    parts += [*check.paths, *check.filters]
    if check_run.folder != "." and not check.paths:
        parts.append(f"in {check_run.folder}")
    return " ".join(parts)


class RecentTests(Struct, frozen=True):
    """The agent's runs of tests since its last change."""

    fresh: tuple[AgentTestRun, ...]
    """The newest first."""
    last_change: int | None


def recent_tests(run: Run, turn: TurnEnd) -> RecentTests:
    """Gives the tests that ran on the files as a turn left them."""
    fresh: list[AgentTestRun] = []
    for each in tests_and_changes(run, turn):
        if isinstance(each, Step):
            return RecentTests(tuple(fresh), each.n)
        if not each.stashed:
            fresh.append(each)
        if len(fresh) == _MAX_FRESH_RUNS:
            break
    return RecentTests(tuple(fresh), None)


def earlier_test_runs(run: Run, turn: TurnEnd) -> Iterator[AgentTestRun]:
    """Yields each run of tests up to a turn's end, the newest first."""
    return (each for each in tests_and_changes(run, turn) if isinstance(each, AgentTestRun))


def tests_and_changes(run: Run, turn: TurnEnd) -> Iterator[AgentTestRun | Step]:
    """Yields each run of tests and each step that changed what tests may notice, newest first."""
    walk = _BackwardWalk(run, turn.step)
    for step in islice(run.lineage(turn.step), MAX_STEPS_BACK):
        operations = walk.activity.by_step.get(step.n, ())
        if (operations or step.files) and not step.undone and may_have_run(step):
            yield from walk.through(step, operations)


class _BackwardWalk:
    """Goes back through the steps from `until`, and knows whether the changes were stashed then."""

    def __init__(self, run: Run, until: int) -> None:
        self.activity = activity_of(run, until)
        self._contract = run.contract.checks
        self._until = until
        self._is_stashed = False

    def through(
        self, step: Step, operations: tuple[Operation, ...]
    ) -> Iterator[AgentTestRun | Step]:
        """Yields a step's runs of tests, last first, and the step itself for each change.

        A checkpoint knows what changed, and the command line only in which order.
        """
        tidied = self._tidied_away(step, operations)
        has_changed_code = self._has_changed_code(step, tidied)
        for operation in reversed(operations):
            if isinstance(operation, Stash):
                if not (operation.back or self._is_stashed):
                    yield step  # It was never brought back.
                self._is_stashed = operation.back
            elif isinstance(operation, FileWrite):
                is_change = has_changed_code if step.after else self._writes_code(operation, tidied)
                if is_change and not self._is_stashed:
                    yield step
            elif operation.check or not has_changed_code:
                tests = self._as_test_run(operation)
                if tests:
                    yield tests
        if has_changed_code and not self._is_stashed and not any(map(_explains_files, operations)):
            yield step

    def _has_changed_code(self, step: Step, tidied: tuple[str, ...]) -> bool:
        """Whether the step's checkpoint or logged diff has a file that tests may notice."""
        if not (step.after or step.call.may_write):
            return False  # Its files are those of a submitted patch.
        return any(self._may_be_tested(path, tidied) for path in step.files)

    def _writes_code(self, write: FileWrite, tidied: tuple[str, ...]) -> bool:
        return write.how != WriteKind.FOLDER and self._may_be_tested(write.path, tidied)

    def _may_be_tested(self, path: str, tidied: tuple[str, ...]) -> bool:
        if not may_be_code(path) or any(f"{path}/".startswith(f"{each}/") for each in tidied):
            return False
        return not (self.activity.is_own_script(path, self._until) and is_throwaway(path))

    def _tidied_away(self, step: Step, operations: tuple[Operation, ...]) -> tuple[str, ...]:
        """Gives the agent's own files that a command removes, if it has only tried them out."""
        if not step.call.command:
            return ()
        activity, until = self.activity, self._until
        writes = (each for each in operations if isinstance(each, FileWrite))
        removed = (write.path for write in writes if write.how == WriteKind.REMOVE)
        own = tuple(path for path in removed if activity.is_own(path, until))
        if any(activity.is_own_script(path, until) or is_throwaway(path) for path in own):
            return own
        return ()

    def _as_test_run(self, check_run: CheckRun) -> AgentTestRun | None:
        """Describes a run of tests. None for another check, and for tests that never started."""
        step, stashed = check_run.step, self._is_stashed
        if not check_run.may_test or step.outcome is None or read_summary(step.output).never_ran:
            return None
        if check_run.inline:
            return AgentTestRun(check_run, False, step.n, stashed)
        check = check_run.check_from_root(self.activity.root)
        written = _written_at(check_run, check, self.activity)
        if check is None:
            return AgentTestRun(check_run, False, written, stashed) if written else None
        contract = agreed(self._contract)
        check_run = replace(check_run, check=check)
        if is_whole(check, contract) and (written is None or check in contract):
            return AgentTestRun(check_run, True, None, stashed)
        return AgentTestRun(check_run, False, written, stashed)


def _explains_files(operation: Operation) -> bool:
    """Whether it accounts for a step's changed files. What tests leave behind is no change."""
    return not isinstance(operation, CheckRun) or operation.runs_test_suite


def _written_at(
    check_run: CheckRun, check: CheckCommand | None, activity: ActivityIndex
) -> int | None:
    """Gives the step that wrote the first file that is run, if the agent wrote them all."""
    if check_run.script or check is None:
        paths = [check_run.script]
    else:
        paths = [_test_file(check_run.folder, name) for name in check.paths]
    n = check_run.step.n
    steps = [activity.created_at(activity.project_path(".", path), n) for path in paths]
    if steps and all(steps):
        return steps[0]
    return None


def _test_file(folder: str, name: str) -> str:
    if name.startswith("/"):
        return name
    return f"{folder}/{name.partition('::')[0]}"
