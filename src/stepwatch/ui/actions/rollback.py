"""What the keys for checkpoints do: name one, roll back, revert, undo, take an ended run up."""

import asyncio
from collections.abc import Sequence

from msgspec.structs import replace

from stepwatch.errors import StepwatchError
from stepwatch.model.checkpoints import Preview
from stepwatch.model.previews import about_ignored, describe, outcome
from stepwatch.model.rows import Step
from stepwatch.rules.culprit import point_before
from stepwatch.rules.headline import standing_claim
from stepwatch.runs import requests as rq
from stepwatch.runs.taking_up import orders_to_take_up
from stepwatch.store.diff import preview_diff
from stepwatch.ui.actions.checks import CheckActions
from stepwatch.ui.dialogs.questions import Ask, Choose
from stepwatch.ui.dialogs.review import Review, Rewind
from stepwatch.ui.jobs import errand
from stepwatch.ui.keys.keymap import shown
from stepwatch.ui.text.diff_lines import diff_lines
from stepwatch.ui.text.lines import Line, joined, prose


class RollbackActions(CheckActions):
    def _to_selected(self) -> rq.RollBack:
        item = self.steps.selected
        return rq.RollBack(str(item.n) if isinstance(item, Step) and item.after else self._point())

    @errand
    async def action_checkpoint(self) -> None:
        question = "A name for the files as they are now. Leave it empty for a number."
        if (name := await self._dialog(Ask("Checkpoint", question, "save"))) is not None:
            saved = await self.link.ask(rq.NameCheckpoint(name.strip() or None), rq.Saved)
            self.notice(f'Saved as "{saved.name}".')

    @errand
    async def action_roll_back(self) -> None:
        await self._go_back(self._to_selected())

    @errand
    async def action_roll_back_to_green(self) -> None:
        run = self.run
        if standing_claim(run) and run.ledger.contract.checks and not run.verdict:
            await self._verify_now()  # The break may lie after the last verdict.
        found = await self._culprit()
        await self._go_back(rq.RollBack(point_before(run, found) if found else "verified"))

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
            confirmed = await self._confirm(preview, title, "undo" if undo else "roll back")
            if confirmed is None:
                return
            self.notice("Rolling back…")
            done = await self.link.ask(
                replace(confirmed, where=None) if undo else confirmed, Preview
            )
            hold = False
        finally:
            if hold and self.link.is_live:
                await self.link.ask(rq.Resume(), str)
        self.steps.action_last()
        self.notice(
            outcome(done, undo=undo, undo_key=shown("undo")), "bad" if done.failed else "accent"
        )
        if done.ignored:  # The notice has one line, and each of them must be named.
            lines = prose(about_ignored(done), self.palette.ink("warn"))
            await self._dialog(Review("Done", "enter close", lines))

    async def _confirm(self, preview: Preview, title: str, verb: str) -> rq.RollBack | None:
        lines = await asyncio.to_thread(self._preview_lines, preview)
        keys = f"enter {verb} · {'f files only · ' * preview.rewinds}esc cancel"
        dialog = Rewind if preview.rewinds else Review
        if (both := await self._dialog(dialog(title, keys, lines))) is None:
            return None
        for hazard in preview.hazards:
            choices = {"n": "No, leave the files as they are", "f": "Go ahead even so"}
            if await self._dialog(Choose("Are you sure?", choices, hazard)) != "f":
                return None
        force = bool(preview.hazards)
        where, paths = preview.target, preview.paths
        return rq.RollBack(where, paths, seen=preview.current, force=force, files_only=not both)

    def _preview_lines(self, preview: Preview) -> Sequence[Line]:
        assert self.link.objects
        lines = []
        for words, important in describe(preview):
            lines += prose(words, self.palette.ink("warn" if important else "text"))
        lines += prose("The files as they are now are saved first.\n ", self.palette.ink("muted"))
        return joined(lines, diff_lines(preview_diff(self.link.objects, preview), self.palette))

    async def _take_up(self) -> None:
        """Goes on with a run that has ended. This screen ends, and the run's own takes its place.

        It starts from the files as they are now, unless the user has picked an earlier step.
        """
        link, request = self.link, rq.RollBack("now", then=rq.Resume())
        if self.steps.has_moved and self._point().step != self.run.tip:
            request = replace(self._to_selected(), then=rq.Resume())
        assert link.project
        await asyncio.to_thread(orders_to_take_up, link.project, link.journal, rq.Resume())
        preview = await link.ask(replace(request, dry_run=True), Preview)
        start = "the files as they are now" if request.where == "now" else preview.target.label
        title = f"Take the run up from {start}"
        if (confirmed := await self._confirm(preview, title, "go on")) is None:
            return
        question = "A note for the agent, if you like."
        if (note := await self._dialog(Ask(title, question, "start it"))) is None:
            return
        if request.where == "now":  # They may have changed while the dialogs were open.
            confirmed = replace(confirmed, where="now", seen=None)
        done = await link.ask(replace(confirmed, then=request.then), Preview)
        if done.failed:
            raise StepwatchError(outcome(done, undo=False, undo_key=shown("undo")))
        then, whole = rq.Resume(note), confirmed.files_only
        orders = orders_to_take_up(link.project, link.journal, then, whole=whole)
        link.taken_up = replace(orders, headless=False)
        self.app.exit()
