"""The statistics in the UI, with real keys."""

import pytest

from tests.insight.acting import act, cast


@pytest.mark.parametrize("size", [(80, 24), (160, 45)])
def test_a_key_opens_them_and_tab_changes_what_they_cover(bench, size):
    act(cast(bench), "echo good >> app.txt")
    act(bench, "echo bad > app.txt")
    screen = bench.terminal("replay", size=size)
    screen.wait_for("echo bad")
    screen.keys("S")
    assert "2 runs: 1 solved, 1 failed" in screen.wait_for("failures that claimed success")
    screen.keys("End")
    screen.wait_for("95% intervals")
    screen.keys("Tab", "Tab")
    assert "[the agents' sessions]" in screen.wait_for("2 unverified")
    screen.keys("Escape")
    screen.wait_gone("Statistics")
