"""The screen's layout, and keeping it in step with the run."""

from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.containers import Container, Horizontal, Vertical
from textual.screen import Screen
from textual.widget import Widget

from stepwatch.model.calls import Call
from stepwatch.model.checkpoints import Point
from stepwatch.model.events import State
from stepwatch.model.points import now_point, point_of
from stepwatch.model.text import one_line
from stepwatch.ui import summary
from stepwatch.ui.banner import Keys, banner
from stepwatch.ui.bars import Bar, Counter
from stepwatch.ui.diff_pane import DiffPane
from stepwatch.ui.keys import KEYS
from stepwatch.ui.link import Link
from stepwatch.ui.player import Player
from stepwatch.ui.step_list import StepList
from stepwatch.ui.terminal.pane import TerminalPane
from stepwatch.ui.theme import Palette
from stepwatch.ui.verify_pane import VerifyPane

_NOTICE_SECONDS = 5
_LIVE = "pause step verify checkpoint roll_back undo hand_back agent widen zoom"
_HELD = "pause step deny hand_back roll_back editor shell verify checkpoint undo agent widen zoom"
_ENDED = "verify roll_back undo checkpoint widen zoom jump"
_REPLAY = "pause hop(-1) hop(1) jump speed(2) speed(0.5) verify widen zoom"


