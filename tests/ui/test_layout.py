"""Tabs, the forms of a diff, and the mouse."""

import re

from tests.ui.pilot import LARGE, SMALL, WHEEL_DOWN


async def test_on_a_small_screen_the_panes_are_tabs_for_keys_and_for_the_mouse(replay):
    await replay.resize(SMALL)
    await replay.type("g12\r")
    assert "[1 Steps]  2 Diff   3 Verify ✗" in replay.text
    assert "+ broken" in replay.text
    await replay.click("3 Verify")
    assert "[3 Verify ✗]" in await replay.shows("✗ check  fail")
    await replay.click("2 Diff")
    assert "[2 Diff]" in replay.text
    await replay.press("tab", "tab")
    assert "[1 Steps]" in replay.text
    await replay.press("shift+tab")
    assert "[3 Verify" in replay.text
    await replay.press("escape")
    assert "[1 Steps]" in replay.text
    await replay.resize(LARGE)
    assert "✗ check  fail" in await replay.stops_showing("1 Steps")


async def test_a_wide_diff_has_two_sides_and_a_key_switches(replay):
    await replay.resize((200, 60))
    await replay.type("g12\r")
    assert re.search(r"1 - good +│ ?1 \+ broken", replay.diff)
    await replay.press("|")
    assert re.search(r"1 - good.*\n.*1 \+ broken", replay.diff)


async def test_the_diff_shows_moves_binaries_and_inert_output_and_widens(replay):
    await replay.type("g10\r")
    assert "long.txt → moved.txt" in replay.diff
    assert "binary, 2 bytes" in replay.diff
    await replay.press("right")
    assert "Step 11 · no change" in replay.diff
    assert "[b]x[/] red end" in replay.diff
    await replay.press("home", "w")
    assert "No earlier point has passed" in replay.diff
    await replay.type("g5\rw")
    assert "since the start · 4 files" in replay.diff
    await replay.press("tab", "z")
    assert "[2 Diff]" in replay.text
    assert "Steps ─" not in replay.text


async def test_the_mouse_reaches_rows_files_and_the_scroll_bar(replay):
    await replay.click("seq 50 > a")
    assert "Diff · step 5" in replay.diff
    await replay.wheel("+ 10", WHEEL_DOWN, "+ 45")
    await replay.drag("▐", to_row=40)
    assert "command: seq 50" in replay.diff
    await replay.drag("▐", to_row=0)
    await replay.click("a  new")
    assert "a  new, folded" in replay.diff
    await replay.press("enter")
    assert "folded" not in replay.diff


async def test_the_mouse_reaches_failures_and_the_keys_of_both_bars(replay):
    await replay.click("G how it ended")
    await replay.click("✗ check  fail")
    assert "the whole output" in replay.text
    await replay.click("esc close")
    assert "the whole output" not in replay.text
    await replay.click("esc steps")
    await replay.click("← back")
    assert "Diff · step 13" in replay.diff
