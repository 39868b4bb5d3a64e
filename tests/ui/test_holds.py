"""A rule's hold on the screen, and the form for limits."""

import pytest

from stepwatch.alerts import BELL, notification
from stepwatch.ui.actions import requirements
from tests.ui.pilot import SMALL


async def test_a_hold_calls_the_user_says_why_and_offers_the_ways_on(screens, bench):
    cockpit = await screens.run("--max-steps", "1", size=SMALL)
    assert BELL not in screens.terminal.written
    for name in "abcde":
        bench.send_shell(f"touch {name}")
    await cockpit.shows("Held: the agent has taken 1 step")
    assert cockpit.banner.endswith("space go on h with a note r roll back m mute")
    assert screens.terminal.title.startswith("held: project")
    assert BELL in screens.terminal.written
    assert "stepwatch: project" in screens.terminal.written

    await cockpit.type("l\t2\r")
    assert "still held: space goes on" in cockpit.key_bar
    assert not bench.has("b")
    await cockpit.press("space")
    await cockpit.shows("Held: the agent has taken 2 steps")
    await cockpit.press("m")
    await cockpit.until(lambda: bench.has("e"))
    assert screens.terminal.title == ""


async def test_limits_are_changed_during_a_run(cockpit, bench):
    assert "unverified 0/25" in cockpit.text
    await cockpit.press("l")
    assert "Limits · guarded" in cockpit.text
    await cockpit.type("7\tmany\r")
    assert "is not a whole number" in cockpit.text
    await cockpit.type("\x7f\x7f\x7f\x7f2\t\t\tpath:b\r")
    assert "steps 0/2" in await cockpit.shows("unverified 0/7")
    bench.send_shell("touch a")
    bench.send_shell("echo > b")
    await cockpit.shows("Held: the breakpoint path:b")


async def test_a_gate_asks_in_full_and_a_hasty_key_allows_nothing(cockpit, bench, monkeypatch):
    monkeypatch.setattr(requirements, "_MIN_SECONDS_TO_READ", 1000)
    agents_size = cockpit.app.main_screen.terminal.size
    bench.send_shell(f"touch ran; git push -f nowhere [b] {'branch ' * 10}the_last")
    await cockpit.shows("space allow once")
    assert "[b]" in cockpit.banner
    assert "the_last" in cockpit.banner
    assert cockpit.app.main_screen.terminal.size == agents_size
    await cockpit.press("space")
    assert "Read it, and press again" in cockpit.key_bar
    assert not bench.has("ran")
    monkeypatch.setattr(requirements, "_MIN_SECONDS_TO_READ", 0)
    await cockpit.press("space")
    await cockpit.until(lambda: bench.has("ran"))


@pytest.mark.parametrize(
    ("environment", "start"),
    [
        ({}, "\x1b]9;stepwatch: p: rm"),
        ({"KITTY_WINDOW_ID": "1"}, "\x1b]99;;stepwatch: p: rm"),
        ({"VTE_VERSION": "1"}, "\x1b]777;notify;stepwatch: p;rm"),
    ],
)
def test_a_notification_suits_the_terminal_and_holds_no_escape_of_the_agents(
    monkeypatch, environment, start
):
    monkeypatch.setattr("os.environ", environment)
    sent = notification("/p", "rm \x07\x1b]52;c;x\x1b\\ \x9c\nnext").removeprefix(BELL)
    assert sent.startswith(start)
    assert sent.removeprefix(start).removesuffix("\x07").removesuffix("\x1b\\").isprintable()