class Panes(Screen[None]):
    AUTO_FOCUS = ""

    def __init__(self, link: Link, palette: Palette) -> None:
        super().__init__()
        self.link, self.run, self.palette = link, link.run, palette
        self.steps = StepList(link.run, palette, replay=link.is_replay)
        self.diff, self.checks = DiffPane(link, palette), VerifyPane(link, palette)
        self.terminal = TerminalPane(link.type, link.resize, id="agent")
        self.top, self.banner, self.key_bar = Bar(id="top"), Bar(id="banner"), Bar(id="keys")
        self.counter = Counter()
        self.player = Player(self.steps, self.redraw)
        self.zoomed: Widget | None = None
        self._notice: tuple[str, str] | None = None
        self._due = False

    def compose(self) -> ComposeResult:
        yield self.top
        yield self.banner
        with Horizontal(id="upper"):
            with Vertical(id="steps") as steps:
                steps.border_title = "Steps"
                yield self.counter
                yield self.steps
            with Container(id="right"):
                yield self.diff
                yield self.checks
        if self.link.has_terminal:
            yield self.terminal
        yield self.key_bar

    def on_mount(self) -> None:
        self.terminal.border_title = "Agent (scripted)" if self.run.info.scripted else "Agent"
        self._fit()
        if self.link.is_live:
            self.set_interval(1, self._draw_top)
        self.redraw()

    def on_resize(self, _: events.Resize) -> None:
        self._fit()
        self.redraw()

    def _fit(self) -> None:
        width, height = self.app.size
        self.set_class(width < 120, "narrow")
        self.set_class(width < 150, "two-rows")
        self.set_class(height < (34 if self.link.has_terminal else 20), "short")

    def on_descendant_focus(self) -> None:
        self.redraw()

    def on_descendant_blur(self) -> None:
        self.redraw()

    def on_step_list_moved(self) -> None:
        self._draw()

    def leave_agent(self) -> None:
        if self.zoomed is self.terminal:
            self.zoom(None)
        self.set_focus(self.steps)

    def on_terminal_pane_rang(self) -> None:
        self.app.bell()

    def zoom(self, pane: Widget | None) -> None:
        self.zoomed = pane
        for other in (self.steps, self.diff, self.checks, self.terminal):
            self.set_class(other is pane, f"zoom-{other.id}")
        self.set_class(pane is not None, "zoom")
        if pane:
            self.set_focus(pane)

    def use(self, palette: Palette) -> None:
        self.palette = self.steps.palette = self.diff.palette = self.checks.palette = palette
        self.call_after_refresh(self.redraw)

    def notice(self, text: str, colour: str = "accent") -> None:
        """Takes the key bar's place for a moment."""
        self._notice = notice = one_line(text, 400), colour

        def clear() -> None:
            if self._notice is notice:
                self._notice = None
                self.redraw()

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
            self.call_next(self._draw)

    def _draw(self) -> None:
        self._due = False
        self.steps.sync()
        self.diff.follow(self.steps.selected)
        self.checks.follow(self.selected_point, newest=self.steps.following)
        self._draw_top()
        typing = self.focused is self.terminal
        self.set_class(
            typing or (self.link.has_terminal and self.run.status.state == State.WAITING), "typing"
        )
        if self.link.has_terminal:
            words = "ctrl+] to leave" if typing else "a to type here"
            words = words if self.link.is_live else "ended"
            if self.terminal.border_subtitle != words:
                self.terminal.border_subtitle = Text(words)
        news = banner(self.link)
        keys = news.keys if not typing else tuple(k for k in news.keys if k[0] != "a")
        keys = (("ctrl+]", "then"), *keys) if typing and keys else keys
        words_style = self.palette.ink(news.colour, bold=news.colour == "bad")
        self.banner.show(Text(" ").append(one_line(news.text, 400), words_style), self._keys(keys))
        self._draw_keys(typing)

    def _draw_top(self) -> None:
        run, palette, replay = self.run, self.palette, self.link.is_replay
        number = self.steps.step_number if replay else len(run.steps)
        step = run.steps[number - 1] if number else None
        if replay:
            words = f"{'▶' if self.player.playing else '‖'} REPLAY ×{self.player.speed:g}"
            chip = Text().append(f" {words} ", palette.chip("accent"))
            verdict, of = summary.step_verdict(run, step, palette), f"/{len(run.steps)}"
        else:
            chip, verdict, of = (
                summary.state_chip(run, palette),
                summary.live_verdict(run, palette),
                "",
            )
        usage = Text().append(summary.usage(run, step, replay=replay), palette.ink("muted"))
        count = Text().append(f"STEP {number}{of}", palette.ink("accent", bold=True))
        parts = [count, chip, verdict] + [usage] * (self.size.width >= 100 or not run.ledger.latest)
        self.top.show(summary.identity(run, palette), Text("  ").join([Text(), *parts]) + Text(" "))
        place = "following the run" if self.steps.following else "G follows the run"
        place = f"of {len(run.steps)} steps" if replay else place
        self.counter.show(number, chip, verdict, Text().append(place, palette.ink("muted")))

    def _keys(self, keys: Keys) -> Text:
        text = Text()
        for key, label in keys:
            text.append(f" {key} ", self.palette.ink("accent", bold=True))
            text.append(f"{label} ", self.palette.ink("text"))
        return text

    def _draw_keys(self, typing: bool) -> None:
        if self._notice:
            words, colour = self._notice
            self.key_bar.show(Text(" ").append(words, self.palette.ink(colour, bold=True)))
            return
        if typing:
            self.key_bar.show(self._keys((("ctrl+]", "leave; every other key is the agent's"),)))
            return
        link, paused = self.link, self.run.status.paused
        held = self.run.status.state == State.HELD
        order = (
            _REPLAY if link.is_replay else _ENDED if not link.is_live else _HELD if held else _LIVE
        )
        space = ("stop" if self.player.playing else "play") if link.is_replay else "pause"
        labels = {"pause": "go on" if paused and link.is_live else space}
        always = self._keys(tuple((KEYS[a].shown, KEYS[a].label) for a in ("help", "leave")))
        shown = Text()
        for action in order.split():
            if action == "agent" and not link.has_terminal:
                continue
            key = self._keys(((KEYS[action].shown, labels.get(action, KEYS[action].label)),))
            if shown.cell_len + key.cell_len + always.cell_len <= self.size.width:
                shown += key
        self.key_bar.show(shown, always)
