"""The agent's pane, driven with the bytes that an agent and a terminal would send."""

import asyncio
import random
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager

import pytest
from rich.cells import cell_len
from rich.style import Style
from textual import events
from textual._xterm_parser import XTermParser
from textual.app import App, ComposeResult
from textual.geometry import Region
from textual.pilot import Pilot
from textual.widgets import Button

from stepwatch.ui.actions.registry import USUAL_KEYMAP
from stepwatch.ui.terminal import emulator, output_queue, playback
from stepwatch.ui.terminal.pane import TerminalPane

KITTY = b"\x1b[>1u"
BEGIN, END = b"\x1b[?2026h", b"\x1b[?2026l"


class Host(App[None]):
    """A pane of 40 by 10 cells, whose first cell is the screen's (1, 1)."""

    CSS = "TerminalPane { width: 42; height: 12; border: round red; background: #102030; }"
    pilot: Pilot[None]

    def __init__(self) -> None:
        super().__init__()
        self.sent = bytearray()
        self.sizes: list[tuple[int, int]] = []
        self.heard: list[str] = []
        self.pane = TerminalPane(
            self.sent.extend, lambda *size: self.sizes.append(size), USUAL_KEYMAP["leave_agent"]
        )

    def compose(self) -> ComposeResult:
        yield self.pane
        yield Button()

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.Key | events.Paste) and self.pane.has_focus:
            self.pane.take(event)
        else:
            await super().on_event(event)

    def on_terminal_pane_rang(self) -> None:
        self.heard.append("rang")

    @property
    def rows(self) -> list[str]:
        return [self.pane.render_line(y).text.rstrip(" ") for y in range(self.pane.size.height)]

    def style_at(self, x: int, y: int) -> Style:
        return self.screen.get_style_at(x + 1, y + 1)

    async def until(self, condition: Callable[[], object]) -> None:
        while not condition():
            await asyncio.sleep(0.005)

    async def settle(self) -> None:
        await self.pilot.pause(0)
        await self.until(lambda: not self.pane.is_busy)
        await self.pilot.pause(0)

    async def prints(self, data: bytes | str) -> None:
        self.pane.feed(data.encode() if isinstance(data, str) else data)
        await self.settle()

    async def types(self, raw: str) -> bytes:
        """What the agent receives when the outer terminal sends `raw` in one read."""
        self.sent.clear()
        parser = XTermParser()
        for event in [*parser.feed(raw), *parser.feed("")]:
            self.post_message(event)
        await self.settle()
        return bytes(self.sent)

    async def resizes(self, columns: int, rows: int) -> None:
        self.pane.styles.width, self.pane.styles.height = columns + 2, rows + 2
        await self.until(lambda: self.sizes[-1] == (columns, rows))
        await self.settle()


@asynccontextmanager
async def hosted(pieces: Sequence[tuple[int, int, bytes]] = ()) -> AsyncIterator[Host]:
    host = Host()
    if pieces:
        host.pane.restore(pieces)
    async with host.run_test() as host.pilot:
        await host.settle()
        yield host


def numbered(count: int) -> bytes:
    return b"".join(b"line %d\r\n" % n for n in range(count))


async def test_colours_attributes_and_the_widgets_own_default():
    async with hosted() as host:
        await host.prints("a\x1b[1;3;4;38;2;1;2;3mb\x1b[0;48;5;196mc\x1b[49;31md\x1b[38;5;999me")
        assert host.rows[0] == "abcde"
        a, b, c, d = (host.style_at(x, 0) for x in range(4))
        assert a.bgcolor.triplet == d.bgcolor.triplet == (16, 32, 48)
        assert (b.bold, b.italic, b.underline, b.color.triplet) == (True, True, True, (1, 2, 3))
        assert c.bgcolor.get_truecolor() == (255, 0, 0)
        assert d.color != a.color


@pytest.mark.parametrize("glyph", ["漢", "👍🏽", "👨‍👩‍👧", "⚠️", "e\u0301", "🇫🇷", "⏺"])
async def test_a_glyph_takes_the_columns_that_rich_gives_it(glyph):
    async with hosted() as host:
        for byte in f"\x1bc{glyph}|\x1b[6n".encode():
            host.pane.feed(bytes([byte]))
        await host.settle()
        assert host.rows[0] == f"{glyph}|"
        assert host.sent == b"\x1b[1;%dR" % (cell_len(glyph) + 2)
        assert cell_len(host.pane.render_line(0).text) == 40


