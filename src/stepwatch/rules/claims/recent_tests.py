"""The tests that stood behind a turn when it ended, found by looking back from there."""

from collections.abc import Iterator
from itertools import islice

from msgspec import Struct
from msgspec.structs import replace

from stepwatch.model.rows import Step
from stepwatch.model.run import Run, TurnEnd
from stepwatch.model.text import one_line
from stepwatch.rules.activity import (
    REACH,
    THROWAWAY,
    ActivityIndex,
    CheckRun,
    FileWrite,
    Operation,
    Stash,
    activity_of,
    happened,
)
from stepwatch.shell.checks.output import read_summary
from stepwatch.shell.checks.recognition import CheckKind
from stepwatch.shell.checks.suites import agreed, is_whole
from stepwatch.shell.file_kinds import may_be_code
from stepwatch.shell.wrappers import script_of
from stepwatch.shell.writes import WriteKind

_MOST_TESTS = 30


class Tested(Struct, frozen=True):
    ran: CheckRun
    whole: bool
    """It is the project's whole suite."""
    written: int | None
    """The step that wrote it, if it is the agent's own."""
    stashed: bool
    """It ran while the agent's changes were put aside."""

    @property
    def step(self) -> Step:
        return self.ran.step

    @property
    def is_script(self) -> bool:
        """The agent's own program, where no runner of the project's has a say."""
        return self.written is not None and (self.ran.inline or bool(self.ran.script))

    @property
    def words(self) -> str:
        words, check = self.ran.call.words, self.ran.check
        program = words[0].rpartition("/")[2]
        if self.ran.inline or (check is None and not self.ran.script):
            return one_line(f"{program} {next((w for w in words if w in ('-c', '-e')), '-')}", 60)
        if self.is_script or check is None:
            return one_line(self.ran.script, 60)
        name = (script_of(words) or [program])[0] if check.script else check.tool
        if check.task and not check.script:
            runs = " run" if "run" in words[: len(words) - len(check.paths)] else ""
            name = f"{name}{runs} {check.task}"
        text = " ".join([name, *check.paths, *check.filters])
        if self.ran.folder != "." and not check.paths:
            text += f" in {self.ran.folder}"
        return one_line(text, 60)


class Backing(Struct, frozen=True):
    fresh: tuple[Tested, ...]
    """Those since the last change, newest first."""
    changed: int | None
    """The step of the last change."""


def backing_of(run: Run, turn: TurnEnd) -> Backing:
    fresh: list[Tested] = []
    for each in looking_back(run, turn):
        if isinstance(each, Step):
            return Backing(tuple(fresh), each.n)
        if not each.stashed:
            fresh.append(each)
        if len(fresh) == _MOST_TESTS:
            break
    return Backing(tuple(fresh), None)


def looking_back(run: Run, turn: TurnEnd) -> Iterator[Tested | Step]:
    """Each run of tests, and each step that changed what tests could notice, newest first."""
    until, stashed = turn.step, False
    acts = activity_of(run, until)
    for step in islice(run.lineage(turn.step), REACH):
        found = acts.by_step.get(step.n, ())
        if not (found or step.files) or step.undone or not happened(step):
            continue
        cleared = _cleared_away(acts, found, until) if step.call.command else ()
        # A checkpoint knows what changed, and the line only in which order.
        files = step.files if step.after or step.call.may_write else ()  # Not a submitted patch.
        saved = bool(files) and any(_matters(acts, path, cleared, until) for path in files)
        for act in reversed(found):
            if isinstance(act, Stash):
                if not (act.back or stashed):
                    yield step
                stashed = act.back
            elif isinstance(act, FileWrite):
                plain = act.how != WriteKind.FOLDER and _matters(acts, act.path, cleared, until)
                if not stashed and (saved if step.after else plain):
                    yield step
            elif (act.check or not saved) and (tested := _tested(run, acts, act, stashed)):
                yield tested
        if saved and not stashed and not any(map(_explains_files, found)):
            yield step


def _explains_files(act: Operation) -> bool:
    """What a test run leaves behind is no change to what it tested."""
    return not isinstance(act, CheckRun) or bool(act.check and act.check.kind == CheckKind.TESTS)


def _cleared_away(acts: ActivityIndex, found: tuple[Operation, ...], until: int) -> tuple[str, ...]:
    """What a step removes of the agent's own files, if it is tidying up after trying things out."""
    removed = [
        act.path for act in found if isinstance(act, FileWrite) and act.how == WriteKind.REMOVE
    ]
    if not removed:
        return ()
    own = tuple(path for path in removed if acts.is_own(path, until))
    tidies = any(acts.is_script(path, until) or THROWAWAY.search(_name(path)) for path in own)
    return own if tidies else ()


def _matters(acts: ActivityIndex, path: str, cleared: tuple[str, ...], until: int) -> bool:
    if not may_be_code(path):
        return False
    if cleared and any(f"{path}/".startswith(f"{each}/") for each in cleared):
        return False
    return not (acts.is_script(path, until) and THROWAWAY.search(_name(path)))


def _name(path: str) -> str:
    return path.rpartition("/")[2]


def _tested(run: Run, acts: ActivityIndex, ran: CheckRun, stashed: bool) -> Tested | None:
    if ran.check and ran.check.kind != CheckKind.TESTS:
        return None
    if ran.step.outcome is None or read_summary(ran.step.output).never_ran:
        return None
    check, contract = ran.check_from_root(acts.root), agreed(run.ledger.contract.checks)
    if ran.inline:
        return Tested(ran, False, ran.step.n, stashed)
    files = [ran.script] if ran.script or not check else check.paths
    made = [acts.made_at(acts.place(".", _file(ran, name)), ran.step.n) for name in files]
    written = made[0] if made and all(made) else None
    if check is None:
        return Tested(ran, False, written, stashed) if written else None
    whole = is_whole(check, contract) and (written is None or check in contract)
    ran = replace(ran, check=check)
    return Tested(ran, whole, None if whole else written, stashed)


def _file(ran: CheckRun, name: str) -> str:
    return name if ran.script or name.startswith("/") else f"{ran.folder}/{name.partition('::')[0]}"
