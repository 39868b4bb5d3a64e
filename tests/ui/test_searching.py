"""Searching, and jumping to what is worth a look."""

import pytest

from tests.ui.pilot import LARGE, SAMPLES, SMALL


@pytest.mark.parametrize("size", [SMALL, LARGE])
async def test_a_search_goes_through_diffs_and_outputs_and_round_the_end(replay, size):
    await replay.resize(size)
    await replay.type("/needle\r")
    assert replay.has_cursor_on("201 + a needle")
    assert '"needle" in 3 rows' in replay.key_bar
    await replay.press(".")
    assert replay.has_cursor_on("b NEEDLE")
    await replay.press(".")
    assert replay.has_cursor_on("c needle")
    await replay.press(".")
    assert "2999,3000" in replay.diff
    await replay.press(".")
    assert replay.has_cursor_on("a needle")
    await replay.type(",,")
    assert replay.has_cursor_on("c needle")


async def test_a_capital_makes_case_count_and_no_sign_is_a_pattern(replay):
    await replay.type("/NEEDLE\r")
    assert '"NEEDLE" in 1 row' in replay.key_bar
    await replay.press("escape")
    assert "NEEDLE" not in replay.key_bar
    await replay.type("/[b].*\r")
    assert 'No step, output or diff has "[b].*"' in replay.key_bar


async def test_a_search_finds_what_a_check_printed_and_brings_its_tab(replay):
    await replay.resize(SMALL)
    await replay.type("/nekorb\r")
    assert "[3 Verify" in replay.text
    assert replay.has_cursor_on("nekorb")


async def test_jumps_to_changes_failures_and_the_files_of_a_diff(replay):
    await replay.type("]]]")
    await replay.press("J", "J")
    assert replay.has_cursor_on("b  new")
    await replay.press("}")
    assert "Step 6 · no change" in replay.diff
    await replay.press("{")
    assert "No failure before this row" in replay.key_bar
    await replay.press("enter", "]", "]")
    assert replay.has_cursor_on("20 - 20")
    await replay.press("[", "[")
    assert "Diff · step 5" in replay.diff


async def test_the_next_finding_is_each_step_that_the_log_names(screens, bench):
    steps = sorted({one["step"] for one in bench.json("log", SAMPLES / "loop.jsonl")["findings"]})
    cockpit = await screens.sample("loop")
    assert steps
    for n in steps:
        await cockpit.press(")")
        assert f"STEP {n}/" in cockpit.text
