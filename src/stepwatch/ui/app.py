"""The Textual app: it routes what the run and the user send to the one screen."""

import asyncio
import gc
from contextlib import suppress
from pathlib import Path
from typing import ClassVar

from textual import events

from stepwatch import alerts
from stepwatch.errors import StepwatchError
from stepwatch.model import events as ev
from stepwatch.model.findings import Level
from stepwatch.model.states import State
from stepwatch.rules.stages import has_failed_stage
from stepwatch.runs import requests as rq
from stepwatch.supervisor.process.backlog import Pieces
from stepwatch.ui.cockpit import Cockpit
from stepwatch.ui.connection import Link
from stepwatch.ui.dialogs.review import Review
from stepwatch.ui.keys.keymap import keymap
from stepwatch.ui.terminal_app import BaseApp
from stepwatch.ui.text.lines import prose


class Stepwatch(BaseApp[None]):
    CSS_PATH: ClassVar = ["app.tcss", "dialogs.tcss"]

    def __init__(self, link: Link) -> None:
        super().__init__()
        self.cockpit = Cockpit(link, self.palette)
        self._state = link.run.status.state
        link.viewer = self

    def get_default_screen(self) -> Cockpit:
        return self.cockpit

    def on_mount(self) -> None:
        self.set_keymap(keymap())

    def on_ready(self) -> None:
        # Painting leaves cycles behind. Freed as rarely as Python would, they hold up a key.
        gc.set_threshold(*gc.get_threshold()[:2], 3)
        gc.freeze()
        self.cockpit.link.read_on()
        self.cockpit.attach()
        self._show_title()

    async def on_event(self, event: events.Event) -> None:
        """In the agent's pane every key is the agent's, ahead of all bindings."""
        cockpit = self.cockpit
        typed = isinstance(event, events.Key | events.Paste) and not event.is_forwarded
        if typed and self.focused is not cockpit.terminal:
            cockpit.terminal.give_way()
            await cockpit.settle()
        if isinstance(event, events.Key | events.Paste) and self.focused is cockpit.terminal:
            if cockpit.link.is_live:
                cockpit.terminal.take(event)
                if self.focused is None:  # So that a key right behind the leave key finds a pane.
                    cockpit.leave_agent()
                return
            cockpit.leave_agent()
        in_dialog = typed and not cockpit.is_active
        if not (in_dialog and isinstance(event, events.Key) and await self._press(event)):
            await super().on_event(event)

    async def _press(self, event: events.Key) -> bool:
        """At once. Textual would run a dialog's binding only after all the keys behind it."""
        bound = self.screen.active_bindings.get(event.key)
        return bound is not None and await self.run_action(bound.binding.action, bound.node)

    def tell(self, words: str, colour: str = "accent") -> None:
        self.cockpit.notice(words, colour)

    def palette_changed(self) -> None:
        self.cockpit.use(self.palette)

    async def approves(self, lines: list[str]) -> bool:
        self.cockpit.player.stop()
        shown = [line for words in lines for line in prose(words, self.palette.ink("text"))]
        dialog = Review("Run this bundle's checks?", "enter run them · esc cancel", shown)
        return bool(await self.push_screen_wait(dialog))

    def heard(self, event: ev.Event) -> None:
        state = self.cockpit.run.status.state
        run = self.cockpit.run
        is_spent = 0 < run.ledger.contract.wishes.retries <= run.retried
        if state == State.WAITING != self._state or (is_spent and isinstance(event, ev.TurnEnded)):
            self.bell()
        if isinstance(event, ev.ControlLost):
            self.bell()
        if isinstance(event, ev.Alarmed) and event.finding.level == Level.HOLD:
            self._send(alerts.call_for_user(run.info.project, event.finding.message))
        self._state = state
        self._show_title()
        if self.cockpit.is_mounted:
            if isinstance(event, ev.RunEnded) and self.cockpit.focused is self.cockpit.terminal:
                self.cockpit.leave_agent()
            self.cockpit.redraw()

    def _send(self, sequence: str) -> None:
        if self._driver:
            self._driver.write(sequence)

    def _show_title(self) -> None:
        """Only while the agent needs the user, so that the title is otherwise their own."""
        run, words = self.cockpit.run, ""
        if self.cockpit.link.is_live and (run.status.rule or self._state == State.WAITING):
            what = "held" if run.status.rule else "waiting"
            words = f"{what}: {Path(run.info.project).name} · {run.status.reason}"
        elif self.cockpit.link.is_live and self._state == State.IDLE and has_failed_stage(run):
            words = f"failed: {Path(run.info.project).name} · a stage has no retry left"
        if self.terminal:
            self.terminal.set_title(words)

    def link_closed(self) -> None:
        self.cockpit.redraw()

    def read_more(self) -> None:
        self._show_title()
        self.cockpit.redraw()

    def agent_printed(self, data: bytes) -> None:
        self.cockpit.terminal.feed(data)

    def agent_restored(self, pieces: Pieces) -> None:
        self.cockpit.terminal.restore(pieces)


def show(link: Link) -> None:
    async def main() -> None:
        try:
            await link.open()
            app = await _app_for(link)
            await app.run_to_end("a live agent is held: `stepwatch` attaches again")
        finally:
            await link.close()

    asyncio.run(main())


async def _app_for(link: Link) -> Stepwatch:
    try:
        return Stepwatch(link)
    except StepwatchError:  # The config is at fault, and a run that waits for this UI would linger.
        if link.is_live and link.is_new:
            with suppress(StepwatchError):
                await link.ask(rq.Stop(release=True), str)
        raise
