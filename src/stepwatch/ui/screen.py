"""The main screen. It puts its parts together, has them drawn, and runs the actions."""

from typing import ClassVar

from textual import events
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.screen import Screen
from textual.widget import Widget

from stepwatch.ui.actions.registry import ACTIONS, USUAL_KEYMAP
from stepwatch.ui.bars.banner import Banner
from stepwatch.ui.bars.key_bar import KeyBar
from stepwatch.ui.bars.tabs import TabBar
from stepwatch.ui.bars.top_bar import TopBar
from stepwatch.ui.cockpit import Cockpit
from stepwatch.ui.connection import RunConnection
from stepwatch.ui.jobs import Jobs
from stepwatch.ui.keys.clicks import ActionClicked
from stepwatch.ui.notices import Notices
from stepwatch.ui.panes.area import Pane, PaneArea
from stepwatch.ui.panes.diff_pane import DiffPane
from stepwatch.ui.panes.search import SearchState
from stepwatch.ui.panes.step_list import StepList
from stepwatch.ui.panes.steps_pane import StepsPane
from stepwatch.ui.panes.verify_pane import VerifyPane
from stepwatch.ui.player import Player
from stepwatch.ui.selection import Selection
from stepwatch.ui.terminal.pane import TerminalPane
from stepwatch.ui.terminal_app import TerminalApp

_USUAL_TERMINAL_SIZE = 80, 24


