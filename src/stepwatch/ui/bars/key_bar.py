"""The bottom row: the keys that are of most use now, or a notice."""

from rich.cells import cell_len
from rich.text import Text

from stepwatch.model.states import State
from stepwatch.model.text import counted, one_line
from stepwatch.ui.actions.action import BarMode
from stepwatch.ui.actions.registry import ACTIONS
from stepwatch.ui.bars.bar import Bar, KeyOffer, key_text
from stepwatch.ui.cockpit import Cockpit
from stepwatch.ui.keys.keymap import Keymap
from stepwatch.ui.notices import ScreenNotice
from stepwatch.ui.panes.area import Pane
from stepwatch.ui.panes.search import TextSearch
from stepwatch.ui.themes.theme import Theme

_MAX_NOTICE_ROWS = 4


class KeyBar(Bar):
    def __init__(self, cockpit: Cockpit) -> None:
        super().__init__()
        self._cockpit = cockpit

    def draw(self) -> None:
        cockpit = self._cockpit
        notice = cockpit.notices.current
        if notice:
            self.show(_notice_text(notice, cockpit.theme))
        elif cockpit.panes.active == Pane.AGENT:
            leave = "leave_agent", "leave; every other key is the agent's"
            self.show(key_text([leave], cockpit.keymap, cockpit.theme))
        else:
            self._show_keys()
        self.fit_height(1, _MAX_NOTICE_ROWS if notice else 1)

    def _show_keys(self) -> None:
        cockpit = self._cockpit
        modes = [_mode(cockpit)]
        left = Text()
        if cockpit.search.current:
            modes.append(BarMode.SEARCHING)
            left = _search_text(cockpit.search.current, cockpit.theme)
        corner = key_text(_offers(cockpit, [BarMode.CORNER]), cockpit.keymap, cockpit.theme)
        room = self.app.size.width - left.cell_len - corner.cell_len
        offers = _as_many_as_fit(_offers(cockpit, modes), cockpit.keymap, room)
        self.show(left + key_text(offers, cockpit.keymap, cockpit.theme), corner)


def _mode(cockpit: Cockpit) -> BarMode:
    if cockpit.panes.active == Pane.DIFF:
        return BarMode.IN_DIFF
    if cockpit.panes.active == Pane.VERIFY:
        return BarMode.IN_VERIFY
    if cockpit.connection.is_replay:
        return BarMode.REPLAY
    if not cockpit.connection.is_live:
        return BarMode.ENDED
    if cockpit.run.status.state == State.HELD:
        return BarMode.HELD
    return BarMode.LIVE


def _offers(cockpit: Cockpit, modes: list[BarMode]) -> list[KeyOffer]:
    """The actions that these modes offer and that are of use now, by their rank."""
    ranked = []
    for action in ACTIONS.values():
        ranks = [action.bar[mode] for mode in modes if mode in action.bar]
        if ranks:
            ranked.append((min(ranks), action.name, action.bar_label(cockpit)))
    return [(name, label) for _, name, label in sorted(ranked) if label]


def _as_many_as_fit(offers: list[KeyOffer], keymap: Keymap, room: int) -> list[KeyOffer]:
    fitting = []
    for action, words in offers:
        width = cell_len(f" {keymap.shown(action)} {words} ")
        if width <= room:
            fitting.append((action, words))
            room -= width
    return fitting


def _notice_text(notice: ScreenNotice, theme: Theme) -> Text:
    if notice.is_problem:
        return Text(" ").append(f"! {notice.text}", theme.fg("bad", bold=True))
    return Text(" ").append(notice.text, theme.fg("accent", bold=True))


def _search_text(search: TextSearch, theme: Theme) -> Text:
    found = counted(len(search.rows), "row")
    if search.progress is not None:
        found += f" so far, {search.progress:.0%}"
    text = Text(" ").append(f'"{one_line(search.words, 20)}"', theme.fg("text", bold=True))
    return text.append(f" in {found} ", theme.fg("muted"))
