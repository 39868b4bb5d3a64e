"""What the agent receives for the user's keys, pastes, mouse and focus."""

import pytest
from textual import events
from textual._xterm_parser import XTermParser

from tests.ui.test_terminal import KITTY, hosted

MOUSE = b"\x1b[?1003h\x1b[?1006h"


@pytest.mark.parametrize(
    ("modes", "keys"),
    [
        (
            b"",
            {
                **{raw: raw for raw in "\x1b\x00\x03\x1a\x1c\x1f\t\n\r\x7f aZ+_é漢👍\u200d"},
                **{raw: raw for raw in ("\x1b[Z", "\x1bx", "\x1bB", "\x1b\r", "\x1b[1;5D")},
                **{raw: raw for raw in ("\x1b[A", "\x1b[3~", "\x1bOP", "\x1b[15~", "\x1b[6~")},
                **{raw: raw for raw in ("\x1bb", "\x1b1", "\x1b.", "\x1b\x7f", "\x1bd\x1b[A")},
                "\x1b[57441;2u\x1b[97;2;65u": "A",
                "\x1b[99;5u\x1b[27u\x1b[127u": "\x03\x1b\x7f",
                "\x1b[46;3u": "\x1b.",
                "\x1b[57413;129;43u": "+",
                "\x1b[13;2u": "\r",
                "\x1b[99;9u": "",
            },
        ),
        (b"\x1b[?1h", {"\x1b[A": "\x1bOA", "\x1b[1;2A": "\x1b[1;2A"}),
        (
            KITTY,
            {
                "aZé\r\t\x7f": "aZé\r\t\x7f",
                "\x1b": "\x1b[27u",
                "\x1a": "\x1b[122;5u",
                "\x1b[Z": "\x1b[9;2u",
                "\x1bx": "\x1b[120;3u",
                "\x1b[13;2u": "\x1b[13;2u",
                "\x1b[27;2;13~": "\x1b[13;2u",
            },
        ),
        (b"\x1b[>4;2m", {"\x1b[13;2u": "\x1b[27;2;13~", "\x03": "\x1b[27;5;99~", "Z": "Z"}),
    ],
    ids=["plain", "application", "kitty", "modify-other-keys"],
)
async def test_keys_are_encoded_for_the_agents_modes(modes, keys):
    async with hosted() as host:
        await host.prints(modes)
        assert {raw: (await host.types(raw)).decode() for raw in keys} == keys


@pytest.mark.parametrize("leave", ["\x1d", "\x1b[93;5u", "\x1b[93;133u", "\x1b[27;5;93~"])
async def test_the_leave_key_splits_a_read(leave):
    async with hosted() as host:
        assert await host.types(f"a{leave}b") == b"a"
        assert not host.pane.has_focus
        host.pane.focus()
        await host.settle()
        assert await host.types("c") == b"c"


async def test_the_rest_of_the_app_keeps_textuals_own_alt_keys():
    async with hosted() as host:
        await host.types("\x1d")
        assert [event.key for event in XTermParser().feed("\x1bb")] == ["ctrl+left"]


async def test_a_paste_cannot_close_its_bracket():
    async with hosted() as host:
        host.pane.take(events.Paste("a\nb"))
        await host.prints("\x1b[?2004h")
        host.pane.take(events.Paste("c\x1b[201~\x9b201~\x03\r\nd"))
        assert host.sent == b"a\rb\x1b[200~c[201~201~\rd\x1b[201~"


async def test_the_mouse_is_reported_in_the_agents_coordinates():
    async with hosted() as host:
        assert await host.types("\x1b[<0;2;2M\x1b[<0;2;2m") == b""
        await host.prints(MOUSE)
        assert await host.types("\x1b[<0;1;1M\x1b[<0;1;1m") == b""
        assert await host.types("\x1b[<35;4;3M\x1b[<35;4;3M") == b"\x1b[<35;3;2M"
        assert await host.types("\x1b[<65;2;2M") == b"\x1b[<65;1;1M"
        assert await host.types("\x1b[<16;2;2M") == b"\x1b[<16;1;1M"
        assert await host.types("\x1b[<32;70;20M\x1b[<0;70;20m") == b"\x1b[<32;40;10M\x1b[<0;40;10m"
        assert host.mouse_captured is None


async def test_focus_is_reported_when_it_changes():
    async with hosted() as host:
        await host.prints("\x1b[?1004h")
        host.pane.focus()
        await host.resizes(30, 5)
        assert host.sent == b""
        assert await host.types("\x1d") == b"\x1b[O"
        assert await host.types("\x1b[<0;2;2M\x1b[<0;2;2m") == b"\x1b[I"
