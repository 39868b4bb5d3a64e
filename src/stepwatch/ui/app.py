"""The app that shows one run. It routes what the run and the user send to the screen."""

import asyncio
import gc
from contextlib import suppress
from typing import ClassVar

from textual import events

from stepwatch.errors import StepwatchError
from stepwatch.runs import requests as rq
from stepwatch.ui.actions.registry import USUAL_KEYMAP
from stepwatch.ui.attention import title_for
from stepwatch.ui.connection import (
    AgentPrinted,
    AgentScreenRestored,
    ConsentAsked,
    RunChanged,
    RunConnection,
)
from stepwatch.ui.dialogs.reading import ConfirmDialog
from stepwatch.ui.screen import CockpitScreen
from stepwatch.ui.terminal_app import TerminalApp
from stepwatch.ui.text.lines import prose


class CockpitApp(TerminalApp[None]):
    CSS_PATH: ClassVar = ["app.tcss", "dialogs.tcss"]

    def __init__(self, connection: RunConnection) -> None:
        super().__init__(USUAL_KEYMAP.with_config())
        self._connection = connection
        self.main_screen = CockpitScreen(self, connection)

    def get_default_screen(self) -> CockpitScreen:
        return self.main_screen

    def on_mount(self) -> None:
        self.set_keymap(self.keymap.textual_keymap(USUAL_KEYMAP))

    def on_ready(self) -> None:
        if not self.is_headless:
            # Painting leaves cycles behind. Freed as rarely as Python would, they hold up a key.
            gc.set_threshold(*gc.get_threshold()[:2], 3)
            gc.freeze()
        self.run_worker(self._connection.follow())
        self.run_worker(self._show_updates())
        self.main_screen.start()

    async def _show_updates(self) -> None:
        terminal_pane = self.main_screen.terminal
        while True:
            match await self._connection.updates.get():
                case RunChanged(alert):
                    self._call_for_user(alert)
                    self.main_screen.run_changed()
                case AgentPrinted(data):
                    terminal_pane.feed(data)
                case AgentScreenRestored(pieces):
                    terminal_pane.restore(pieces)
                case ConsentAsked() as question:
                    self.run_worker(self._ask_consent(question))

    def _call_for_user(self, alert: str) -> None:
        if self.terminal is None:
            return
        if alert:
            self.terminal.write(alert)
        if self._connection.is_live:
            self.terminal.set_title(title_for(self._connection.run))
        else:
            self.terminal.set_title("")

    async def _ask_consent(self, question: ConsentAsked) -> None:
        lines = prose("\n".join(question.lines), self.themes.current.fg("text"))
        dialog = ConfirmDialog("Run this bundle's checks?", "enter run them · esc cancel", lines)
        is_approved = bool(await self.push_screen_wait(dialog))
        if not question.answer.done():
            question.answer.set_result(is_approved)

    async def on_event(self, event: events.Event) -> None:
        """Sees each key first: in the agent's pane it is the agent's, ahead of all bindings."""
        if isinstance(event, events.Key | events.Paste) and not event.is_forwarded:
            if await self.main_screen.offer_to_agent(event):
                return
            if isinstance(event, events.Key) and await self._press_in_dialog(event):
                return
        await super().on_event(event)

    async def _press_in_dialog(self, event: events.Key) -> bool:
        """Runs a dialog's binding at once. Textual would do so only after the keys behind it."""
        if self.main_screen.is_active:
            return False
        bound = self.screen.active_bindings.get(event.key)
        if bound is None:
            return False
        return await self.run_action(bound.binding.action, bound.node)


def show(connection: RunConnection) -> None:
    """Shows the run until the user quits."""

    async def main() -> None:
        try:
            await connection.open()
            app = await _make_app(connection)
            await app.run_to_end("a live agent is held: `stepwatch` attaches again")
        finally:
            await connection.close()

    asyncio.run(main())


async def _make_app(connection: RunConnection) -> CockpitApp:
    """Makes the app. If the config forbids that, a new run is stopped, or it would linger."""
    try:
        return CockpitApp(connection)
    except StepwatchError:
        if connection.is_live and connection.is_new:
            with suppress(StepwatchError):
                await connection.ask(rq.Stop(release=True), str)
        raise
