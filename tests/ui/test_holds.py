"""A rule's hold on the screen, the limits form, and the questions of `init`."""

import tomllib

import pytest

from stepwatch.alerts import call_for_user
from tests.bench import until


@pytest.mark.parametrize("size", [(80, 24), (160, 45)])
def test_a_hold_calls_the_user_says_why_and_offers_the_ways_on(bench, size):
    screen = bench.open("--max-steps", "1", size=size)
    output = screen.record()
    assert not screen.rang()
    for name in "abc":
        bench.send_shell(f"touch {name}")
    shown = screen.wait_for("Held: the agent has taken 1 step")
    assert all(words in shown for words in ("go on", "with a note", "r roll back", "m mute"))
    until(lambda: screen.rang() and screen.title().startswith("held: project"))
    until(lambda: b"]9;stepwatch: project: the agent has taken 1 step" in output.read_bytes())
    screen.keys("m")
    until(lambda: bench.has("c") and not screen.title().startswith("held"))


def test_limits_are_changed_during_a_run(bench):
    screen = bench.open()
    screen.wait_for("unverified 0/25")
    screen.keys("l")
    screen.wait_for("Limits · guarded")
    screen.type("7\tmany\r")
    screen.wait_for("is not a whole number")
    screen.keys(*["BSpace"] * 4)
    until(lambda: screen.screen().count("many") == 1)
    screen.keys("2", "Tab", "Tab", "Tab")
    screen.type("path:b\r")
    assert "steps 0/2" in screen.wait_for("unverified 0/7")
    bench.send_shell("touch a")
    bench.send_shell("echo > b")
    screen.wait_for("Held: the breakpoint path:b")


def test_raising_the_limit_that_holds_says_how_to_go_on(bench):
    screen = bench.open("--max-steps", "1", size=(80, 24))
    for name in "ab":
        bench.send_shell(f"touch {name}")
    screen.wait_for("Held: the agent has taken 1 step")
    screen.keys("l")
    screen.wait_for("Limits · guarded")
    screen.type("\t5\r")
    screen.wait_for("still held: space goes on")
    assert not bench.has("b")
    screen.keys("Space")
    until(lambda: bench.has("b"))


def test_a_gate_asks_on_screen(bench):
    screen = bench.open(size=(80, 24))
    bench.send_shell("git push -f nowhere [b]; touch ran")
    assert "[b]" in screen.wait_for("space allow once")
    until(lambda: screen.keys("Space") or bench.has("ran"))


def test_a_notification_holds_no_escape_of_the_agents():
    sent = call_for_user("/p", "rm \x07\x1b]52;c;x\x1b\\ \x9c\nnext")
    assert (sent.count("\x1b"), sent.count("\x07"), "\x9c" in sent) == (1, 2, False)


def test_init_asks_and_recommends(bench):
    screen = bench.terminal("init", "--check", "true")
    for question, answer in ("Can a program", "yes"), ("What kind", ""), ("at stake", "3"):
        screen.wait_for(question)
        screen.type(f"{answer}\r")
    screen.wait_for("Recommended: strict")
    screen.keys("Enter")
    assert screen.exit_code() == 0
    assert tomllib.loads(bench.read("stepwatch.toml"))["profile"] == "strict"
