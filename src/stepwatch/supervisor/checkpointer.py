"""Takes the checkpoints on both sides of each step, so that each change has its author."""

import os
import re
import time
from collections.abc import Sequence

import psutil

from stepwatch.agents.hooks import CallResult
from stepwatch.cleanroom.ignored_source import typed_paths
from stepwatch.ecosystems.file_names import IN_A_PACKAGE
from stepwatch.errors import StepwatchError
from stepwatch.model import events as ev
from stepwatch.model.calls import Action, Call, Outcome
from stepwatch.model.checkpoints import Author, Checkpoint
from stepwatch.model.findings import DENIED_CALL_RAN, Finding, Level
from stepwatch.model.text import listed, one_line
from stepwatch.runs.open_run import OpenRun
from stepwatch.runs.process_tree import ProcessTree
from stepwatch.runs.rollbacks.rollback import finish_interrupted
from stepwatch.shell import changes_packages
from stepwatch.store.plan import is_within
from stepwatch.supervisor.hold.events import CallSeen, FindingUrgent, PauseAsked, StepsSaved
from stepwatch.supervisor.hold.owner import Hold
from stepwatch.supervisor.open_steps import OpenSteps
from stepwatch.supervisor.refusals import Refusal
from stepwatch.verify.needs import Needs

BURST = "changes"
"""The tool of a step that is known only by the files that it changed."""
_EDITS_DEPENDENCY = re.compile(
    rf"(?:>|\b(?:sed -i|tee|cp|mv|rm|patch)\b[^|;&\n]{{0,300}}?) ?[^\s|;&]{{0,300}}{IN_A_PACKAGE}"
)


