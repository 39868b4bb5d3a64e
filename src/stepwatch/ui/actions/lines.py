"""What the keys do that act on what is under the cursor: open it, edit it, copy it."""

import asyncio
import os
import shutil
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from stepwatch.errors import StepwatchError
from stepwatch.model.diffs import FileDiff
from stepwatch.model.rows import Step
from stepwatch.model.text import counted, one_line, only_colours, without_escapes
from stepwatch.model.verdicts import Failure
from stepwatch.runs import requests as rq
from stepwatch.ui import clipboard, outside
from stepwatch.ui.dialogs.questions import Choose, Pick
from stepwatch.ui.dialogs.review import Output
from stepwatch.ui.editor import editor_command
from stepwatch.ui.jobs import Errands, errand
from stepwatch.ui.jump_targets import has_failed
from stepwatch.ui.keys.keymap import shown
from stepwatch.ui.panes.area import DIFF, STEPS, VERIFY
from stepwatch.ui.places import Place, locate, places_in
from stepwatch.ui.text.cursor_view import CursorView
from stepwatch.ui.text.lines import Line
from stepwatch.ui.text.patch import patch_of

_PLACES_MOST = 200
"""Of those that an output names, the ones that are looked for on disk."""


class LineActions(Errands):
    @property
    def _line(self) -> Line | None:
        """Under the cursor; of two sides, the newer."""
        pane: CursorView = self.checks if self.front == VERIFY else self.diff
        line = pane.line if self.front != STEPS or pane.is_placed else None
        return line.beside if line and line.beside and line.beside.target else line

    def on_step_list_opened(self) -> None:
        self.bring(DIFF)

    async def on_cursor_view_opened(self) -> None:
        await self.action_open()

    async def action_open(self) -> None:
        target = self._line.target if self._line else None
        if self.front == STEPS:
            self.bring(DIFF)
        elif isinstance(target, FileDiff):
            self.diff.fold(target)
        elif isinstance(target, Failure):
            self.start_errand(self._show_output(target))
        elif isinstance(target, str):
            await self.app.run_action(target, self)
        elif self._line and self._locate(self._places_of(self._line)):
            self.action_editor()
        else:
            self.notice("This line leads nowhere: it names no file that is here.")

    async def _show_output(self, failure: Failure) -> bool:
        """True if the user copied it."""
        if wants_a_copy := bool(await self._dialog(Output(failure))):
            await self._copy("the output", _as_printed(failure.output))
        return wants_a_copy

    @errand
    async def action_open_failure(self) -> None:
        if not (outputs := self.checks.outputs):
            raise StepwatchError("No check has ended here", f"{shown('verify')} runs them")
        titles = [one_line(failure.id) for failure in outputs]
        while True:
            picked = await self._dialog(Pick("Output", titles)) if titles[1:] else 0
            if picked is None:
                return
            if await self._show_output(outputs[picked]) or not titles[1:]:
                return

    @property
    def _root(self) -> Path | None:
        """A raw session's project may still be on this machine."""
        named = self.run.info.project
        there = Path(named) if os.path.isabs(named) and os.path.isdir(named) else None
        return self.link.project.root if self.link.project else there

    @errand
    async def action_shell(self) -> None:
        await self._step_outside(outside.shell_command(), "$SHELL", "stepwatch: `exit` goes back.")

    @errand
    async def action_editor(self) -> None:
        if (root := self._root) is None:
            name = one_line(self.run.info.project, 60) or "its project"
            raise StepwatchError(f"There is no file to open: {name} is not on this machine")
        await self._catch_up()
        line = self._line
        found = self._locate(self._places_of(line)) if line else None
        if not found and line and isinstance(line.target, Place | FileDiff):
            hint = f"{shown('roll_back')} takes the files back to this step"
            raise StepwatchError(f"{one_line(line.target.path, 60)} is no longer there", hint)
        found = found or self._locate(self._places_in_pane())
        argv = editor_command(*found or (root, 0))
        if code := await self._step_outside(argv, "$EDITOR"):
            problem = f"{one_line(os.path.basename(argv[0]), 40)} ended with exit code {code}"
            self.notice(f"The editor {problem}. What it printed shows after a quit.", "bad")

    async def _step_outside(self, argv: list[str], variable: str, greeting: str = "") -> int:
        assert self._root
        if not shutil.which(argv[0]):  # Known before the agent is held for nothing.
            problem = f'There is no program "{one_line(argv[0], 60)}"'
            raise StepwatchError(problem, f"Set {variable} to one that is installed")
        if self.link.is_live and self.run.status.in_control and not self.run.status.paused:
            await self.link.ask(rq.Pause(), str)
        return outside.run_outside(self.app, argv, self._root, greeting)

    def _locate(self, places: Iterator[Place]) -> tuple[Path, int] | None:
        if (root := self._root) is None:
            return None
        failures = self.checks.outputs if self.front == VERIFY else ()
        folders = [*dict.fromkeys(os.path.dirname(one.file) for one in failures if one.file)]
        found = (locate(place, root, folders) for place in islice(places, _PLACES_MOST))
        return next(filter(None, found), None)

    def _places_of(self, line: Line) -> Iterator[Place]:
        if isinstance(line.target, Place):
            yield line.target
        elif isinstance(line.target, FileDiff):
            yield self._first_change(after=self.diff.cursor, of=line.target)
        elif isinstance(line.target, Failure):
            yield from self._places_of_failure(line.target)
        else:
            yield from places_in(line.text)

    def _first_change(self, *, after: int, of: FileDiff) -> Place:
        drawn = self.diff.drawn
        first = next((index for index in drawn.changes if index > after), after)
        targets = (half.target for half in drawn.lines[first].halves)
        places = (one for one in targets if isinstance(one, Place) and one.path == of.path)
        return next(places, Place(of.path))

    def _places_of_failure(self, failure: Failure) -> Iterator[Place]:
        """Its own file's line if it names one, else any of the project's."""
        root, name = self._root, os.path.basename(failure.file)
        ours = [
            place
            for place in islice(places_in(failure.output), _PLACES_MOST)
            if not (root and _lies_elsewhere(place.path, root))
        ]
        yield from (place for place in ours if os.path.basename(place.path) == name)
        yield from ours
        yield Place(failure.file)

    def _places_in_pane(self) -> Iterator[Place]:
        """With the cursor on none: the first failure, or what the selected row touched."""
        if self.front == VERIFY:
            for failure in self.checks.outputs:
                yield from self._places_of_failure(failure)
            return
        drawn, details = self.diff.drawn, self.diff.details
        for index in sorted({*drawn.changes[:1], *drawn.files}, key=lambda i: i in drawn.files):
            if isinstance(target := drawn.lines[index].halves[-1].target, FileDiff):
                yield self._first_change(after=index, of=target)
            elif isinstance(target := target or drawn.lines[index].target, Place):
                yield target
        yield from map(Place, details.call.paths if details.call else ())
        yield from self._places_of_failure(Failure("", output=details.text))

    @errand
    async def action_copy(self) -> None:
        self.draw()
        texts = {key: (name, text) for key, name, text in self._copyable() if text.strip()}
        details = self.diff.details
        choices = {"d": "the diff"} if details.has_diff else {}
        choices |= {key: f"{name}: {one_line(text, 44)}" for key, (name, text) in texts.items()}
        if not choices:
            raise StepwatchError("This row has nothing to copy", "Select a step or a message")
        if (key := await self._dialog(Choose("Copy", choices))) is None:
            return
        if key == "d":
            texts[key] = (
                choices[key],
                await asyncio.to_thread(lambda: patch_of(details.files(self.link))),
            )
        await self._copy(*texts[key])

    async def _copy(self, name: str, text: str) -> None:
        self.run_on()
        size = counted(len(text.splitlines()), "line")
        if await clipboard.copy(self.app, text):
            self.notice(f"Copied {name}, {size}.")
        else:
            self.notice(f"Copied {name}, {size}, if this terminal allows it (OSC 52).")

    def _copyable(self) -> Iterator[tuple[str, str, str]]:
        """Each with its key in the menu."""
        details, line = self.diff.details, self._line
        if call := details.call:
            yield "c", "the command" if call.command else "the input", call.command or call.input
        yield "e", "the error", _as_printed(error := self._error())
        if not call:
            yield "m", "the message", details.text
        elif details.text != error:
            yield "o", "the output", _as_printed(details.text)
        paths = call.paths if call else ()
        if line and isinstance(line.target, Place | FileDiff):
            paths = (line.target.path,)
        yield "p", "the path", "\n".join(paths or getattr(self.steps.selected, "files", ()))
        if line:
            yield "l", "this line", without_escapes(line.whole or line.text)

    def _error(self) -> str:
        """The failure under the cursor, else the step's own, else that of the checks."""
        step, line = self.steps.selected, self._line
        if line and isinstance(line.target, Failure):
            return line.target.output
        if self.front != VERIFY and isinstance(step, Step) and has_failed(self.run, step):
            return step.output
        verification = self.checks.verification
        is_red = verification and verification.verdict and not verification.verdict.good
        return self.checks.outputs[0].output if is_red else ""


def _lies_elsewhere(path: str, root: Path) -> bool:
    """In the standard library, say, or among the dependencies."""
    is_dependency = bool({"node_modules", "site-packages"} & {*Path(path).parts})
    return is_dependency or (os.path.isfile(root / path) and not (root / path).is_relative_to(root))


def _as_printed(output: str) -> str:
    return "\n".join(without_escapes(only_colours(line)) for line in output.split("\n")).rstrip()
