"""Records steps, and takes the checkpoints on both sides of each so that blame is exact."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from stepwatch.agents.agent import Result
from stepwatch.errors import StepwatchError
from stepwatch.model import events as ev
from stepwatch.model.calls import Action, Call, Outcome
from stepwatch.model.checkpoints import Author, Checkpoint
from stepwatch.supervisor.gate import Gate
from stepwatch.supervisor.workspace import Workspace


@dataclass
class _Writer:
    """A running step that may change files."""

    before: Checkpoint | None
    shared: bool


class Steps:
    def __init__(self, space: Workspace, gate: Gate, has_background: Callable[[], bool]) -> None:
        self._space, self._gate, self._has_background = space, gate, has_background
        self._writers: dict[str, _Writer] = {}
        self._last_failed = False

    def author(self) -> Author:
        """Of changes that are found now."""
        if self._writers:
            return Author.STEP
        alone = self._gate.is_users_turn and not self._has_background() and not self._last_failed
        return Author.USER if alone else Author.OUTSIDE

    async def save(self, *, thorough: bool = False) -> str | None:
        """Gives the cause if it fails, and then holds the agent: a step must not go unsaved."""
        try:
            await self._space.save(self.author(), thorough=thorough)
            if self._space.recorder.trouble:
                self._space.recorder.make_durable()
        except StepwatchError as error:
            self._last_failed = True
            self._gate.pause(f"{error.message}; {error.hint}")
            return error.message
        self._last_failed = False
        return None

    def start(self, call: Call, at: float | None = None) -> None:
        """The tree has just been saved, unless the call is only now known to have started."""
        if call.id in self._space.run.by_call:
            return
        self.track(call)
        self._space.record(ev.CallStarted(at or time.time(), call))

    def track(self, call: Call) -> None:
        if call.may_write:
            for other in self._writers.values():
                other.shared = True
            shared = bool(self._writers) or self._has_background()
            self._writers[call.id] = _Writer(self._space.run.checkpoint, shared)
        self._gate.running[call.id] = call

    def baseline(self) -> None:
        """Calls that were running when the watch began are judged from its first checkpoint."""
        for writer in self._writers.values():
            writer.before = self._space.run.checkpoint

    def refuse(self, call: Call, reason: str) -> None:
        now = time.time()
        self._space.record(ev.CallStarted(now, call))
        self._space.record(ev.CallEnded(now, call.id, Outcome.DENIED, reason))
        if not self._last_failed:
            self._space.record(ev.StepSaved(now, call.id))

    async def end(self, results: Sequence[Result], *, approximate: bool = False) -> None:
        """Also takes calls whose start was never reported, and passes over those that have ended."""
        space, run = self._space, self._space.run
        for result in results:
            self.start(result.call)
        ending = [result for result in results if result.call.id in self._gate.running]
        for result in ending:
            space.record(ev.CallEnded(time.time(), result.call.id, result.outcome, result.output))
            if result.outcome != Outcome.OK and result.call.action == Action.WRITE:
                self._writers.pop(result.call.id, None)  # What has changed is not its doing.
        if not ending:
            return
        cause = await self.save()
        for call in (result.call for result in ending):
            writer = self._writers.pop(call.id, None)
            del self._gate.running[call.id]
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

    async def end_all(self, agent: str | None = None) -> None:
        """For calls that will never report: their agent has gone, or has moved on."""
        calls = [c for c in self._gate.running.values() if agent in (None, c.agent)]
        await self.end([Result(call, Outcome.UNKNOWN, "") for call in calls])


def _wrote_beyond(call: Call, files: tuple[str, ...]) -> bool:
    """A file tool changes the file that it names. Any other was changed by someone else."""
    others = [file for file in files if file not in call.paths and not file.endswith("/")]
    return call.action == Action.WRITE and bool(call.paths) and bool(others)
