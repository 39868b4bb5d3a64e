"""The parts of the main screen that an action works with."""

from collections.abc import Callable
from dataclasses import dataclass

from stepwatch.model.run import Run
from stepwatch.ui.connection import RunConnection
from stepwatch.ui.jobs import Jobs
from stepwatch.ui.keys.keymap import Keymap
from stepwatch.ui.notices import Notices
from stepwatch.ui.panes.area import PaneArea
from stepwatch.ui.panes.diff_pane import DiffPane
from stepwatch.ui.panes.search import SearchState
from stepwatch.ui.panes.verify_pane import VerifyPane
from stepwatch.ui.player import Player
from stepwatch.ui.selection import Selection
from stepwatch.ui.terminal_app import TerminalApp
from stepwatch.ui.themes.theme import Theme


@dataclass(frozen=True)
class Cockpit:
    """A record with no behaviour of its own. None of its parts knows of it."""

    app: TerminalApp[None]
    connection: RunConnection
    selection: Selection
    player: Player
    search: SearchState
    panes: PaneArea
    diff: DiffPane
    checks: VerifyPane
    notices: Notices
    jobs: Jobs
    run_action: Callable[[str], None]
    """Runs another action by its name, as its key would."""

    @property
    def run(self) -> Run:
        return self.connection.run

    @property
    def keymap(self) -> Keymap:
        return self.app.keymap

    @property
    def theme(self) -> Theme:
        return self.app.themes.current
