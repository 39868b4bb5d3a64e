"""Tabs, the two-sided diff and the mouse, in a real terminal."""

import re

from tests.bench import until
from tests.ui import mouse
from tests.ui.test_cockpit import breaks_it, open_cockpit
from tests.ui.test_step_list import SAMPLES


def test_at_80x24_the_panes_are_tabs_for_keys_and_for_the_mouse(bench):
    screen = open_cockpit(bench, "Escape", size=(80, 24))
    breaks_it(bench, screen, "echo bad > app.txt")
    screen.wait_for("3 Verify ✗")
    assert "[1 Steps]" in screen.wait_for("+ bad")
    mouse.click(screen, "3 Verify")
    assert "[3 Verify ✗]" in screen.wait_for("✗ check  fail")
    mouse.click(screen, "a Agent")
    assert "[a Agent]" in screen.wait_for("puppet ready")
    mouse.click(screen, "2 Diff")
    screen.wait_for("[2 Diff]")
    screen.keys("Tab", "Tab")
    screen.wait_for("[1 Steps]")
    screen.keys("BTab")
    screen.wait_for("[3 Verify")
    screen.keys("Escape")
    screen.wait_for("[1 Steps]")
    screen.resize(160, 45)
    assert "✗ check  fail" in screen.wait_gone("1 Steps")


def test_a_wide_diff_has_two_sides_and_a_key_switches(bench):
    screen = open_cockpit(bench, "Escape", size=(200, 60))
    bench.agent_runs("echo bad > app.txt")
    assert re.search(r"1 - good +│ ?1 \+ bad", screen.wait_for("+ bad"))
    screen.keys("|")
    until(lambda: re.search(r"1 - good.*\n.*1 \+ bad", screen.screen()), "one column")


def test_the_mouse_reaches_rows_files_failures_and_the_keys_of_both_bars(bench):
    screen = open_cockpit(bench, "Escape")
    breaks_it(bench, screen, "seq 101 300 > numbers", "echo bad > app.txt")
    mouse.click(screen, "b find the step")
    screen.wait_for("It broke at step 2", 90)
    mouse.click(screen, "✗ check  fail")
    screen.wait_for("the whole output")
    mouse.click(screen, "esc close")
    screen.wait_gone("the whole output")
    mouse.click(screen, "seq 101")
    assert "staying put" in screen.wait_for("+ 101")
    mouse.wheel(screen, "+ 101", mouse.WHEEL_DOWN, "+ 150")
    mouse.wheel(screen, "+ 150", mouse.WHEEL_UP, "+ 101")
    column, row = mouse.find(screen, "╮╭─ Verify")
    column, row = column - 1, row + 2
    screen.type(mouse.report((column, row)))
    until(lambda: screen.type(mouse.report((column, 30), mouse.DRAG)) or "+ 300" in screen.screen())
    screen.type(mouse.report((column, 0), mouse.DRAG) + mouse.report((column, 0), end="m"))
    mouse.click(screen, "numbers  new")
    assert "+ 101" not in screen.wait_for("new, folded")
    screen.keys("Enter")
    screen.wait_for("+ 101")
    mouse.click(screen, "space pause")
    screen.wait_for("PAUSING")
    mouse.click(screen, "space go on")
    mouse.click(screen, "R roll back to 1")
    screen.wait_for("Roll back to step 1")


def test_the_mouse_answers_dialogs_and_goes_in_and_out_of_the_agents_pane(bench):
    screen = open_cockpit(bench, "Escape")
    mouse.click(screen, "puppet ready")
    mouse.click(screen, "ctrl+] leave;")
    mouse.click(screen, "c checkpoint")
    mouse.click(screen, "enter save")
    screen.wait_for("Saved as")
    mouse.click(screen, "p stays put")
    screen.wait_for("Steps · staying put")
    mouse.click(screen, "q quit")
    mouse.click(screen, "Stop the agent and quit")
    assert screen.exit_code() == 0


def test_the_list_stays_put_on_a_key_or_the_wheel_and_says_so(bench):
    screen = open_cockpit(bench, "Escape", size=(80, 24))
    bench.agent_runs("echo first")
    screen.wait_for("Step 1 · no change")
    screen.keys("p")
    screen.wait_for("Steps · staying put")
    bench.agent_runs(*(f"echo more {n}" for n in range(12)))
    assert "Step 1 · no change" in screen.wait_for("STEP 13")
    screen.keys("p")
    assert "Steps · following" in screen.wait_for("Step 13 · no change")
    mouse.wheel(screen, "echo more 11", mouse.WHEEL_UP, "echo first")
    bench.agent_runs("echo last")
    assert "staying put" in screen.wait_for("STEP 14")


def test_a_key_that_can_do_nothing_says_why_in_full(bench):
    screen = bench.terminal("replay", SAMPLES / "honest.jsonl", size=(60, 24))
    assert "v verify" not in screen.wait_for("REPLAY")
    for key, why in {"v": "has them", "d": "this is a replay", "a": "agent pane only"}.items():
        screen.keys(key)
        screen.wait_for(why)


def test_a_replays_banner_is_true_to_the_position(bench):
    bench.start()
    bench.agent_runs("touch a", "echo bad > app.txt", "touch b")
    bench.finish("All tests pass.")
    bench.run("verify", "2")
    screen = bench.terminal("replay")
    assert "Says" not in screen.wait_for("STEP 0/3")
    screen.keys("Right", "Right")
    assert "Says" not in screen.wait_for("✗ At step 2")
    screen.keys("G")
    assert "STEP 3/3" in screen.wait_for('Says "All tests pass", but')


def test_a_long_banner_is_shown_in_full(bench):
    screen = bench.open(size=(150, 40))
    bench.send_shell(f"git push -f nowhere {'branch ' * 12}the_last")
    assert "the_last" in "".join(screen.wait_for("allow once").splitlines()[1:4])


def test_the_statistics_get_the_rows_that_they_need(bench):
    bench.start()
    bench.agent_runs("ls")
    bench.finish()
    screen = bench.terminal("replay", size=(80, 24))
    screen.wait_for("REPLAY")
    screen.keys("S")
    screen.wait_for("Statistics")
    until(lambda: mouse.find(screen, "esc close")[1] - mouse.find(screen, "Statistics")[1] > 8)
