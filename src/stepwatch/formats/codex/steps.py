"""The steps of one Codex thread, each started and ended once."""

import posixpath
from collections.abc import Callable
from dataclasses import dataclass

from stepwatch.formats.apply_patch import patch_diffs
from stepwatch.formats.calls import project_path
from stepwatch.formats.codex.results import ToolResult, change_diffs, failure
from stepwatch.formats.codex.tools import SHELLS, describe_call, patch_of
from stepwatch.formats.untyped import Fields, fields
from stepwatch.model import events as ev
from stepwatch.model.calls import Action, Call, Outcome
from stepwatch.model.diffs import FileDiff
from stepwatch.model.text import clip


@dataclass
class RunningStep:
    call: Call
    arguments: object
    outlived: bool = False
    """It is a command that goes on although its call has been answered."""
    printed: str = ""


class ThreadSteps:
    def __init__(
        self, emit: Callable[[ev.Event], None], known: set[str], agent: str, parent: str | None
    ) -> None:
        self.root = self.cwd = ""
        self.known = known
        """The ids of all calls in the session, as a subagent's file may copy its parent's."""
        self.running: dict[str, RunningStep] = {}
        self._emit, self._agent, self._parent = emit, agent, parent
        self._processes: dict[str, str] = {}

    def start(self, at: float, id: str, tool: str, arguments: object) -> None:
        if id not in self.known:
            self.known.add(id)
            call = describe_call(
                id, tool, arguments, self.root, self._agent, self._parent, self.cwd
            )
            self.running[id] = RunningStep(call, arguments)
            self._emit(ev.CallStarted(at, call))

    def answer(self, at: float, id: str, result: ToolResult) -> None:
        """Takes what the model was told of a call. Of a long command that is only a piece."""
        step = self.running.get(id)
        if step is None:
            return
        if step.call.tool == "write_stdin":
            self._add_output(at, str(fields(step.arguments).get("session_id")), result)
            if result.process:
                result = ToolResult(Outcome.OK, result.output)
        elif result.process:
            self._processes[result.process] = id
            step.outlived, step.printed = True, clip(result.output)
            self._emit(ev.CallEnded(at, step.call.id, Outcome.UNKNOWN, step.printed))
            return
        elif result.outcome is None and step.call.action == Action.WRITE:
            if not result.output.startswith("Success"):
                result = failure(result.output)
        elif result.outcome is None and step.call.tool in SHELLS:
            result = ToolResult(Outcome.UNKNOWN, result.output)
        self.end(at, id, result)

    def _add_output(self, at: float, process: str, result: ToolResult) -> None:
        """Adds to the step that started a process, and ends it if the process has exited."""
        id = self._processes.get(process, "")
        step = self.running.get(id)
        if step is None:
            return
        if result.process or result.exited:
            step.printed = clip(step.printed + result.output)
        if result.exited:
            self.end(at, id, ToolResult(result.outcome, step.printed))

    def end(self, at: float, id: str, result: ToolResult, changes: Fields | None = None) -> None:
        step = self.running.pop(id, None)
        if step:
            outcome = result.outcome or Outcome.OK
            diffs = self._diffs(step, changes) if outcome == Outcome.OK else ()
            self._emit(ev.CallEnded(at, step.call.id, outcome, clip(result.output), diffs))

    def _diffs(self, step: RunningStep, changes: Fields | None) -> tuple[FileDiff, ...]:
        patch, folder = patch_of(step.call.tool, step.arguments)

        def place(path: str) -> str:
            return project_path(path, self.root, posixpath.join(self.cwd, folder))

        return change_diffs(changes, place) if changes else patch_diffs(patch, place)
