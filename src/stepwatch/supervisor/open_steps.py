"""Records that a call starts or is refused, and remembers who may be writing to the files."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

import psutil

from stepwatch.model import events as ev
from stepwatch.model.calls import Action, Call, Outcome
from stepwatch.model.checkpoints import Checkpoint
from stepwatch.model.text import clip, one_line
from stepwatch.processes import descendants
from stepwatch.runs.process_tree import describe
from stepwatch.runs.recorder import Recorder
from stepwatch.supervisor.refusals import Refusals


@dataclass
class WritingStep:
    """A running step that may change files."""

    call: Call
    before: Checkpoint | None
    is_shared: bool
    """Something else may be writing at the same time."""


class OpenSteps:
    def __init__(self, recorder: Recorder) -> None:
        self._record = recorder.record
        self._run = recorder.run
        self._batches: dict[str, str] = {}
        """By agent: the name of its model's present reply."""
        self.writing: dict[str, WritingStep] = {}
        """By the call's id."""
        self.background: dict[str, set[psutil.Process]] = {}
        """By the call's id: the processes that it left, and that lived at the last checkpoint."""
        self.refusals = Refusals()
        self.has_save_failed = False

    def start(self, call: Call, at: float) -> None:
        """Opens a call's step. Its changes count from the last checkpoint."""
        self.refusals.call_starts(self._run.checkpoint)
        writes_elsewhere = call.worktree and call.action == Action.WRITE
        if call.may_write and not writes_elsewhere:
            for other in self.writing.values():
                other.is_shared = True
            is_beside_background = bool(self.background) and call.action != Action.WRITE
            is_shared = bool(self.writing) or is_beside_background
            self.writing[call.id] = WritingStep(call, self._run.checkpoint, is_shared)
        if call.id not in self._run.by_call:
            self._record(ev.CallStarted(at, call, self._batches.get(call.agent, "")))

    def refuse(self, call: Call, reason: str) -> None:
        """Records a step that did not run."""
        now = time.time()
        self._record(ev.CallStarted(now, call))
        self._record(ev.CallEnded(now, call.id, Outcome.DENIED, clip(reason)))
        self.refusals.add(call.id, self._run.checkpoint)
        if not self.has_save_failed:
            self._record(ev.StepSaved(now, call.id))

    def begin_batch(self, agent: str) -> None:
        """Notes that an agent's next calls are those of one reply."""
        self._batches[agent] = f"{agent} {len(self._run.steps)}"

    def count_from_now(self) -> None:
        """Judges the calls that were running when a watch began from its first checkpoint."""
        for step in self.writing.values():
            step.before = self._run.checkpoint

    def is_in_background(self, process: psutil.Process) -> bool:
        """Whether a step that has ended left this process running."""
        return any(process in left for left in self.background.values())

    def name_processes(self, processes: Sequence[psutil.Process]) -> tuple[str, ...]:
        """Names them by the step that started them where that is known. A shell says little."""
        names = []
        named: set[psutil.Process] = set()
        for id, left in self.background.items():
            living = [process for process in processes if process in left - named]
            if living:
                step = self._run.by_call[id]
                summary = one_line(step.call.summary, 60)
                names.append(f"{summary} (step {step.n}, pid {living[0].pid})")
                named.update(living, *(descendants(process.pid) for process in living))
        names += [describe(process) for process in processes if process not in named]
        return tuple(names)