async def test_the_cursor_shows_when_visible_and_focused():
    async with hosted() as host:
        await host.prints("ab")
        assert host.style_at(2, 0).reverse
        await host.prints("\x1b[?25l")
        assert not host.style_at(2, 0).reverse
        await host.prints("\x1b[?25h")
        await host.types("\x1d")
        assert not host.style_at(2, 0).reverse


async def test_only_changed_rows_are_painted_again(monkeypatch):
    async with hosted() as host:
        await host.prints("one\r\ntwo\r\nthree")
        painted, render = set(), host.pane.render_line
        monkeypatch.setattr(host.pane, "render_line", lambda y: painted.add(y) or render(y))
        await host.prints("\x1b[Hone\x1b[3;6H!")
        await host.until(lambda: painted)
        assert painted == {2}


async def test_half_a_frame_is_never_shown(monkeypatch):
    monkeypatch.setattr(playback, "FRAME_TIMEOUT", 1000)
    async with hosted() as host:
        await host.prints(BEGIN + b"first" + END + BEGIN + b"\x1b[2J\x1b[Hsec")
        assert host.pane.render_line(0).text.rstrip() == "first"
        await host.prints(b"ond" + END)
        assert host.rows[0] == "second"


async def test_a_frame_that_never_ends_is_shown_in_the_end():
    async with hosted() as host:
        await host.prints(BEGIN + b"last words")
        await host.until(lambda: host.rows[0] == "last words")


async def test_live_queries_are_answered_and_the_bell_is_heard():
    async with hosted() as host:
        await host.prints("\x1b[c\x1b[?u\x1b]11;?\x07\x1b[18t\a\a")
        assert host.sent == b"\x1b[?62;22c\x1b[?0u\x1b]11;rgb:1010/2020/3030\x07\x1b[8;10;40t"
        assert host.heard == ["rang"]


async def test_restore_is_silent_and_replays_at_the_recorded_sizes():
    past = b"\x1b[?1004h\x1b[?2048h\x1b[c\x1b[6n\a" + KITTY
    async with hosted([(20, 5, past + b"\x1b[1;99Hx"), (30, 5, b"\x1b[2;99Hy")]) as host:
        assert host.rows[:2] == [" " * 19 + "x", " " * 29 + "y"]
        assert (len(host.rows), host.sizes) == (10, [(40, 10)])
        await host.resizes(50, 8)
        assert (host.sent, host.heard) == (b"", [])
        assert await host.types("\x03") == b"\x1b[99;5u"


async def test_restore_replaces_what_came_before_and_precedes_what_follows():
    async with hosted() as host:
        await host.prints(KITTY + b"stale")
        host.pane.restore([(40, 10, numbered(5000) + b"\x1b[5n")])
        await host.prints("live\x1b[5n")
        assert host.rows[-2:] == ["line 4999", "live"]
        assert host.sent == b"\x1b[0n"
        assert await host.types("\x03") == b"\x03"


async def test_a_hidden_pane_keeps_its_size_and_still_answers():
    async with hosted() as host:
        host.pane.display = False
        await host.settle()
        await host.prints("unseen\x1b[5n")
        host.pane.display = True
        await host.settle()
        assert (host.sizes, host.sent) == ([(40, 10)], b"\x1b[0n")
        assert "unseen" in host.pane.render_lines(Region(0, 1, 42, 1))[0].text


@pytest.mark.parametrize("editor", [False, True])
async def test_shrinking_keeps_the_newest_lines(editor):
    async with hosted() as host:
        await host.prints(numbered(20) + b"$ " + b"\x1b[?1049h" * editor)
        await host.resizes(40, 3)
        await host.prints(b"\x1b[?1049l" * editor + b"ls")
        assert host.rows == ["line 18", "line 19", "$ ls"]
        host.pane.scroll_history(-1)
        assert host.rows[0] == "line 17"


@pytest.mark.parametrize("piece", [100, 1 << 20])
async def test_a_key_gets_through_a_flood(piece):
    async with hosted() as host:
        flood = numbered(20_000)
        for start in range(0, len(flood), piece):
            host.pane.feed(flood[start : start + piece])
        host.post_message(events.Key("ctrl+c", "\x03"))
        await host.until(lambda: host.sent)
        assert "line 19999" not in host.rows
        await host.until(lambda: "line 19999" in host.rows)


