"""The Textual app: it routes what the run and the user send to the one screen."""

import asyncio
import os
from itertools import cycle
from typing import ClassVar

from textual import events
from textual.app import App
from textual.binding import BindingType

from stepwatch.errors import StepwatchError
from stepwatch.model import events as ev
from stepwatch.supervisor.backlog import Pieces
from stepwatch.ui.cockpit import Cockpit
from stepwatch.ui.link import Link
from stepwatch.ui.theme import load_palettes


class Stepwatch(App[None], inherit_bindings=False):
    CSS_PATH = "app.tcss"
    TITLE = "stepwatch"
    ENABLE_COMMAND_PALETTE = False
    ALLOW_SELECT = False
    BINDINGS: ClassVar[list[BindingType]] = []

    def __init__(self, link: Link) -> None:
        super().__init__()
        self.animation_level = "none"
        palettes = load_palettes()
        for palette in palettes:
            self.register_theme(palette.for_textual())
        self._palettes = cycle(palettes)
        self.cockpit = Cockpit(link, next(self._palettes))
        self.theme = self.cockpit.palette.for_textual().name
        self._state = link.run.status.state
        link.viewer = self

    def get_default_screen(self) -> Cockpit:
        return self.cockpit

    def on_ready(self) -> None:
        self.cockpit.attach()

    async def on_event(self, event: events.Event) -> None:
        """In the agent's pane every key is the agent's, ahead of all bindings."""
        cockpit = self.cockpit
        typed = isinstance(event, events.Key | events.Paste) and not event.is_forwarded
        if typed and self.focused is not cockpit.terminal:
            await cockpit.settle()
        if isinstance(event, events.Key | events.Paste) and self.focused is cockpit.terminal:
            if cockpit.link.is_live:
                cockpit.terminal.take(event)
                if self.focused is None:  # So that a key right behind the leave key finds a pane.
                    cockpit.leave_agent()
                return
            cockpit.leave_agent()
        await super().on_event(event)

    def action_theme(self) -> None:
        palette = next(self._palettes)
        self.theme = palette.for_textual().name
        self.cockpit.use(palette)

    def heard(self, event: ev.Event) -> None:
        state = self.cockpit.run.status.state
        run = self.cockpit.run
        is_spent = 0 < run.ledger.contract.wishes.retries <= run.retried
        if state == ev.State.WAITING != self._state or (
            is_spent and isinstance(event, ev.TurnEnded)
        ):
            self.bell()
        self._state = state
        if self.cockpit.is_mounted:
            if isinstance(event, ev.RunEnded) and self.cockpit.focused is self.cockpit.terminal:
                self.cockpit.leave_agent()
            self.cockpit.redraw()

    def link_closed(self) -> None:
        self.cockpit.redraw()

    def agent_printed(self, data: bytes) -> None:
        self.cockpit.terminal.feed(data)

    def agent_restored(self, pieces: Pieces) -> None:
        self.cockpit.terminal.restore(pieces)


def show(link: Link) -> None:
    for name in ("COLUMNS", "LINES"):  # If exported, they would outrank the terminal's real size.
        os.environ.pop(name, None)

    async def main() -> int | None:
        try:
            await link.open()
            app = Stepwatch(link)
            await app.run_async()
            return app.return_code
        finally:
            await link.close()

    if asyncio.run(main()):
        raise StepwatchError(
            "the UI has crashed", "a live agent is held: `stepwatch` attaches again"
        )
