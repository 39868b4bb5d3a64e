"""The main screen's panes: where they go, which has the keys, and keeping them up with the run."""

from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.containers import Vertical
from textual.geometry import Region
from textual.screen import Screen
from textual.widget import Widget

from stepwatch.model.calls import Call
from stepwatch.model.checkpoints import Point
from stepwatch.model.points import now_point, point_of
from stepwatch.model.states import Mode
from stepwatch.model.text import one_line
from stepwatch.ui.bars import key_bar
from stepwatch.ui.bars import top_bar as summary
from stepwatch.ui.bars.banner import Banner, banner
from stepwatch.ui.bars.bar import Bar, Counter, clicks
from stepwatch.ui.bars.key_bar import Keys, key_text, labelled
from stepwatch.ui.bars.replay_banner import replay_banner
from stepwatch.ui.bars.tabs import tabs
from stepwatch.ui.connection import Link
from stepwatch.ui.keys.keymap import shown
from stepwatch.ui.panes.area import AGENT, DIFF, STEPS, VERIFY, arrange
from stepwatch.ui.panes.diff_pane import DiffPane
from stepwatch.ui.panes.gauge import gauge
from stepwatch.ui.panes.step_list import StepList
from stepwatch.ui.panes.verify_pane import VerifyPane
from stepwatch.ui.player import Player
from stepwatch.ui.search import Search
from stepwatch.ui.terminal.pane import TerminalPane
from stepwatch.ui.themes.theme import Palette

_NOTICE_SECONDS = 5
_COUNTER_FROM = 18
"""Rows of the steps' pane at which it has room for the large counter."""


