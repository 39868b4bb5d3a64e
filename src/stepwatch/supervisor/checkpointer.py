"""Records steps, and takes the checkpoints on both sides of each so that blame is exact."""

import os
import re
import time
from collections.abc import Callable, Sequence

import psutil
from msgspec import Struct

from stepwatch.agents.hooks import CallResult
from stepwatch.cleanroom.ignored_source import typed_paths
from stepwatch.errors import StepwatchError
from stepwatch.model import events as ev
from stepwatch.model.calls import Action, Call, Outcome
from stepwatch.model.checkpoints import Author, Checkpoint
from stepwatch.model.findings import DENIED_CALL_RAN, Finding, Level
from stepwatch.model.text import clip, listed, one_line
from stepwatch.processes import descendants
from stepwatch.runs.process_tree import ProcessTree, describe
from stepwatch.runs.rollbacks.rollback import finish_interrupted
from stepwatch.runs.workspace import Workspace
from stepwatch.shell import changes_packages
from stepwatch.store.plan import is_within
from stepwatch.supervisor.hold.state import Barrier
from stepwatch.supervisor.refusals import Refusal, Refusals
from stepwatch.verify.needs import Needs

BURST = "changes"
"""The tool of a step that is known only by the files that it changed."""
_DEPENDENCY = r"(?:node_modules|site-packages|\.venv)/"
_EDITS_DEPENDENCY = re.compile(
    rf"(?:>|\b(?:sed -i|tee|cp|mv|rm|patch)\b[^|;&\n]{{0,300}}?) ?[^\s|;&]{{0,300}}{_DEPENDENCY}"
)


class _Writer(Struct):
    """A running step that may change files."""

    before: Checkpoint | None
    shared: bool


