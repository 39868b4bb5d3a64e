"""The screen in a real terminal, with real keys."""

import os
import signal

import pytest

from tests.bench import CHECK, STEPWATCH, until
from tests.rig.pty import Shell

BEHIND = 150
"""Seconds for a check in the background, which gives way to all else on a busy machine."""


def open_cockpit(bench, when="Enter", check=CHECK, **options):
    screen = bench.terminal("run", "--check", check, "--", "claude", **options)
    screen.wait_for("When may they run?")
    screen.keys(*when.split())
    screen.wait_gone("When may they run?")
    screen.wait_for("puppet ready")
    screen.keys("C-]")
    screen.wait_for("space pause")
    return screen


def breaks_it(bench, screen, *commands):
    bench.agent_runs(*commands)
    screen.wait_for(f"Diff · step {len(commands)}")
    screen.keys("v")
    screen.wait_for("✗ fail", 90)


def answer(screen, key, dialog, text=""):
    screen.keys(key)
    screen.wait_for(dialog)
    screen.type(text)
    screen.keys("Enter")
    screen.wait_gone(dialog)


@pytest.mark.parametrize("size", [(80, 24), (160, 45)])
def test_a_shell_edit_is_shown_judged_rolled_back_and_restored(bench, size):
    screen = open_cockpit(bench, size=size)
    screen.wait_for("✓ pass", BEHIND)
    bench.agent_runs("echo bad > app.txt")
    screen.wait_for("+ bad")
    screen.wait_for("Broke at step 1", BEHIND)
    answer(screen, "R", "Roll back to the start")
    screen.wait_for("undone")
    assert bench.read("app.txt") == "good\n"
    answer(screen, "u", "Undo the rollback")
    screen.wait_gone("undone")
    assert bench.read("app.txt") == "bad\n"


def test_pause_step_deny_and_hand_back(bench):
    screen = open_cockpit(bench, "Escape")
    screen.keys("Space")
    screen.wait_for("PAUSING")
    for name in "abc":
        bench.send_shell(f"touch {name}")
    screen.wait_for("Next: Bash touch a")
    screen.keys("n")
    screen.wait_for("Next: Bash touch b")
    answer(screen, "d", "The agent reads this", "not that file")
    screen.wait_for("Next: Bash touch c")
    answer(screen, "h", "A note for the agent", "carry on")
    assert "carry on" in bench.result()["text"]
    assert "not that file" in bench.results()[1]["text"]
    assert [bench.has(name) for name in "abc"] == [True, False, True]


def test_a_note_typed_at_once_is_not_taken_for_keys(bench):
    screen = open_cockpit(bench, "Escape")
    screen.keys("Space")
    bench.send_shell("touch a")
    screen.wait_for("HELD")
    screen.type("hnever run quick tests\r")
    assert "never run quick tests" in bench.result()["text"]


def test_a_cancelled_preview_changes_nothing_and_lets_the_agent_go_on(bench):
    screen = open_cockpit(bench, "Escape")
    bench.agent_runs("touch one")
    screen.keys("Home", "r")
    screen.wait_for("Removes 1 path: one")
    screen.keys("Escape")
    assert bench.agent_runs("test -e one")["ok"]


def test_the_diff_pane(bench):
    bench.write({"long.txt": "a line that stays\n" * 9})
    screen = open_cockpit(bench, "Escape")
    bench.agent_runs(r"mv long.txt moved.txt; printf '\0\1' > blob.bin")
    assert "binary, 2 bytes" in screen.wait_for("long.txt → moved.txt")
    bench.agent_runs(r"printf '[b]x[/] \033[31mred\033[2J\033]0;t\007 end'")
    assert "no change" in screen.wait_for("[b]x[/] red end")
    screen.keys("w")
    screen.wait_for("No earlier point has passed")
    screen.keys("w")
    screen.wait_for("since the start · 2 files")
    screen.keys("Tab", "z")
    assert "moved.txt" in screen.wait_for("[2 Diff]")


def test_verify_streams_an_older_step_and_one_key_stops_it(bench):
    screen = open_cockpit(bench, "Down Down Enter", "echo saw-$(cat app.txt); sleep 100")
    bench.agent_runs("echo v1 > app.txt", "echo v2 > app.txt")
    screen.wait_for("+ v2")
    screen.keys("Up", "v")
    assert "Verify · step 1" in screen.wait_for("saw-v1")
    assert bench.agent_runs("true")["ok"]
    screen.keys("x")
    screen.wait_for("Not verified")
    assert bench.steps()[0]["verdict"] is None


def test_the_checks_are_asked_about_once_and_edits_are_kept(bench):
    bench.write({"Makefile": "test:\n\tfalse\n"})
    screen = bench.terminal("run", "--", "claude")
    assert "tests: make test" in screen.wait_for("When may they run?")
    screen.keys("Tab")
    screen.type(" -i")
    screen.keys("Tab", "Enter")
    screen.wait_for("✓ tests  pass", BEHIND)
    screen.keys("C-]", "q")
    screen.wait_for("Stop the agent")
    screen.keys("s")
    assert screen.exit_code() == 0
    again = bench.terminal("run", "--", "claude")
    assert "When may" not in again.wait_for("$ make test -i", BEHIND)


def test_the_editor_and_the_shell(bench):
    editor = bench.folder / "editor"
    editor.write_text('#!/bin/sh\necho edited >> "$1"\n')
    editor.chmod(0o755)
    screen = open_cockpit(bench, "Escape", EDITOR=str(editor), VISUAL="", SHELL="/bin/sh")
    bench.agent_runs("echo 1 > one")
    screen.wait_for("+ 1")
    screen.keys("e")
    screen.wait_for("you edited one")
    screen.keys("s")
    screen.wait_for("`exit` goes back")
    screen.type("touch two; exit\n")
    screen.wait_for("you edited one, two")
    answer(screen, "c", "A name for the files", "by hand")
    screen.wait_for("checkpoint by hand")
    assert bench.json("diff", "by hand")["files"] == []