class Panes(Screen[None]):
    AUTO_FOCUS = ""

    def __init__(self, link: Link, palette: Palette) -> None:
        super().__init__()
        self.link, self.run, self.palette = link, link.run, palette
        self.steps = StepList(link.run, palette, replay=link.is_replay)
        self.diff, self.checks = DiffPane(link, palette), VerifyPane(link, palette)
        self.terminal = TerminalPane(link.type, link.resize, id=AGENT)
        self.top, self.banner, self.tabs = Bar(id="top"), Bar(id="banner"), Bar(id="tabs")
        self.key_bar, self.counter = Bar(id="keys"), Counter()
        self._steps_pane = Vertical(self.counter, self.steps, id=STEPS)
        self.player = Player(self.steps, self.redraw)
        self.search: Search | None = None
        self.front = STEPS
        """The pane that has the keys. Where panes are tabs, it is the one that shows."""
        self.zoomed = False
        self._takers = dict[str, Widget](
            {STEPS: self.steps, DIFF: self.diff, VERIFY: self.checks, AGENT: self.terminal}
        )
        self._regions: dict[Widget, Region | None] = {}
        self._frames: dict[Widget, tuple[Text, Text]] = {}
        self._notice: tuple[str, str] | None = None
        self._due = False

    def compose(self) -> ComposeResult:
        """A later one covers an earlier one."""
        if self.link.has_terminal:
            yield self.terminal
        yield from (self._steps_pane, self.diff, self.checks)
        yield from (self.top, self.banner, self.tabs, self.key_bar)

    def on_mount(self) -> None:
        self._arrange()
        if self.link.is_live:
            self.set_interval(1, self._tick)
        self.redraw()

    def on_resize(self, _: events.Resize) -> None:
        self._arrange()
        self.redraw()

    @property
    def pane_names(self) -> tuple[str, ...]:
        has_checks = self.link.project is not None or self.run.info.mode != Mode.SESSION
        return STEPS, DIFF, *[VERIFY] * has_checks, *[AGENT] * self.link.has_terminal

    def _arrange(self) -> None:
        width, height = size = self.app.size
        banner = self.banner.rows_needed(width)
        layout = arrange(size, self.pane_names, self.front, zoomed=self.zoomed, banner_rows=banner)
        rows = self.key_bar.rows_needed(width) if self._notice else 1
        regions: dict[Widget, Region | None] = {
            self.top: Region(0, 0, width, 1),
            self.banner: layout.banner,
            self.tabs: layout.tabs,
            self.key_bar: Region(0, height - rows, width, rows),
            self._steps_pane: layout.panes.get(STEPS),
            self.diff: layout.panes.get(DIFF),
            self.checks: layout.panes.get(VERIFY),
            self.terminal: layout.panes.get(AGENT),
        }
        if regions == self._regions:
            return
        for widget, region in regions.items():
            widget.display = region is not None
            if region is not None and region != self._regions.get(widget):
                widget.styles.offset = region.x, region.y
                widget.styles.width, widget.styles.height = region.size
        self._regions = regions
        self.counter.display = layout.panes.get(STEPS, Region()).height >= _COUNTER_FROM

    def bring(self, pane: str) -> None:
        """Shows a pane, and gives it the keys."""
        self.front = pane
        self._arrange()
        self.set_focus(self._takers[pane], scroll_visible=False)
        self.redraw()

    def leave_agent(self) -> None:
        self.zoomed = False
        self.bring(STEPS)

    def on_descendant_focus(self) -> None:
        """By a click, perhaps."""
        takers = self._takers.items()
        self.front = next((name for name, one in takers if one is self.focused), self.front)
        self.redraw()

    def on_descendant_blur(self) -> None:
        """Textual takes the focus from a pane that was hidden, even if it is back by then."""
        if self.focused is None and self.app.app_focus and self.front != AGENT:
            self.bring(self.front)
        self.redraw()

    def on_click(self, event: events.Click) -> None:
        if event.widget in (self._steps_pane, self.counter):
            self.bring(STEPS)

    def on_step_list_moved(self) -> None:
        self.draw()

    def on_terminal_pane_rang(self) -> None:
        self.app.bell()

    def use(self, palette: Palette) -> None:
        self.palette = self.steps.palette = self.diff.palette = self.checks.palette = palette
        self.redraw()
        self.call_after_refresh(self.redraw)  # By then the style sheet has the new colours too.

    def notice(self, text: str, colour: str = "accent") -> None:
        """Takes the key bar's place for a moment."""
        self._notice = notice = "! " * (colour == "bad") + one_line(text, 400), colour

        def clear() -> None:
            if self._notice is notice:
                self.clear_notice()

        self.set_timer(_NOTICE_SECONDS * (2 if colour == "bad" else 1), clear)
        self.redraw()

    def clear_notice(self) -> None:
        if self._notice:
            self._notice = None
            self.redraw()

    @property
    def selected_point(self) -> Point | None:
        item = self.steps.selected
        if self.steps.following or item is None or isinstance(item, Call):
            return now_point(self.run)
        return point_of(self.run, item)

    def redraw(self) -> None:
        """Any number of events cost one drawing."""
        if not self._due:
            self._due = True
            self.call_next(self.draw)

    def draw(self) -> None:
        self._due = False
        self.steps.sync()
        self.diff.follow(self.steps.selected)
        if VERIFY in self.pane_names:
            self.checks.follow(self.selected_point, newest=self.steps.following)
        self._draw_frames()
        self._draw_bars()
        self._draw_keys()
        self._arrange()
        if self.tabs.display:
            self._draw_tabs()

    def _draw_tabs(self) -> None:
        own = None if self.checks.is_stale else self.checks.verification
        row = tabs(self.pane_names, self.front, own, self.run.status.state, self.palette)
        self.tabs.show(row, key_text((("zoom", "unzoom"),) * self.zoomed, self.palette))

    def _draw_frames(self) -> None:
        steps, link = self.steps, self.link
        n = len(self.run.steps) if steps.following else steps.step_number
        place = " · following" if steps.following else " · staying put"
        width = (self._regions.get(self._steps_pane) or Region()).width - 6
        title = Text(steps.sieve.title + place * link.is_live)
        self._frame(self._steps_pane, title, gauge(self.run, n, width, self.palette))
        typing = f"{shown('leave_agent')} to leave"
        words = typing if self.front == AGENT else f"{shown('agent')} to type here"
        title = Text("Agent (scripted)" if self.run.info.scripted else "Agent")
        self._frame(self.terminal, title, Text(words if link.is_live else "ended"))

    def _frame(self, pane: Widget, title: Text, foot: Text) -> None:
        if self._frames.get(pane) != (title, foot):
            pane.border_title, pane.border_subtitle = self._frames[pane] = title, foot

    def _tick(self) -> None:
        self._draw_bars()
        self._arrange()

    def _draw_bars(self) -> None:
        self._draw_top()
        news = self._news()
        keys = tuple(key for key in news.keys if (self.front, key[0]) != (AGENT, "agent"))
        keys = (("leave_agent", "then"), *keys) if self.front == AGENT and keys else keys
        style = self.palette.ink(news.colour, bold=news.colour == "bad")
        words = Text(" ").append(one_line(news.text, 400), style)
        self.banner.show(words, key_text(keys, self.palette))

    def _news(self) -> Banner:
        if (share := self.link.loading) is not None:
            return Banner(f"Still reading: {share:.0%}. The steps so far can be used.", "accent")
        item = self.steps.selected
        if self.link.is_replay:
            return replay_banner(self.link, None if isinstance(item, Call) else item)
        return banner(self.link)

    def _draw_top(self) -> None:
        run, palette, muted = self.run, self.palette, self.palette.ink("muted")
        if self.link.is_replay:
            number, point = self.steps.step_number, self.selected_point
            total = f"{len(run.steps)}{'…' * (self.link.loading is not None)}"
            chip = summary.replay_chip(self.player.playing, self.player.speed, palette)
            checkpoint = point.checkpoint if point else None
            verdict = summary.verdict_text(run.ledger.judged(checkpoint), palette)
            verdict = verdict if VERIFY in self.pane_names else Text()
            count, place = (
                f"{number}/{total}",
                Text().append(f"of {total} step{'s' * (total != '1')}", muted),
            )
        else:
            number, count = len(run.steps), str(len(run.steps))
            chip, verdict = summary.state_chip(run, palette), summary.live_verdict(run, palette)
            words = f"{shown('latest')} follows the run"
            words = f"{shown('follow')} stays put" if self.steps.following else words
            is_offered = self.link.is_live and self.front != AGENT
            place = Text().append(words * is_offered, muted + clicks("follow"))
        right = summary.top_right(
            self.link, number, count, (chip, verdict), self.size.width, palette
        )
        self.top.show(summary.identity(run, palette), right)
        self.counter.show(number, chip, verdict, place)

    def _draw_keys(self) -> None:
        palette = self.palette
        if self._notice:
            words, colour = self._notice
            self.key_bar.show(Text(" ").append(words, palette.ink(colour, bold=True)))
            return
        if self.front == AGENT:
            keys = (("leave_agent", "leave; every other key is the agent's"),)
            self.key_bar.show(key_text(keys, palette))
            return
        left = summary.search_state(self.search, palette) if self.search else Text()
        always = key_text(labelled(("help", "quit")), palette)
        room = self.size.width - left.cell_len - always.cell_len
        self.key_bar.show(
            left + key_text(key_bar.as_many_as_fit(self._keys(), room), palette), always
        )

    def _keys(self) -> Keys:
        usual = key_bar.offered(self.link, self.front, playing=self.player.playing)
        if self.search:
            moves = ("next_match", "next"), ("previous_match", "previous"), ("show_all", "end")
            return *moves, *usual
        first: Keys = ()
        if self.front != STEPS:
            first += (("show_all", "steps"),)
        elif self.steps.sieve.is_on:
            first += labelled(["show_all"])
        if self.link.is_live and not self.steps.following:
            first += (("latest", "follow"),)
        return *usual[:1], *first, *usual[1:]
