"""The row of tabs. Each says the one thing about its pane that cannot wait."""

from rich.text import Text

from stepwatch.model.run import Run
from stepwatch.model.states import State
from stepwatch.model.words import VERDICT_SIGNS
from stepwatch.ui.bars.bar import Bar, key_text
from stepwatch.ui.keys.clicks import clickable
from stepwatch.ui.keys.keymap import Keymap
from stepwatch.ui.panes.area import Pane, PaneArea
from stepwatch.ui.panes.verify_pane import VerifyPane
from stepwatch.ui.themes.theme import Theme, verdict_colour

_NO_SIGN = "", "text"
_ACTIONS = {
    Pane.STEPS: "steps_pane",
    Pane.DIFF: "diff_pane",
    Pane.VERIFY: "verify_pane",
    Pane.AGENT: "agent",
}


class TabBar(Bar):
    def __init__(self, run: Run, panes: PaneArea, checks: VerifyPane, keymap: Keymap) -> None:
        super().__init__()
        self._run = run
        self._panes = panes
        self._checks = checks
        self._keymap = keymap

    def draw(self, theme: Theme) -> None:
        self.display = self._panes.has_tabs
        if not self.display:
            return
        tabs = Text(" ")
        for pane in self._panes.names:
            tabs += self._tab(pane, theme) + Text(" ")
        offers = [("zoom", "unzoom")] if self._panes.is_zoomed else []
        self.show(tabs, key_text(offers, self._keymap, theme))

    def _tab(self, pane: Pane, theme: Theme) -> Text:
        key = self._keymap.shown(_ACTIONS[pane])
        sign, colour = self._sign(pane)
        if pane == self._panes.active:  # The brackets are for a terminal with no colours.
            tab = Text().append(f"[{key} {pane.title()}{sign}]", theme.chip("accent"))
        else:
            tab = Text(" ").append(key, theme.fg("accent", bold=True))
            tab.append(f" {pane.title()}", theme.fg("text"))
            tab.append(f"{sign} ", theme.fg(colour, bold=True))
        tab.stylize(clickable(_ACTIONS[pane]))
        return tab

    def _sign(self, pane: Pane) -> tuple[str, str]:
        """What follows the tab's name, and its colour."""
        if pane == Pane.VERIFY:
            return self._verify_sign()
        if pane == Pane.AGENT and self._run.status.state == State.WAITING:
            return " ? asks", "bad"
        return _NO_SIGN

    def _verify_sign(self) -> tuple[str, str]:
        verification = self._checks.verification
        if verification is None or self._checks.is_stale:
            return _NO_SIGN
        verdict = verification.verdict
        if verdict:
            return f" {VERDICT_SIGNS[verdict]}", verdict_colour(verdict)
        if verification.running:
            return " …", "accent"
        return _NO_SIGN