class Checkpointer:
    """Its callers have the coordinator's lock."""

    def __init__(
        self, open_run: OpenRun, hold: Hold, open_steps: OpenSteps, process_tree: ProcessTree
    ) -> None:
        self._open_run = open_run
        self._run = open_run.run
        self._record = open_run.record
        self._hold = hold
        self._open_steps = open_steps
        self._process_tree = process_tree
        self.last_step_ended_at = 0.0
        self.makes_steps_of_bursts = False
        """Neither hooks nor a session tell of calls, so whatever the agent changes is a step."""

    async def save(self, *, thorough: bool = False) -> None:
        """Saves the files. If that fails, the agent is held: no step may go unsaved."""
        # Listed first: what a process wrote just before it ended is then in this checkpoint.
        living = set(self._process_tree.commands()) if self._open_steps.background else set()
        try:
            files = await self._save_files(thorough=thorough)
        except StepwatchError as error:
            self._open_steps.has_save_failed = True
            self._hold.send(PauseAsked(f"{error.message}; {error.hint}"))
            raise
        self._open_steps.has_save_failed = False
        self._credit_background_steps(files, living)

    async def try_save(self, *, thorough: bool = False) -> str | None:
        """Saves the files, and gives the cause if that fails."""
        try:
            await self.save(thorough=thorough)
        except StepwatchError as error:
            return error.message
        return None

    def _author(self) -> Author:
        """Tells who made the changes that are found now."""
        steps = self._open_steps
        if self._hold.state.are_processes_stopped:
            return Author.USER
        if steps.writing:
            return Author.STEP
        if self._hold.state.is_users_turn and not steps.background and not steps.has_save_failed:
            return Author.USER
        return Author.OUTSIDE

    async def _save_files(self, *, thorough: bool) -> tuple[str, ...]:
        """Records a checkpoint, and gives the files that have changed."""
        author = self._author()
        if self._run.unfinished_rollback:  # A full disk stopped a rollback.
            await finish_interrupted(self._open_run)
        is_burst = self.makes_steps_of_bursts and author != Author.USER
        if is_burst and not self._open_steps.has_save_failed:
            files = await self._save_burst(thorough=thorough)
        else:
            files = await self._open_run.save(author, thorough=thorough)
        if self._open_run.recorder.journal.unwritten:
            self._open_run.recorder.make_durable()
        return files

    async def _save_burst(self, *, thorough: bool) -> tuple[str, ...]:
        """Makes a step of whatever has changed since the last checkpoint."""
        before = self._run.checkpoint
        assert before
        after = await self._open_run.look_to_save(thorough=thorough)
        files = await self._open_run.changed(before, after)
        if not files:
            if after != before:
                self._open_run.record_checkpoint(after, Author.OUTSIDE)
            return ()
        now = time.time()
        id = f"burst-{len(self._run.steps) + 1}"
        call = Call(id, BURST, Action.WRITE, one_line(listed(files)), paths=files)
        self._hold.send(StepsSaved())
        self._record(ev.CallStarted(now, call))
        self._record(ev.CallEnded(now, id, Outcome.OK))
        self._open_run.record_checkpoint(after, Author.STEP, files)
        self._record(ev.StepSaved(time.time(), id, before, files, approximate=True))
        return files

    def _credit_background_steps(self, files: tuple[str, ...], living: set[psutil.Process]) -> None:
        """Adds the changes that no running call names to the steps that left processes behind."""
        steps = self._open_steps
        named = {path for step in steps.writing.values() for path in step.call.paths}
        unexplained = [file for file in files if file not in named]
        state = self._hold.state
        is_held = state.pause is not None and not state.busy_calls
        for id, processes in list(steps.background.items()):
            own = unexplained
            if is_held:  # A file that this step never wrote is then likelier the user's.
                own = [file for file in unexplained if file in self._run.by_call[id].files]
            if own:
                self._record(ev.StepExtended(time.time(), id, tuple(own)))
            if not processes & living:
                del steps.background[id]

    async def end_steps(self, results: Sequence[CallResult], *, approximate: bool = False) -> None:
        """Ends and saves these calls' steps. It skips those that have ended already."""
        if not self._hold.state.is_ended_by_rule:
            for result in results:  # Its start may never have been reported.
                self._hold.send(CallSeen(result.call))
        ending = {r.call.id: r for r in results if self._hold.state.running_call(r.call.id)}
        if not ending:
            return
        for id, result in ending.items():
            self._record(ev.CallEnded(time.time(), id, result.outcome, result.output))
            if result.outcome != Outcome.OK and result.call.action == Action.WRITE:
                self._open_steps.writing.pop(id, None)  # What has changed is not its doing.
        self.last_step_ended_at = time.time()
        calls = [result.call for result in ending.values()]
        background = self._new_background(calls)
        cause = await self.try_save()
        self._open_steps.background |= background
        self._hold.send(StepsSaved(tuple(ending)))
        for call in calls:
            await self._record_changes(call, cause, approximate=approximate)
        has_verdict = self._run.verdicts.judged(self._run.checkpoint) or self._run.verdicts.running
        if has_verdict and any(self._changes_unsaved_inputs(call) for call in calls):
            self._record(ev.DependenciesChanged(time.time()))

    async def end_all_steps(self, agent: str | None = None) -> None:
        """Ends the calls that will never report, since their agent has gone or has moved on."""
        calls = [call for call in self._hold.state.running if agent in (None, call.agent)]
        await self.end_steps([CallResult(call, Outcome.UNKNOWN, "") for call in calls])

    def _new_background(self, calls: Sequence[Call]) -> dict[str, set[psutil.Process]]:
        """Finds the processes that these calls have left running, by the calls' ids."""
        commands = [call.id for call in calls if call.action == Action.COMMAND]
        if not commands or self._hold.state.traits.stops_processes:
            return {}
        left = set(self._process_tree.commands()).difference(*self._open_steps.background.values())
        return dict.fromkeys(commands, left) if left else {}

    async def _record_changes(self, call: Call, cause: str | None, *, approximate: bool) -> None:
        """Records what an ended call changed, or the cause why that could not be saved."""
        step = self._open_steps.writing.pop(call.id, None)
        after = self._run.checkpoint
        if cause:
            self._record(ev.StepUnsaved(time.time(), call.id, cause))
        elif step and step.before and after and step.before != after:
            files = await self._open_run.changed(step.before, after)
            is_shared = step.is_shared or _has_others_changes(call, files)
            self._record(
                ev.StepSaved(time.time(), call.id, step.before, files, is_shared, approximate)
            )
        else:
            self._record(ev.StepSaved(time.time(), call.id, approximate=approximate))

    def _changes_unsaved_inputs(self, call: Call) -> bool:
        """Whether a call plainly changes what checks see and no checkpoint has."""
        if _touches_dependencies(call):
            return True
        if not call.may_write:
            return False
        needed = list(Needs(self._open_run.project.state).needed)
        if not needed:
            return False
        return any(is_within(os.fsencode(path), needed) for path in typed_paths(call))

    async def catch_ignored_refusals(self, results: Sequence[CallResult], *, logged: bool) -> None:
        """Gives each refused call that ran all the same its real end, and holds the agent.

        `logged`: the results come from the session, which may be several steps behind.
        """
        for result in results:
            refusal = self._open_steps.refusals.take_if_ignored(result, logged=logged)
            if refusal is None:
                continue
            step = self._run.by_call[result.call.id]
            if logged and refusal.before and refusal.until:
                await self._end_in_the_past(result, refusal.before, refusal.until)
            else:
                self._reopen(step.call, refusal)
                await self.end_steps([result], approximate=logged)
            message = f"a refused call ran all the same: {step.call.summary}"
            self._hold.send(FindingUrgent(Finding(DENIED_CALL_RAN, Level.HOLD, step.n, message)))

    def _reopen(self, call: Call, refusal: Refusal) -> None:
        """Makes a refused call a running step, which began with its refusal."""
        now = self._run.checkpoint
        self._record(ev.DeniedCallRan(time.time(), call.id, refusal.before, now))
        had_company = refusal.until is not None or refusal.before != now
        self._hold.send(CallSeen(call))
        if step := self._open_steps.writing.get(call.id):
            step.before = refusal.before
            step.is_shared = step.is_shared or had_company

    async def _end_in_the_past(
        self, result: CallResult, before: Checkpoint, after: Checkpoint
    ) -> None:
        """Gives a refused call the changes from its refusal to the start of the next call."""
        id = result.call.id
        if not result.call.may_write:
            after = before
        files = await self._open_run.changed(before, after)
        self._record(ev.DeniedCallRan(time.time(), id, before, after))
        self._record(ev.CallEnded(time.time(), id, result.outcome, result.output))
        self._record(ev.StepSaved(time.time(), id, before, files, approximate=True, after=after))


def _has_others_changes(call: Call, files: tuple[str, ...]) -> bool:
    """Whether a file has changed that a file tool does not name, so that someone else wrote it."""
    if call.action != Action.WRITE or not call.paths:
        return False
    return any(file not in call.paths and not file.endswith("/") for file in files)


def _touches_dependencies(call: Call) -> bool:
    """Whether a call seems to change installed packages.

    A wrong guess only costs another run of the checks.
    """
    if call.action == Action.WRITE:
        return any(re.search(IN_A_PACKAGE, path) for path in call.paths)
    command = call.command or ""
    return changes_packages(command) or bool(_EDITS_DEPENDENCY.search(command[:4000]))
