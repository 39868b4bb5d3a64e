"""The statistics on the screen."""

from tests.ui.pilot import LARGE, SMALL


async def test_a_key_opens_them_and_tab_changes_what_they_cover(replay):
    await replay.resize(SMALL)
    await replay.press("S")
    await replay.shows("1 run: 0 solved, 1 failed")
    (_, top), (_, bottom) = await replay.find("Statistics"), await replay.find("esc close")
    assert bottom - top > 8
    await replay.press("end")
    await replay.shows("95% intervals")
    await replay.resize(LARGE)
    await replay.press("tab", "tab")
    assert "[the agents' sessions]" in await replay.stops_showing("Reading…")
    await replay.press("escape")
    assert "Statistics" not in replay.text
