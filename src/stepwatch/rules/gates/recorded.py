"""The calls of a raw session at which the built-in gates would have asked."""

from collections.abc import Sequence
from dataclasses import replace
from weakref import WeakKeyDictionary

from stepwatch.formats.registry import traits_of
from stepwatch.formats.traits import ShellFolder
from stepwatch.model.calls import MAIN, Action, Call, Outcome
from stepwatch.model.findings import Finding, Level
from stepwatch.model.policy import Ruling
from stepwatch.model.rows import Step
from stepwatch.model.run import Run
from stepwatch.rules.gates.cues import Cues
from stepwatch.rules.gates.usual_places import places_of
from stepwatch.shell.line import UNKNOWN_FOLDER, read_line
from stepwatch.shell.places import UNKNOWN, absolute
from stepwatch.shell.tool_calls import is_powershell


class _Asked:
    def __init__(self, run: Run) -> None:
        self.project, self.seen = run.info.project, 0
        self.found: list[Finding] = []
        self._places = places_of(run)
        self._cues = Cues(self._places.root)
        self._traits = traits_of(run.info.format)
        self._folder, self._followed = self._places.root, 0

    def catch_up(self, steps: list[Step]) -> None:
        for step in steps[self.seen :]:
            call = step.call
            ruling = self._ruling(step, steps) if self._may_ask(call) else None
            if ruling := ruling or self._open_shell(call):
                self.found.append(
                    Finding(ruling.kind, Level.HOLD, step.n, ruling.reason, ruling.path)
                )
        self.seen = len(steps)

    def _may_ask(self, call: Call) -> bool:
        if call.command and not is_powershell(call):
            return self._cues.in_command(call)
        if call.action is Action.WRITE:
            return self._cues.in_paths(call.paths)
        return call.action is Action.COMMAND

    def _open_shell(self, call: Call) -> Ruling | None:
        if self._traits.types_without_hooks and self._cues.may_open_shell(call.command or ""):
            from stepwatch.rules.gates.open_shells import open_shell

            return open_shell(call, self._places)
        return None

    def _ruling(self, step: Step, steps: list[Step]) -> Ruling | None:
        from stepwatch.rules.gates.danger import danger

        ruling = danger(step.call, self._places)
        if ruling and step.call.command and self._traits.shell_folder != ShellFolder.RESET:
            self._follow(steps[self._followed : step.n - 1])
            if step.call.agent == MAIN and self._folder != self._places.root:
                return danger(step.call, replace(self._places, cwd=self._folder))
        return ruling

    def _follow(self, steps: list[Step]) -> None:
        """Follows the agent's shell through the folders that these steps moved it to."""
        self._followed += len(steps)
        for step in steps:
            command = step.call.command or ""
            if "cd " not in command or step.call.agent != MAIN or step.outcome == Outcome.DENIED:
                continue
            to = read_line(command).folder
            folder = UNKNOWN if to.startswith(UNKNOWN_FOLDER) else absolute(self._folder, to)
            if self._traits.shell_folder == ShellFolder.KEPT:
                self._folder = folder
            elif step.outcome != Outcome.FAILED:
                self._folder = folder if self._places.is_ours(folder) else self._places.root


_BY_RUN: WeakKeyDictionary[Run, _Asked] = WeakKeyDictionary()


def would_ask(run: Run) -> Sequence[Finding]:
    """Had the agent's own prompt not asked. A log does not show which files are unsaved."""
    asked = _BY_RUN.get(run)
    if asked is None or asked.project != run.info.project:
        asked = _BY_RUN[run] = _Asked(run)
    asked.catch_up(run.steps)
    return asked.found