class Steps:
    def __init__(self, space: Workspace, barrier: Barrier, family: ProcessTree) -> None:
        self._space, self._barrier, self._family = space, barrier, family
        self._writers: dict[str, _Writer] = {}
        self._left_running: dict[str, set[psutil.Process]] = {}
        """By step: its background processes that lived at the last checkpoint."""
        self._failed = False
        self._batches: dict[str, str] = {}
        self.last_end = 0.0
        self.by_bursts = False
        """Neither hooks nor a session tell of calls, so whatever the agent changes is a step."""
        self._refusals = Refusals()
        self.alarm: Callable[[Finding], object] = lambda finding: None
        """Holds the agent, and calls the user."""

    def _author(self) -> Author:
        """Of changes that are found now."""
        if self._barrier.stopped:
            return Author.USER
        if self._writers:
            return Author.STEP
        alone = self._barrier.is_users_turn and not self._left_running and not self._failed
        return Author.USER if alone else Author.OUTSIDE

    async def save(self, *, thorough: bool = False) -> None:
        """If it fails, the agent is held: no step may go unsaved."""
        space, author = self._space, self._author()
        # Looked at first: what one wrote just before it ended is in this checkpoint.
        living = set(self._family.commands()) if self._left_running else set()
        try:
            if space.run.unfinished:  # A full disk stopped it.
                await finish_interrupted(space)
            if self.by_bursts and author != Author.USER and not self._failed:
                files = await self._save_burst(thorough=thorough)
            else:
                files = await space.save(author, thorough=thorough)
            if space.recorder.journal.unwritten:
                space.recorder.make_durable()
        except StepwatchError as error:
            self._failed = True
            self._barrier.pause(f"{error.message}; {error.hint}")
            raise
        self._failed = False
        named = {path for id in self._writers for path in self._barrier.running[id].paths}
        unexplained = tuple(file for file in files if file not in named)
        for id, processes in list(self._left_running.items()):
            # While the agent is held, a file that this process never wrote is likelier the user's.
            held = self._barrier.paused and not self._barrier.busy
            own = tuple(f for f in unexplained if not held or f in space.run.by_call[id].files)
            if own:
                space.record(ev.StepExtended(time.time(), id, own))
            if not processes & living:
                del self._left_running[id]

    async def _save_burst(self, *, thorough: bool) -> tuple[str, ...]:
        space, before = self._space, self._space.run.checkpoint
        assert before
        after, space.saved_at = await space.look(thorough=thorough), time.time()
        brings = space.may_bring_commits(after)
        if files := await space.changed(before, after):
            now, id = time.time(), f"burst-{len(space.run.steps) + 1}"
            self._barrier.permits = max(self._barrier.permits - 1, 0)
            space.record(
                ev.CallStarted(
                    now, Call(id, BURST, Action.WRITE, one_line(listed(files)), paths=files)
                )
            )
            space.record(ev.CallEnded(now, id, Outcome.OK))
            space.record(ev.Checkpointed(now, after, Author.STEP, files, may_bring_commits=brings))
            space.record(ev.StepSaved(now, id, before, files, approximate=True))
        elif after != before:
            space.record(
                ev.Checkpointed(time.time(), after, Author.OUTSIDE, may_bring_commits=brings)
            )
        return files

    async def try_save(self, *, thorough: bool = False) -> str | None:
        """Gives the cause if it fails."""
        try:
            await self.save(thorough=thorough)
        except StepwatchError as error:
            return error.message
        return None

    def was_left_running(self, process: psutil.Process) -> bool:
        return any(process in left for left in self._left_running.values())

    def name_processes(self, processes: Sequence[psutil.Process]) -> tuple[str, ...]:
        """By the step that started them where that is known, since a shell's name says little."""
        names, named = [], set[psutil.Process]()
        for id, left in self._left_running.items():
            if living := [process for process in processes if process in left - named]:
                step = self._space.run.by_call[id]
                names.append(
                    f"{one_line(step.call.summary, 60)} (step {step.n}, pid {living[0].pid})"
                )
                named.update(living, *(descendants(process.pid) for process in living))
        return (*names, *(describe(process) for process in processes if process not in named))

    def start(self, call: Call, at: float | None = None) -> None:
        """The tree has just been saved, unless the call is only now known to have started."""
        step = self._space.run.by_call.get(call.id)
        if call.id not in self._barrier.running and not (step and step.outcome):
            self.track(call)
        if step is None:
            self._space.record(
                ev.CallStarted(at or time.time(), call, self._batches.get(call.agent, ""))
            )

    def begin_batch(self, agent: str) -> None:
        """Its model is asked, so the calls that follow are those of one reply."""
        self._batches[agent] = f"{agent} {len(self._space.run.steps)}"

    def untrack(self, call: Call) -> None:
        """For a call that the session showed before there were hooks, and that has not begun."""
        self._barrier.running.pop(call.id, None)
        self._writers.pop(call.id, None)

    def track(self, call: Call) -> None:
        self._refusals.call_starts(self._space.run.checkpoint)
        if call.may_write and not (call.worktree and call.action == Action.WRITE):
            for other in self._writers.values():
                other.shared = True
            beside_background = bool(self._left_running) and call.action != Action.WRITE
            shared = bool(self._writers) or beside_background
            self._writers[call.id] = _Writer(self._space.run.checkpoint, shared)
        self._barrier.running[call.id] = call

    def baseline(self) -> None:
        """Calls that were running when the watch began are judged from its first checkpoint."""
        for writer in self._writers.values():
            writer.before = self._space.run.checkpoint

    def refuse(self, call: Call, reason: str) -> None:
        now = time.time()
        self._space.record(ev.CallStarted(now, call))
        self._space.record(ev.CallEnded(now, call.id, Outcome.DENIED, clip(reason)))
        self._refusals.add(call.id, self._space.run.checkpoint)
        if not self._failed:
            self._space.record(ev.StepSaved(now, call.id))

    async def catch_refused(self, results: Sequence[CallResult], *, logged: bool) -> None:
        """Gives each refused call that ran all the same its real end, and raises an alarm.

        `logged`: the results come from the session, which may be several steps behind.
        """
        for result in results:
            if (refusal := self._refusals.take_if_ignored(result, logged=logged)) is None:
                continue
            step = self._space.run.by_call[result.call.id]
            if logged and refusal.before and refusal.until:
                await self._end_in_the_past(result, refusal.before, refusal.until)
            else:
                self._reopen(step.call, refusal)
                await self.end([result], approximate=logged)
            message = f"a refused call ran all the same: {step.call.summary}"
            self.alarm(Finding(DENIED_CALL_RAN, Level.HOLD, step.n, message))

    def _reopen(self, call: Call, refusal: Refusal) -> None:
        """Makes a refused call a running step, which began with its refusal."""
        now = self._space.run.checkpoint
        self._space.record(ev.DeniedCallRan(time.time(), call.id, refusal.before, now))
        has_company = refusal.until is not None or refusal.before != now
        self.track(call)
        if writer := self._writers.get(call.id):
            writer.before, writer.shared = refusal.before, writer.shared or has_company

    async def _end_in_the_past(
        self, result: CallResult, before: Checkpoint, after: Checkpoint
    ) -> None:
        """Gives a refused call the changes from its refusal to the start of the next call."""
        space, id = self._space, result.call.id
        if not result.call.may_write:
            after = before
        files = await space.changed(before, after)
        space.record(ev.DeniedCallRan(time.time(), id, before, after))
        space.record(ev.CallEnded(time.time(), id, result.outcome, result.output))
        space.record(ev.StepSaved(time.time(), id, before, files, approximate=True, after=after))

    async def end(self, results: Sequence[CallResult], *, approximate: bool = False) -> None:
        """Also takes calls whose start was never reported, and skips those that have ended."""
        space, run = self._space, self._space.run
        if not self._barrier.is_ended_by_rule:
            for result in results:
                self.start(result.call)
        ending = [result for result in results if result.call.id in self._barrier.running]
        for result in ending:
            space.record(ev.CallEnded(time.time(), result.call.id, result.outcome, result.output))
            if result.outcome != Outcome.OK and result.call.action == Action.WRITE:
                self._writers.pop(result.call.id, None)  # What has changed is not its doing.
        if not ending:
            return
        self.last_end = time.time()
        shells = [result.call.id for result in ending if result.call.action == Action.COMMAND]
        left = set(self._family.commands() if shells else ()).difference(
            *self._left_running.values()
        )
        cause = await self.try_save()
        if self._barrier.brakes:
            self._barrier.permits = max(self._barrier.permits - 1, 0)
        elif left:
            self._left_running |= dict.fromkeys(shells, left)
        for call in (result.call for result in ending):
            writer = self._writers.pop(call.id, None)
            del self._barrier.running[call.id]
            if cause:
                space.record(ev.StepUnsaved(time.time(), call.id, cause))
            elif writer and writer.before and run.checkpoint and writer.before != run.checkpoint:
                files = await space.changed(writer.before, run.checkpoint)
                shared = writer.shared or _wrote_beyond(call, files)
                saved = ev.StepSaved(
                    time.time(), call.id, writer.before, files, shared, approximate
                )
                space.record(saved)
            else:
                space.record(ev.StepSaved(time.time(), call.id, approximate=approximate))
        is_judged = run.ledger.judged(run.checkpoint) or run.ledger.running
        if is_judged and any(self._changes_what_is_lent(result.call) for result in ending):
            space.record(ev.DependenciesChanged(time.time()))

    def _changes_what_is_lent(self, call: Call) -> bool:
        """Whether a call plainly changes what checks see and no checkpoint has."""
        if _touches_dependencies(call):
            return True
        lent = [*Needs(self._space.project.state).lends] if call.may_write else []
        return bool(lent) and any(is_within(os.fsencode(p), lent) for p in typed_paths(call))

    async def end_all(self, agent: str | None = None) -> None:
        """For calls that will never report: their agent has gone, or has moved on."""
        calls = [call for call in self._barrier.running.values() if agent in (None, call.agent)]
        await self.end([CallResult(call, Outcome.UNKNOWN, "") for call in calls])


def _wrote_beyond(call: Call, files: tuple[str, ...]) -> bool:
    """A file tool changes the file that it names. Any other was changed by someone else."""
    others = [file for file in files if file not in call.paths and not file.endswith("/")]
    return call.action == Action.WRITE and bool(call.paths) and bool(others)


def _touches_dependencies(call: Call) -> bool:
    """A wrong guess only costs another run of the checks."""
    if call.action == Action.WRITE:
        return any(re.search(_DEPENDENCY, path) for path in call.paths)
    command = call.command or ""
    return changes_packages(command) or bool(_EDITS_DEPENDENCY.search(command[:4000]))
