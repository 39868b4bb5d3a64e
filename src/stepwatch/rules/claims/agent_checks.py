"""What the agent itself ran as checks, set against the project's suite and the contract."""

from msgspec import Struct, field
from msgspec.structs import replace

from stepwatch.model.calls import Outcome
from stepwatch.model.contract import Check, CheckOrigin, free_name
from stepwatch.model.run import Run, TurnEnd
from stepwatch.rules.activity import ActivityIndex, CheckRun, activity_of
from stepwatch.rules.claims.recent_tests import RecentTests, recent_tests
from stepwatch.shell.checks.contract_command import bare_command
from stepwatch.shell.checks.output import read_summary
from stepwatch.shell.checks.recognition import CheckCommand, CheckKind
from stepwatch.shell.checks.suites import agreed, is_covered, is_picked_by_name, suite_name

_MAX_GROUPS = 40
_MAX_RUNS = 50
"""Of one check, the latest runs that are looked at."""


class Substitute(Struct, frozen=True):
    """What the agent ran in place of the project's whole suite."""

    step: int
    """Where the agent last ran it."""
    words: str
    written: int | None
    """The step that wrote it, if it is the agent's own script."""


class LackingCheck(Struct, frozen=True):
    """A check that the agent ran and the contract lacks."""

    check: Check
    step: int
    """Its last run."""
    failed: bool


def ran_instead(run: Run, turn: TurnEnd) -> Substitute | None:
    """Gives what the agent ran after its last change in place of the project's whole suite."""
    return substitute(recent_tests(run, turn))


def substitute(tests: RecentTests) -> Substitute | None:
    """Gives the latest of the tests, unless one of them is the whole suite."""
    if not tests.fresh or any(each.is_whole for each in tests.fresh):
        return None
    last = tests.fresh[0]
    return Substitute(last.step.n, last.words, last.written)


class _Candidate(Struct, frozen=True):
    """A run of a check, with the command that would put it into the contract."""

    check_run: CheckRun
    check: CheckCommand
    command: str


class _CandidateGroup(Struct):
    """The runs of one tool or task in one folder."""

    wide: list[_Candidate] = field(default_factory=list)
    narrow: list[_Candidate] = field(default_factory=list)
    """Those with a filter, or on single files."""

    def add(self, candidate: _Candidate) -> None:
        names_a_file = any("." in path[-5:-1] for path in candidate.check.paths)
        if candidate.check.filters or names_a_file:
            self.narrow.append(candidate)
        else:
            self.wide.append(candidate)


class _CandidateIndex:
    """The runs of checks that the contract lacks, by what they check."""

    def __init__(self) -> None:
        self.groups: dict[tuple[str, ...], _CandidateGroup] = {}
        self._source: tuple[ActivityIndex, tuple[Check, ...]] | None = None
        self._taken = 0

    def catch_up(self, activity: ActivityIndex, contract: tuple[Check, ...]) -> None:
        """Takes in the runs that are new, or all of them if the contract has changed."""
        if self._source != (activity, contract):
            self.groups, self._source, self._taken = {}, (activity, contract), 0
        for check_run in activity.checks[self._taken :]:
            candidate = _as_candidate(check_run, activity.root, contract)
            if candidate is None:
                continue
            check = candidate.check
            key = check.kind, check.tool, check.task, check.folder, _title(check)
            if key in self.groups or len(self.groups) < _MAX_GROUPS:
                self.groups.setdefault(key, _CandidateGroup()).add(candidate)
        self._taken = len(activity.checks)


def _as_candidate(check_run: CheckRun, root: str, contract: tuple[Check, ...]) -> _Candidate | None:
    check = check_run.check_from_root(root)
    if check is None or is_picked_by_name(check) or is_covered(check, agreed(contract)):
        return None
    command = bare_command(check_run.call, check, root)
    if command is None or any(command == each.run for each in contract):
        return None
    return _Candidate(check_run, check, command)


def lacking(run: Run) -> list[LackingCheck]:
    """Gives the checks that the agent ran and the contract lacks."""
    activity, contract = activity_of(run, len(run.steps)), run.contract.checks
    candidates = run.index(_CandidateIndex)
    candidates.catch_up(activity, contract)
    found: list[LackingCheck] = []
    for last in _widest(activity, list(candidates.groups.values())):
        name = _unique_name(last.check, (*contract, *(each.check for each in found)))
        check = Check(name, last.command, origin=CheckOrigin.ADDED)
        found.append(LackingCheck(check, last.check_run.step.n, last.check_run.passed is False))
    return found


def _widest(activity: ActivityIndex, groups: list[_CandidateGroup]) -> list[_Candidate]:
    """Picks each group's last run. A narrow one counts only where no wider one stands for it."""
    chosen = []
    for group in groups:
        last = _last_usable(activity, group.wide)
        if last:
            chosen.append(last)
    for group in groups:
        last = _last_usable(activity, group.narrow)
        if last and not any(_stands_for(each.check, last.check) for each in chosen):
            chosen.append(last)
    return chosen


def _stands_for(one: CheckCommand, other: CheckCommand) -> bool:
    return _title(one) == _title(other) and is_covered(other, (replace(one, paths=()),))


def _last_usable(activity: ActivityIndex, candidates: list[_Candidate]) -> _Candidate | None:
    """Gives the last run that took place, still stands, and is not of the agent's own files."""
    for candidate in reversed(candidates[-_MAX_RUNS:]):
        check_run = candidate.check_run
        step = check_run.step
        if step.undone or step.outcome in (None, Outcome.DENIED):
            continue
        if read_summary(step.output).never_ran:
            continue
        files = [check_run.script]
        if candidate.check.kind == CheckKind.TESTS:
            names = (path.partition("::")[0] for path in candidate.check.paths)
            files += [activity.project_path(check_run.folder, name) for name in names]
        if not any(activity.created_at(path, step.n) for path in files if path):
            return candidate
    return None


def _title(check: CheckCommand) -> str:
    """Names a check by what it checks, such as "lint" or "e2e tests"."""
    if check.kind == CheckKind.TESTS:
        return f"{suite_name(check)} tests".strip()
    return check.kind.value


def _unique_name(check: CheckCommand, others: tuple[Check, ...]) -> str:
    """Gives its title, with its folder, task or tool if another check has that name."""
    title = _title(check)
    names = [title]
    if check.folder != ".":
        names.append(f"{title} ({check.folder})")
    if check.task in ("", title):
        names.append(f"{title} ({check.tool})")
    else:
        names.append(f"{title} ({check.task})")
    taken = {other.name for other in others}
    return next((name for name in names if name not in taken), free_name(title, others))
