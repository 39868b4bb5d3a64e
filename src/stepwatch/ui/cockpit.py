"""What each key does."""

import asyncio
from typing import ClassVar

from msgspec.structs import replace
from textual.binding import BindingType

from stepwatch.errors import StepwatchError
from stepwatch.model.calls import Call
from stepwatch.model.checkpoints import Preview
from stepwatch.model.events import Mode
from stepwatch.model.previews import describe, outcome
from stepwatch.model.rows import Step
from stepwatch.model.text import one_line
from stepwatch.rules.culprit import point_before
from stepwatch.store.diff import preview_diff
from stepwatch.supervisor import requests as rq
from stepwatch.ui import dialogs, keys, outside
from stepwatch.ui.check_actions import CheckActions
from stepwatch.ui.diff_lines import diff_lines
from stepwatch.ui.errands import errand
from stepwatch.ui.lines import Line, prose


class Cockpit(CheckActions):
    BINDINGS: ClassVar[list[BindingType]] = keys.bindings()

    @errand
    async def attach(self) -> None:
        """Once the agent's pane has its size."""
        self.set_focus(self.steps)
        if not self.link.is_live:
            return
        is_new = self.run.session is None
        if self.link.has_terminal and is_new and not self.run.info.scripted:
            self.set_focus(self.terminal)
            self.set_class(True, "typing")
            laid_out = asyncio.Event()
            self.call_after_refresh(laid_out.set)
            await laid_out.wait()
        columns, rows = self.terminal.size if self.link.has_terminal else (80, 24)
        await self.link.ask(rq.Attach((max(columns, 1), max(rows, 1))), str)
        contract = self.run.ledger.contract
        if contract.checks and contract.when is None and self.link.owned:
            self.action_edit_checks()

    @errand
    async def action_pause(self) -> None:
        if self.link.is_replay:
            self.player.toggle()
            return
        self._need_agent()
        if self.run.status.paused:
            await self._hand_back("")
        else:
            await self.link.ask(rq.Pause(), str)

    @errand
    async def action_step(self) -> None:
        if self.link.is_replay:
            self.action_hop(1)
            return
        self._need_agent()
        item = self.steps.selected
        await self.link.ask(rq.StepOnce(item.id if isinstance(item, Call) else None), str)

    @errand
    async def action_deny(self) -> None:
        item, pending = self.steps.selected, self.run.status.pending
        if not pending:
            raise StepwatchError("No call is pending", "space holds the agent at its next one")
        call = item if isinstance(item, Call) else pending[0]
        question = f"{one_line(call.tool)} {call.summary}\n\nWhy? The agent reads this."
        if (reason := await self._dialog(dialogs.Ask("Deny", question, "deny"))) is not None:
            await self.link.ask(rq.Deny(call.id, reason), str)

    @errand
    async def action_hand_back(self) -> None:
        self._need_agent()
        question = "A note for the agent, if you like. It also hears what you changed."
        if (note := await self._dialog(dialogs.Ask("Hand back", question, "go on"))) is not None:
            await self._hand_back(note)

    async def _hand_back(self, note: str) -> None:
        message = await self.link.ask(rq.Resume(note), str)
        self.steps.action_last()
        if message != "handed back":
            self.notice(message[0].upper() + message[1:])

    @errand
    async def action_checkpoint(self) -> None:
        question = "A name for the files as they are now. Leave it empty for a number."
        if (name := await self._dialog(dialogs.Ask("Checkpoint", question, "save"))) is not None:
            saved = await self.link.ask(rq.NameCheckpoint(name.strip() or None), rq.Saved)
            self.notice(f'Saved as "{saved.name}".')

    @errand
    async def action_roll_back(self) -> None:
        item = self.steps.selected
        ended = isinstance(item, Step) and item.after
        await self._go_back(
            rq.RollBack(str(item.n) if ended and isinstance(item, Step) else self._point())
        )

    @errand
    async def action_roll_back_to_green(self) -> None:
        found = await self._culprit()
        await self._go_back(rq.RollBack(point_before(self.run, found) if found else "verified"))

    @errand
    async def action_revert(self) -> None:
        if not isinstance(step := self.steps.selected, Step):
            raise StepwatchError("Select the step to revert first")
        await self._go_back(rq.RollBack(str(step.n), only=True))

    @errand
    async def action_undo(self) -> None:
        await self._go_back(rq.RollBack(None))

    async def _go_back(self, request: rq.RollBack) -> None:
        """The agent is held while the user reads, or the preview would be out of date at once."""
        status, undo = self.run.status, request.where is None
        hold = self.link.is_live and status.in_control and not status.paused
        if hold:
            await self.link.ask(rq.Pause(for_rollback=True), str)
        try:
            preview = await self.link.ask(replace(request, dry_run=True), Preview)
            title = "Undo the rollback" if undo else f"Roll back to {preview.target.label}"
            lines = await asyncio.to_thread(self._preview_lines, preview)
            verb = "undo" if undo else "roll back"
            if not await self._dialog(dialogs.Review(title, f"enter {verb} · esc cancel", lines)):
                return
            for hazard in preview.hazards:
                choices = {"n": "No, leave the files as they are", "f": "Go ahead even so"}
                if await self._dialog(dialogs.Choose("Are you sure?", choices, hazard)) != "f":
                    return
            self.notice("Rolling back…")
            where = None if undo else preview.target
            confirmed = rq.RollBack(where, seen=preview.current, force=bool(preview.hazards))
            done = await self.link.ask(confirmed, Preview)
            hold = False
        finally:
            if hold and self.link.is_live:
                await self.link.ask(rq.Resume(), str)
        self.steps.action_last()
        self.notice(outcome(done, undo=undo, undo_key="u"), "bad" if done.failed else "accent")

    def _preview_lines(self, preview: Preview) -> list[Line]:
        assert self.link.objects
        lines = []
        for words, important in describe(preview):
            lines += prose(words, self.palette.ink("warn" if important else "text"))
        lines += prose("The files as they are now are saved first.\n ", self.palette.ink("muted"))
        return lines + diff_lines(preview_diff(self.link.objects, preview), self.palette)

    @errand
    async def action_install_hooks(self) -> None:
        if self.run.info.mode != Mode.WATCH or not self.link.is_live:
            raise StepwatchError("Hooks need installing only for an agent that is being watched")
        await self.link.ask(rq.SwitchHooks(True), str)
        self.notice("Hooks installed. `stepwatch hooks remove claude` takes them out.")

    @errand
    async def action_shell(self) -> None:
        await self._step_outside(outside.shell_command(), "stepwatch: `exit` goes back.")

    @errand
    async def action_editor(self) -> None:
        item, project = self.steps.selected, self.link.project
        call = item.call if isinstance(item, Step) else item if isinstance(item, Call) else None
        names = (*(call.paths if call else ()), *getattr(item, "files", ()))
        if project:
            files = (project.root / name for name in names)
            file = next((file for file in files if file.is_file()), project.root)
            await self._step_outside(outside.editor_command(file))

    async def _step_outside(self, argv: list[str], greeting: str = "") -> None:
        if self.link.project is None:
            raise StepwatchError("A raw session has no project to open")
        if self.link.is_live and self.run.status.in_control and not self.run.status.paused:
            await self.link.ask(rq.Pause(), str)
        outside.run_outside(self.app, argv, self.link.project.root, greeting)

    @errand
    async def action_jump(self) -> None:
        last = len(self.run.steps)
        answer = await self._dialog(dialogs.Ask("Jump", f"To which step, 0 to {last}?", "go"))
        if answer := (answer or "").strip():
            if not answer.isdecimal() or len(answer) > 12 or int(answer) > last:
                raise StepwatchError(f'There is no step "{answer}"', f"This run has {last}")
            self.steps.select_step(int(answer))

    @errand
    async def action_leave(self) -> None:
        link = self.link
        if link.is_live and link.owned:
            choices = {
                "s": "Stop the agent and quit",
                "d": "Detach: the agent is held until you return",
            }
            if self.run.info.mode == Mode.WATCH:
                choices = {"s": "Stop watching: the agent goes on freely", "d": choices["d"]}
            alone = self.run.info.scripted or not (self.run.status.in_control or link.has_terminal)
            choice = "s" if alone else await self._dialog(dialogs.Choose("Quit", choices))
            if choice is None:
                return
            if link.is_live and choice == "s":
                link.stopped_here = True
                self.notice("Stopping…")
                await link.ask(rq.Stop(release=True), str)
            elif link.is_live:
                await link.ask(rq.Leave(), str)
        self.app.exit()

    def action_agent(self) -> None:
        if self.link.has_terminal:
            self.zoom(self.terminal if self.zoomed else None)
            self.set_focus(self.terminal)
        else:
            self.notice("There is an agent pane only under `stepwatch run`.")

    def action_zoom_agent(self) -> None:
        self.action_agent()
        if self.link.has_terminal:
            self.zoom(self.terminal)

    def action_zoom(self) -> None:
        self.zoom(None if self.zoomed else self.focused or self.steps)

    def action_next_pane(self) -> None:
        panes = [self.steps, self.diff, self.checks]
        now = next((n for n, pane in enumerate(panes) if pane is self.focused), -1)
        pane = panes[(now + 1) % len(panes)]
        self.zoom(pane if self.zoomed else None)
        self.set_focus(pane)

    def action_hop(self, direction: int) -> None:
        self.player.stop()
        self.steps.hop(direction)

    def action_latest(self) -> None:
        self.steps.action_last()

    def action_widen(self) -> None:
        self.diff.widen()
        self.redraw()

    def action_speed(self, factor: float) -> None:
        if self.link.is_replay:
            self.player.change_speed(factor)

    def action_help(self) -> None:
        self.app.push_screen(dialogs.key_help(self.palette))
