"""What the agent itself ran as checks, set against the project's suite and the contract."""

from weakref import WeakKeyDictionary

from msgspec import Struct, field
from msgspec.structs import replace

from stepwatch.model.calls import Outcome
from stepwatch.model.contract import Check, Origin, free_name
from stepwatch.model.run import Run, TurnEnd
from stepwatch.rules.activity import ActivityIndex, CheckRun, activity_of
from stepwatch.rules.claims.recent_tests import Backing, backing_of
from stepwatch.shell.checks.contract_command import bare_command
from stepwatch.shell.checks.output import read_summary
from stepwatch.shell.checks.recognition import CheckCommand, CheckKind
from stepwatch.shell.checks.suites import agreed, is_covered, suite_name

_MOST_KINDS = 40
_MOST_RUNS = 50
"""Of one check, the latest runs that are looked at."""


class Substitute(Struct, frozen=True):
    step: int
    """Where the agent last ran it."""
    words: str
    written: int | None
    """The step that wrote it, if it is the agent's own script."""


class Lacking(Struct, frozen=True):
    check: Check
    step: int
    """Its last run."""
    failed: bool


def ran_instead(run: Run, turn: TurnEnd) -> Substitute | None:
    """What it ran after its last change in place of the project's whole suite."""
    return substitute(backing_of(run, turn))


def substitute(found: Backing) -> Substitute | None:
    if not found.fresh or any(tested.whole for tested in found.fresh):
        return None
    last = found.fresh[0]
    return Substitute(last.step.n, last.words, last.written)


class _Candidate(Struct, frozen=True):
    ran: CheckRun
    check: CheckCommand
    command: str


class _Sorted(Struct):
    """The runs of checks that the contract lacks, by what they check and then by how widely."""

    acts: ActivityIndex
    contract: tuple[Check, ...]
    seen: int = 0
    groups: dict[tuple[str, ...], tuple[list[_Candidate], list[_Candidate]]] = field(
        default_factory=dict
    )

    def catch_up(self) -> None:
        contract, commands = agreed(self.contract), {check.run for check in self.contract}
        for ran in self.acts.checks[self.seen :]:
            check = ran.check_from_root(self.acts.root)
            if check is None or _is_one_off(check) or is_covered(check, contract):
                continue
            command = bare_command(ran.call, check, self.acts.root)
            if command is None or command in commands:
                continue
            key = check.kind, check.tool, check.task, check.folder, _title(check)
            if key in self.groups or len(self.groups) < _MOST_KINDS:
                narrow = check.filters or any("." in path[-5:-1] for path in check.paths)
                wide_runs, narrow_runs = self.groups.setdefault(key, ([], []))
                (narrow_runs if narrow else wide_runs).append(_Candidate(ran, check, command))
        self.seen = len(self.acts.checks)


_BY_RUN: WeakKeyDictionary[Run, _Sorted] = WeakKeyDictionary()


def lacking(run: Run) -> list[Lacking]:
    """The checks that the agent ran and the contract lacks."""
    acts, contract = activity_of(run, len(run.steps)), run.ledger.contract.checks
    state = _BY_RUN.get(run)
    if state is None or state.acts is not acts or state.contract != contract:
        state = _BY_RUN[run] = _Sorted(acts, contract)
    state.catch_up()
    found: list[Lacking] = []
    for last in _widest(acts, state):
        name = _unique(last.check, (*contract, *(each.check for each in found)))
        check = Check(name, last.command, origin=Origin.ADDED)
        found.append(Lacking(check, last.ran.step.n, last.ran.passed is False))
    return found


def _widest(acts: ActivityIndex, state: _Sorted) -> list[_Candidate]:
    """A run on a few files stands for its check only where nothing wider does."""
    chosen = [last for wide, _ in state.groups.values() if (last := _last(acts, wide))]
    for _, narrow in state.groups.values():
        last = _last(acts, narrow)
        if last and not any(_stands_for(each.check, last.check) for each in chosen):
            chosen.append(last)
    return chosen


def _stands_for(one: CheckCommand, other: CheckCommand) -> bool:
    return _title(one) == _title(other) and is_covered(other, (replace(one, paths=()),))


def _last(acts: ActivityIndex, candidates: list[_Candidate]) -> _Candidate | None:
    for each in reversed(candidates[-_MOST_RUNS:]):
        step, ran = each.ran.step, each.ran
        if (
            step.undone
            or step.outcome in (None, Outcome.DENIED)
            or read_summary(step.output).never_ran
        ):
            continue
        files = [ran.script] if ran.script else []
        if each.check.kind == CheckKind.TESTS:
            files += [acts.place(ran.folder, p.partition("::")[0]) for p in each.check.paths]
        if not any(acts.made_at(path, step.n) for path in files):
            return each
    return None


def _is_one_off(check: CheckCommand) -> bool:
    """Tests that are picked by name are no check of the project's."""
    by_name = (
        "-k ",
        "-t ",
        "-g ",
        "-run ",
        "--grep ",
        "--testNamePattern ",
        "--test-name-pattern ",
    )
    named = any(each.startswith(by_name) for each in check.filters)
    return named or any("::" in path for path in check.paths)


def _title(check: CheckCommand) -> str:
    return f"{suite_name(check)} tests".strip() if check.kind == CheckKind.TESTS else check.kind


def _unique(check: CheckCommand, checks: tuple[Check, ...]) -> str:
    title = str(_title(check))
    details = [] if check.folder == "." else [check.folder]
    details += [check.task if check.task and check.task != title else check.tool]
    names = [title, *(f"{title} ({detail})" for detail in details)]
    taken = {each.name for each in checks}
    return next((name for name in names if name not in taken), free_name(title, checks))
