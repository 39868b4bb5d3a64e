"""The main screen: the panes with all their actions, and how it begins and ends."""

from typing import ClassVar

from textual.binding import BindingType

from stepwatch.model.states import Mode
from stepwatch.runs import requests as rq
from stepwatch.ui.actions.agent import AgentActions
from stepwatch.ui.actions.lines import LineActions
from stepwatch.ui.actions.step_list import ListActions
from stepwatch.ui.actions.view import ViewActions
from stepwatch.ui.dialogs.commands import CommandPalette
from stepwatch.ui.dialogs.help import KeyHelp
from stepwatch.ui.dialogs.questions import Choose
from stepwatch.ui.jobs import errand
from stepwatch.ui.keys.keymap import bindings
from stepwatch.ui.panes.area import AGENT, STEPS
from stepwatch.ui.terminal_app import BaseApp


class Cockpit(AgentActions, ListActions, LineActions, ViewActions):
    BINDINGS: ClassVar[list[BindingType]] = bindings()

    @errand
    async def attach(self) -> None:
        """Once the agent's pane has its size."""
        self.bring(STEPS)
        if not self.link.is_live:
            return
        if self.link.is_new and not self.run.info.scripted:
            self.bring(AGENT)
        columns, rows = self.terminal.size if self.link.has_terminal else (80, 24)
        await self.link.ask(rq.Attach((max(columns, 1), max(rows, 1))), str)
        contract = self.run.ledger.contract
        has_commands = contract.checks or any(gate.script for gate in contract.gates)
        if has_commands and contract.when is None and self.link.owned:
            self.action_edit_checks()

    @errand
    async def action_quit(self) -> None:
        link = self.link
        if link.is_live and link.owned:
            choices = {
                "s": "Stop the agent and quit",
                "d": "Detach: the agent is held until you return",
            }
            if self.run.info.mode == Mode.WATCH:
                held = ", with its held call" * bool(self.run.status.pending)
                choices = {"s": f"Stop watching: the agent goes on freely{held}", "d": choices["d"]}
                if self.run.status.paused:  # Enter takes the first, and must not end a hold.
                    choices = dict(reversed(choices.items()))
            alone = self.run.info.scripted or not (self.run.status.in_control or link.has_terminal)
            choice = "s" if alone else await self._dialog(Choose("Quit", choices))
            if choice is None:
                return
            if link.is_live and choice == "s":
                link.stopped_here = True
                self.notice("Stopping…")
                await link.ask(rq.Stop(release=True), str)
            elif link.is_live:
                await link.ask(rq.Leave(), str)
        self.app.exit()

    @property
    def _host(self) -> BaseApp[None]:
        assert isinstance(self.app, BaseApp)
        return self.app

    @errand
    async def action_help(self) -> None:
        if await self._dialog(KeyHelp(self.palette)):
            self.action_palette()

    @errand
    async def action_palette(self) -> None:
        if action := await self._dialog(CommandPalette(self._host)):
            await self.app.run_action(action, self)

    @errand
    async def action_stats(self) -> None:
        from stepwatch.ui.stats_screen import StatsScreen  # Slow to load.

        await self._dialog(StatsScreen(self.palette, self.link.project))

    def action_theme(self) -> None:
        self._host.action_theme()

    def action_suspend(self) -> None:
        self._host.action_suspend()