class CockpitScreen(Screen[None]):
    AUTO_FOCUS = ""
    BINDINGS: ClassVar[list[BindingType]] = USUAL_KEYMAP.textual_bindings("perform")

    def __init__(self, app: TerminalApp[None], connection: RunConnection) -> None:
        super().__init__()
        self._is_draw_due = False
        selection = Selection(connection.run, self.redraw, is_replay=connection.is_replay)
        player = Player(selection, self, self.redraw)
        search = SearchState(self.redraw)
        notices = Notices(self, self.redraw)
        step_list = StepList(connection, selection, search, app.themes, app.keymap)
        self._steps = StepsPane(connection, selection, step_list)
        diff = DiffPane(connection, selection, app.themes, app.keymap)
        checks = VerifyPane(connection, selection, app.themes, app.keymap)
        self.terminal = TerminalPane(
            connection.send_input, connection.resize_terminal, app.keymap["leave_agent"]
        )
        widgets: dict[Pane, Widget] = {Pane.STEPS: self._steps, Pane.DIFF: diff.view}
        if connection.has_checks:
            widgets[Pane.VERIFY] = checks.view
        if connection.has_terminal:
            widgets[Pane.AGENT] = self.terminal
        panes = PaneArea(widgets, self.redraw)
        jobs = Jobs(self, notices)
        self.cockpit = Cockpit(
            app,
            connection,
            selection,
            player,
            search,
            panes,
            diff,
            checks,
            notices,
            jobs,
            self.action_perform,
        )
        self._top_bar = TopBar(connection, selection, player, self._steps.counter)
        self._banner = Banner(connection, selection, app.keymap)
        self._tabs = TabBar(connection.run, panes, checks, app.keymap)
        self._key_bar = KeyBar(self.cockpit)

    def compose(self) -> ComposeResult:
        yield self._top_bar
        yield self._banner
        yield self._tabs
        yield self.cockpit.panes
        yield self._key_bar

    def on_mount(self) -> None:
        self.app.theme_changed_signal.subscribe(self, lambda _: self._redraw_in_new_theme())
        if self.cockpit.connection.is_live:
            self.set_interval(1, self._draw_clocked_bars)
        self.cockpit.panes.lay_out()
        self.redraw()

    def start(self) -> None:
        """Gives a pane the keys, and attaches to a live run. The panes must have their sizes."""
        cockpit = self.cockpit
        cockpit.panes.activate(Pane.STEPS)
        if cockpit.app.themes.errors:
            cockpit.notices.show_error(cockpit.app.themes.errors[0])
        if cockpit.connection.is_live:
            cockpit.jobs.start(self._attach_to_run())

    async def _attach_to_run(self) -> None:
        """Attaches, and asks about the contract's commands if they have not been allowed yet."""
        connection = self.cockpit.connection
        columns, rows = _USUAL_TERMINAL_SIZE
        if connection.has_terminal:
            columns, rows = self.terminal.size
            if connection.is_new and not connection.run.info.scripted:
                self.cockpit.panes.activate(Pane.AGENT)
        await connection.attach(max(columns, 1), max(rows, 1))
        contract = connection.run.contract
        has_commands = contract.checks or any(gate.script for gate in contract.gates)
        if has_commands and contract.when is None and connection.owns_run:
            self.action_perform("edit_checks")

    def action_perform(self, name: str) -> None:
        """Runs the action of that name, or says why it cannot run."""
        ACTIONS[name].perform(self.cockpit)

    def on_action_clicked(self, event: ActionClicked) -> None:
        self.action_perform(event.name)

    def on_row_opened(self) -> None:
        self.cockpit.panes.activate(Pane.DIFF)

    def on_line_opened(self) -> None:
        self.action_perform("open")

    def on_pane_resized(self) -> None:
        self.redraw()

    def on_terminal_pane_rang(self) -> None:
        self.app.bell()

    def on_screen_suspend(self) -> None:
        """Stops a replay when a dialog opens over it."""
        self.cockpit.player.stop()

    def on_resize(self) -> None:
        self.cockpit.panes.lay_out()
        self.redraw()

    async def offer_to_agent(self, event: events.Key | events.Paste) -> bool:
        """Gives the agent a key that is typed in its pane. Returns whether it took it."""
        panes = self.cockpit.panes
        if self.app.focused is not self.terminal:
            self.terminal.yield_to_key()
            await self.cockpit.jobs.wait_for_last_key()
        if self.app.focused is not self.terminal:  # The last key may have moved the focus.
            return False
        if not self.cockpit.connection.is_live:
            panes.back_to_steps()
            return False
        self.terminal.take(event)
        if self.app.focused is None:  # So that a key right behind the leave key finds a pane.
            panes.back_to_steps()
        return True

    def run_changed(self) -> None:
        """Catches up with the run. Its end takes the keys away from the agent's pane."""
        if self.cockpit.run.ended and self.focused is self.terminal:
            self.cockpit.panes.back_to_steps()
        self.redraw()

    def redraw(self) -> None:
        """Asks for a drawing. Any number of changes before it cost just that one."""
        if not self._is_draw_due:
            self._is_draw_due = True
            self.call_next(self._draw)

    def _redraw_in_new_theme(self) -> None:
        self.redraw()
        self.call_after_refresh(self.redraw)  # By then the style sheet has the new colours too.

    def _draw(self) -> None:
        self._is_draw_due = False
        cockpit = self.cockpit
        cockpit.selection.sync()
        self._steps.draw(cockpit.theme)
        for view in (cockpit.diff.view, cockpit.checks.view):
            view.set_look(cockpit.theme, cockpit.search.pattern)
        cockpit.diff.draw()
        cockpit.checks.draw()
        self._draw_agent_frame()
        self._draw_clocked_bars()
        self._tabs.draw(cockpit.theme)
        self._key_bar.draw()

    def _draw_clocked_bars(self) -> None:
        """Draws the bars that change with time alone."""
        cockpit = self.cockpit
        is_typing = cockpit.panes.active == Pane.AGENT
        self._top_bar.draw(cockpit.theme, cockpit.keymap, is_typing=is_typing)
        self._banner.draw(cockpit.theme, is_typing=is_typing, has_tabs=cockpit.panes.has_tabs)

    def _draw_agent_frame(self) -> None:
        cockpit = self.cockpit
        if not cockpit.connection.is_live:
            footer = "ended"
        elif cockpit.panes.active == Pane.AGENT:
            footer = f"{cockpit.keymap.shown('leave_agent')} to leave"
        else:
            footer = f"{cockpit.keymap.shown('agent')} to type here"
        title = "Agent (scripted)" if cockpit.run.info.scripted else "Agent"
        self.terminal.set_frame(title, footer)