@pytest.mark.parametrize(("limit", "value"), [("MAX_BYTES", 2000), ("MAX_LINES", 200)])
async def test_an_overflow_drops_old_text_but_not_its_modes_or_queries(monkeypatch, limit, value):
    monkeypatch.setattr(output_queue, limit, value)
    async with hosted() as host:
        await host.prints(b"\x1b[?1l\x1b[?1h\x1b[5n" + numbered(5000))
        assert host.sent == b"\x1b[0n"
        assert host.rows[-2] == "line 4999"
        host.pane.scroll_history(-10_000)
        assert "line 0" not in host.rows
        assert await host.types("\x1b[A") == b"\x1bOA"


async def test_a_recorded_flood_is_replayed_from_near_its_end():
    async with hosted([(40, 10, b"\x1b[1m" + numbered(300_000) + b"\x1b[m$")]) as host:
        assert host.rows[-2:] == ["line 299999", "$"]
        assert host.style_at(0, 0).bold
        host.pane.scroll_history(-300_000)
        assert host.rows[:2] == ["line 0", "line 295000"]


async def test_history_scrolls_holds_still_and_snaps_back_on_a_key(monkeypatch):
    monkeypatch.setattr(emulator, "MAX_HISTORY_CELLS", 500)
    async with hosted() as host:
        await host.prints(numbered(100))
        assert await host.types("\x1b[<64;5;5M\x1b[5;2~") == b""
        assert host.rows[0] == "line 79"
        await host.prints("more\r\n")
        assert host.rows[0] == "line 79"
        host.pane.scroll_history(-1000)
        assert host.rows[0] == "line 30"
        assert await host.types("x") == b"x"
        assert host.rows[-2] == "more"


async def test_history_is_bounded_in_lines_however_short(monkeypatch):
    monkeypatch.setattr(emulator, "MAX_HISTORY_LINES", 20)
    async with hosted() as host:
        await host.prints(b"".join(b"%d\r\n" % n for n in range(100, 200)))
        top = int(host.rows[0])
        host.pane.scroll_history(-1000)
        assert int(host.rows[0]) == top - 20


async def test_the_alternate_screen_has_no_history_and_the_wheel_types_nothing():
    async with hosted() as host:
        await host.prints(numbered(50) + b"\x1b[?1049h\x1b[?1007h\x1b[Heditor")
        assert await host.types("\x1b[<64;5;5M") == b""
        assert host.rows[0] == "editor"
        assert await host.types("\x1b[5;2~") == b"\x1b[5;2~"


@pytest.mark.parametrize(
    "sequence",
    [
        "\x1b]52;c;aGk=\x07\x1b]52;c;?\x07",
        "\x1b]0;title\x07\x1b[21t",
        "\x1b]8;;https://example.com\x1b\\",
        "\x1b[8;99;99t\x1b[50t\x1b[?40h\x1b[?3h\x1b[132$|",
        "\x1bP$q\rrm\r\x1b\\\x1bP+q\r\x1b\\",
        "\x1b[5i\x1b[2h\x1b[?2l\x1b[12l",
        "\x1b_G" + "A" * 100_000 + "\x1b\\",
    ],
    ids=["clipboard", "title", "link", "resize", "echo", "lock", "image"],
)
async def test_sequences_with_outside_effects_are_inert(sequence):
    async with hosted() as host:
        await host.prints(sequence + "\x1b[99;99Hx")
        assert host.rows == [""] * 9 + [" " * 39 + "x"]
        assert (host.sent, host.sizes) == (b"", [(40, 10)])
        assert not host.style_at(39, 9).link
        assert await host.types("k") == b"k"


async def test_noise_never_breaks_a_row_or_gets_out():
    parts = [
        *(part.encode() for part in "\x1b\x9b\x80\x00\r\n\t\b;:?漢👍\u200d\ufe0f\u0301abmhlrHJ@P"),
        *(b"\x1b[", b"\x1b[", b"\x1b]", b"\x1b[38;2;", b"1", b"4", b"999", b"9" * 5000, b"\xff"),
    ]
    chance = random.Random(1)
    async with hosted() as host:
        for _ in range(25):
            await host.prints(b"".join(chance.choices(parts, k=400)))
            for y in range(10):
                text = host.pane.render_line(y).text
                assert cell_len(text) == 40
                assert not any(c < " " or "\x7f" <= c <= "\x9f" for c in text)
        await host.prints("\x18\x1bcwell")
        assert host.rows[0] == "well"
