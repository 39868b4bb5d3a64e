"""The banner: the one thing that needs the user now, and the keys for it."""

from rich.text import Text

from stepwatch.model.text import one_line
from stepwatch.rules.needs_user import Urgency
from stepwatch.ui.bars.bar import Bar, key_text
from stepwatch.ui.bars.need_wording import BannerText, NeedWording
from stepwatch.ui.bars.replay_banner import replay_banner
from stepwatch.ui.connection import RunConnection
from stepwatch.ui.keys.keymap import Keymap
from stepwatch.ui.panes.area import usual_banner_rows
from stepwatch.ui.selection import Selection
from stepwatch.ui.themes.theme import Theme

_MAX_ROWS = 3
_COLOURS = {
    Urgency.URGENT: "bad",
    Urgency.ATTENTION: "warn",
    Urgency.GOOD_NEWS: "good",
    Urgency.NEWS: "muted",
}


class Banner(Bar):
    def __init__(self, connection: RunConnection, selection: Selection, keymap: Keymap) -> None:
        super().__init__()
        self._connection = connection
        self._selection = selection
        self._keymap = keymap
        self._wording = NeedWording(connection)

    def draw(self, theme: Theme, *, is_typing: bool, has_tabs: bool) -> None:
        """Draws it. `is_typing` says that the agent's pane has the keys."""
        content = self._content()
        offers = list(content.offers)
        if is_typing:
            offers = [(action, words) for action, words in offers if action != "agent"]
        if is_typing and offers:
            offers.insert(0, ("leave_agent", "then"))
        style = theme.fg(_COLOURS[content.urgency], bold=content.urgency == Urgency.URGENT)
        if self._connection.loading is not None:
            style = theme.fg("accent")
        words = Text(" ").append(one_line(content.text, 400), style)
        self.show(words, key_text(offers, self._keymap, theme))
        usual_rows = usual_banner_rows(self.app.size)
        if is_typing and has_tabs:  # More would cover the top of the agent's terminal.
            self.fit_height(usual_rows, usual_rows)
        else:
            self.fit_height(usual_rows, min(_MAX_ROWS, self.app.size.height // 6))

    def _content(self) -> BannerText:
        share = self._connection.loading
        if share is not None:
            return BannerText(f"Still reading: {share:.0%}. The steps so far can be used.")
        if self._connection.is_replay:
            return replay_banner(self._connection.run, self._selection.row, self._wording)
        return self._wording.of_first_need()