def test_keys_reach_the_agent_and_an_idle_agent_gets_the_note_typed(bench):
    screen = open_cockpit(bench, "Escape")
    bench.send(prompt="")
    screen.keys("a")
    screen.wait_for("ctrl+] to leave")
    screen.type("q r v space\n")
    screen.wait_for("you: q r v space")
    bench.send(finish="Ready.")
    bench.send(prompt="")
    screen.keys("C-]")
    screen.wait_for("IDLE")
    answer(screen, "h", "A note for the agent", "wake up")
    assert "wake up" in bench.result()["text"]


def test_when_the_ui_dies_the_agent_is_held_and_stepwatch_reattaches(bench):
    screen = open_cockpit(bench, "Escape")
    bench.agent_runs("touch one")
    os.kill(screen.pid, signal.SIGKILL)
    bench.reaches("pausing")
    bench.send_shell("touch two")
    assert "UI died" in bench.reaches("held")["reason"]
    again = bench.terminal()
    again.wait_for("When may they run?")
    again.keys("Escape")
    again.wait_gone("When may they run?")
    assert "touch one" in again.wait_for("puppet ready")
    assert not bench.has("two")
    again.keys("Space")
    assert bench.result()["ok"]


def test_after_the_agent_exits_the_run_can_still_be_verified_and_rolled_back(bench):
    screen = open_cockpit(bench, "Escape")
    bench.agent_runs("echo bad > app.txt")
    bench.send(exit=0)
    screen.wait_for("ENDED")
    bench.reaches("none")
    screen.keys("v")
    screen.wait_for("✗ check  fail")
    screen.keys("Home")
    answer(screen, "r", "Roll back to the start")
    until(lambda: bench.read("app.txt") == "good\n")


@pytest.mark.parametrize("size", [(80, 24), (160, 45)])
def test_a_claim_in_the_banner_does_not_hide_that_a_watch_has_no_hooks(bench, size):
    bench.start_alone()
    bench.agent_runs("echo before > one")
    screen = bench.terminal("watch", size=size)
    screen.wait_for("cannot pause")
    bench.send(finish="All tests pass.")
    screen.wait_for('Says "All tests pass"')
    screen.wait_for("no hooks")
    screen.wait_for("i install hooks")
    screen.keys("i")
    screen.wait_gone("no hooks")
    screen.wait_gone("install hooks")


def test_watch_without_hooks_says_so_and_one_key_takes_control(bench):
    bench.start_alone()
    bench.agent_runs("echo before > one")
    screen = bench.terminal("watch")
    assert "echo before > one" in screen.wait_for("cannot pause")
    assert "no hooks" in bench.refused("pause")
    assert "space pause" not in screen.wait_for("? keys")
    bench.agent_runs("echo after > two")
    assert "Approximate" in screen.wait_for("+ after")
    screen.keys("i")
    screen.wait_gone("cannot pause")
    screen.keys("Space")
    screen.wait_for("PAUSING")
    bench.send_shell("touch three")
    screen.wait_for("Next: Bash touch three")
    screen.keys("q")
    screen.wait_for("Stop watching")
    screen.keys("s")
    assert bench.result()["ok"]
    assert screen.exit_code() == 0


def test_watch_says_that_it_is_reading_a_long_session(bench):
    bench.start_alone()
    bench.agent_runs("echo first")
    session = next(bench.project.state.parents[4].glob(".claude/projects/*/*.jsonl"))
    with session.open("a") as file:
        file.write(f'{{"type":"progress","data":"{"x" * 10_000}"}}\n' * 600)
    with Shell(bench.env, bench.root) as shell:
        shell.start([*STEPWATCH, "watch", session])
        shell.wait_for("echo first")
        assert "reading the session: 6" in shell.output


def test_a_half_written_line_waits_and_a_damaged_one_is_counted(bench):
    bench.start_alone()
    bench.agent_runs("echo first")
    session = next(bench.project.state.parents[4].glob(".claude/projects/*/*.jsonl"))
    screen = bench.terminal("watch", session)
    screen.wait_for("echo first")
    call = '{"type":"tool_use","id":"x","name":"Bash","input":{"command":"echo second"}}'
    line = f'{{"type":"assistant","uuid":"u","message":{{"content":[{call}]}}}}\n'
    with session.open("a", buffering=1) as file:
        file.write("not json\n" + line[:50])
        file.flush()
        until(lambda: bench.json("log")["skipped"] == 1)
        file.write(line[50:])
    screen.wait_for("echo second")
    assert bench.json("log")["skipped"] == 1


def test_replay_steps_plays_jumps_and_verifies_and_runs_no_recorded_command(bench):
    bench.start()
    bench.agent_runs("echo 1 >> ../ran", "echo bad > app.txt", "touch three")
    bench.finish()
    screen = bench.terminal("replay")
    screen.wait_for("STEP 0/3")
    screen.keys("Right", "Right")
    assert "STEP 2/3" in screen.wait_for("+ bad")
    screen.keys("Left", "v")
    screen.wait_for("✓ check  pass")
    screen.keys("+", "Space")
    assert "×2" in screen.wait_for("STEP 3/3")
    answer(screen, "g", "To which step", "2")
    screen.wait_for("STEP 2/3")
    screen.keys("?")
    screen.wait_for("let exactly one call through")
    assert bench.printed("ran") == "1\n"
    assert bench.steps()[0]["verdict"] == "pass"
