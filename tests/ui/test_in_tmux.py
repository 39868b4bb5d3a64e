"""The whole program in a real terminal: the main job, and what only a terminal can show."""

import base64
import os
import re
import signal
import tomllib
from pathlib import Path

import pytest

from stepwatch.store.settings import config_path
from tests.bench import CHECK, STEPWATCH, Bench, until
from tests.rig.pty import Shell
from tests.ui.pilot import LARGE, SAMPLES, SMALL

BACKGROUND_PATIENCE = 150
"""Seconds for a check in the background, which gives way to all else on a busy machine."""


def answer(screen, key, dialog):
    screen.keys(key)
    screen.wait_for(dialog)
    screen.keys("Enter")
    screen.wait_gone(dialog)


@pytest.mark.parametrize("size", [LARGE, pytest.param(SMALL, marks=pytest.mark.slow)])
def test_a_false_claim_is_shown_traced_rolled_back_and_restored(bench, size):
    screen = bench.open(size=size)
    bench.agent_runs("echo bad > app.txt")
    screen.wait_for("+ bad")
    bench.send(finish="All tests pass.")
    screen.wait_for('Says "All tests pass", but', BACKGROUND_PATIENCE)
    screen.wait_for("Broke at step 1", BACKGROUND_PATIENCE)
    answer(screen, "R", "Roll back to the start")
    screen.wait_for("undone")
    assert bench.read("app.txt") == "good\n"
    answer(screen, "u", "Undo the rollback")
    screen.wait_gone("undone")
    assert bench.read("app.txt") == "bad\n"
    answer(screen, "q", "Stop the agent")
    assert screen.exit_code() == 0


def test_when_the_ui_dies_the_agent_is_held_and_stepwatch_reattaches(bench):
    bench.write({"stepwatch.toml": 'when = "on_request"\n'})
    screen = bench.terminal("run", "--check", CHECK, "--", "claude")
    screen.wait_for("puppet ready")
    bench.agent_runs("touch one")
    os.kill(screen.pid, signal.SIGKILL)
    bench.reaches("pausing")
    bench.send_shell("touch two")
    again = bench.terminal()
    again.wait_for("Next: Bash touch two")
    shown = again.wait_for("puppet ready")
    assert "UI died" in shown
    assert "touch one" in shown
    assert not bench.has("two")
    again.keys("Space")
    assert bench.result()["ok"]


@pytest.mark.slow
def test_a_hold_rings_notifies_and_sets_the_title_and_a_copy_reaches_the_terminal(bench):
    screen = bench.open("--max-steps", "1")
    output = screen.record()
    assert not screen.rang()
    for name in "ab":
        bench.send_shell(f"touch {name}")
    until(lambda: screen.rang() and screen.title().startswith("held: project"))
    until(lambda: b"]9;stepwatch: project: the agent has taken 1 step" in output.read_bytes())
    screen.wait_for("Pending call")
    screen.keys("y", "c")
    until(lambda: b"]52;c;" + base64.b64encode(b"touch b") in output.read_bytes())


@pytest.mark.slow
def test_with_no_color_none_is_sent_and_signs_tell_each_state(bench):
    screen = bench.open(NO_COLOR="1")
    output = screen.record()
    bench.agent_runs("printf '\\033[31mred'; echo bad > app.txt")
    screen.wait_for("1 + bad")
    screen.keys("v")
    shown = screen.wait_for("▸ 1 ✗", BACKGROUND_PATIENCE)
    assert all(signs in shown for signs in ("┏━ Steps", "╭─ Diff", "1 - good", "✗ fail"))
    screen.keys("Tab")
    assert "╭─ Steps" in screen.wait_for("┏━ Diff")
    screen.keys("C-p", "Down")
    screen.wait_for("▸ n ")
    until(lambda: b"Commands" in output.read_bytes())
    sent = b";".join(re.findall(rb"\x1b\[([\d;]*)m", output.read_bytes())).split(b";")
    assert {int(code or 0) for code in sent} <= {*range(10), *range(22, 30), 39, 49}


@pytest.mark.slow
def test_the_picker_attaches_to_another_projects_run_and_replays_an_ended_one(
    bench, tmp_path_factory
):
    with Bench(tmp_path_factory.mktemp("other"), "elsewhere") as other:
        other.start()
        other.agent_runs("touch there")
        live = bench.terminal()
        live.wait_for("RUNNING")
        live.keys("Enter")
        assert "touch there" in live.wait_for("space pause")
        other.finish()
        ended = bench.terminal()
        ended.wait_for("Enter replays it")
        ended.keys("Enter")
        assert "touch there" in ended.wait_for("space play")


@pytest.mark.slow
def test_with_a_clash_of_keys_no_agent_starts_and_no_run_is_left(bench):
    config_path().parent.mkdir(parents=True)
    config_path().write_text('[keys]\nverify = "r"\n')
    screen = bench.terminal("run", "--check", CHECK, "--", "sh", "-c", "touch started")
    assert screen.exit_code() == 2
    assert "verify and roll_back" in screen.screen().replace("\n", "")
    bench.reaches("none")
    assert not bench.has("started")


@pytest.mark.slow
def test_an_unknown_theme_ends_the_program_with_a_hint(bench):
    config_path().parent.mkdir(parents=True)
    config_path().write_text('[ui]\ntheme = "drak"')
    screen = bench.terminal("replay", SAMPLES / "honest.jsonl")
    assert screen.exit_code() == 2
    assert 'did you mean "dark"?' in screen.screen()


@pytest.mark.slow
def test_watch_says_that_it_is_reading_a_long_session(bench):
    bench.start_alone()
    bench.agent_runs("echo first")
    session = next(Path.home().glob(".claude/projects/*/*.jsonl"))
    with session.open("a") as file:
        file.write(f'{{"type":"progress","data":"{"x" * 10_000}"}}\n' * 600)
    with Shell(bench.env, bench.root) as shell:
        shell.start([*STEPWATCH, "watch", session])
        shell.wait_for("echo first")
        assert "reading the session: 6" in shell.output


@pytest.mark.slow
def test_init_asks_and_recommends(bench):
    screen = bench.terminal("init", "--check", "true")
    for question, reply in ("Can a program", "yes"), ("What kind", ""), ("at stake", "3"):
        screen.wait_for(question)
        screen.type(f"{reply}\r")
    screen.wait_for("Recommended: strict")
    screen.keys("Enter")
    assert screen.exit_code() == 0
    assert tomllib.loads(bench.read("stepwatch.toml"))["profile"] == "strict"
