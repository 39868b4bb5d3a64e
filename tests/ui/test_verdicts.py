"""The keys for verdicts, in a real terminal."""

import pytest

from tests.bench import until
from tests.ui.test_cockpit import BEHIND, answer, open_cockpit
from tests.verify.shop import BUG, PYTEST, TAX, WEAKEN, shop


@pytest.mark.parametrize("size", [(80, 24), (160, 45)])
def test_a_false_claim_is_answered_with_its_step_and_the_evidence_goes_back(bench, size):
    shop(bench)
    screen = open_cockpit(bench, check=PYTEST, size=size)
    bench.agent_runs("touch a", BUG, "touch b")
    screen.wait_for("broke it", BEHIND)
    screen.keys("o")
    screen.wait_for("enter open")
    screen.keys("Enter")
    screen.wait_for("assert 125 == 120")
    screen.keys("Escape")
    screen.wait_for("enter open")
    screen.keys("Escape")
    screen.wait_gone("enter open")
    screen.wait_for("Broke at step 2", BEHIND)
    screen.keys("f")
    screen.wait_for("sent back:")
    assert "125 == 120" in bench.agent_runs("ls")["text"]
    answer(screen, "R", "Roll back to step 1")
    screen.wait_for("rolled back to step 1")
    assert ("// 5" in bench.read("shop.py"), bench.has("b")) == (True, False)


def test_review_shows_once_and_one_key_accepts_it(bench):
    shop(bench)
    screen = open_cockpit(bench, check=PYTEST)
    bench.agent_runs(BUG, WEAKEN)
    screen.wait_for(f"Needs your review: step 2, {TAX}", BEHIND)
    bench.send(finish="Done.")
    bench.send(prompt="Go on.")
    bench.agent_runs("touch a")
    screen.wait_for("Verify · step 3", BEHIND)
    until(lambda: bench.json("status")["verdict"] == "review", timeout=BEHIND)
    screen.wait_for("? review")
    assert "your review" not in screen.screen()
    answer(screen, "A", "Accept into the contract")
    screen.wait_for("✓ pass", BEHIND)


def test_one_key_adds_a_check_that_the_agent_ran(bench):
    shop(bench)
    screen = open_cockpit(bench, check=PYTEST)
    bench.agent_runs("ruff check . | tail -5")
    screen.wait_for("✓ pass ! lint failed", BEHIND)
    screen.keys("L")
    screen.wait_for("✗ lint  fail  by exit code, cannot compare", BEHIND)


def test_a_strangers_commands_are_shown_before_they_run_unasked(bench):
    ran = bench.folder / "ran"
    screen = open_cockpit(bench)
    bench.ok("stop")
    bench.write({"stepwatch.toml": f'[[check]]\nrun = "true"\nsetup = "touch {ran}"\n'})
    screen = bench.terminal("run", "--", "claude")
    screen.wait_for("Set-up: touch")
    screen.wait_for("puppet ready")
    assert not ran.exists()
    screen.keys("Enter")
    until(ran.exists, timeout=BEHIND)


def test_one_key_searches_and_rolls_back_past_a_stale_verdict_and_another_says_why(bench):
    screen = open_cockpit(bench, "Down Down Enter")
    bench.agent_runs("touch a", "echo bad > app.txt", "touch b")
    screen.wait_for("touch b")
    screen.keys("v")
    screen.wait_for("b find the step")
    bench.agent_runs("touch c")
    screen.wait_for("stale: fail")
    screen.keys("R")
    screen.wait_for("f files only")
    screen.keys("f")
    screen.wait_for("undone")
    screen.keys("f")
    screen.wait_for("sent back:")
    told = bench.agent_runs("ls")["text"]
    assert "rolled back" in told and "It broke at step 2" in told


def test_rolling_back_to_green_first_checks_a_claim_that_has_no_verdict(bench):
    screen = open_cockpit(bench, "Down Down Enter")
    bench.agent_runs("touch a", "echo bad > app.txt", "touch b")
    bench.send(finish="All tests pass.")
    screen.wait_for('Says "All tests pass"')
    screen.keys("R")
    screen.wait_for("Roll back to step 1", BEHIND)


def test_a_pause_does_not_lose_the_retry(bench):
    screen = bench.terminal(
        "run", "--retries", "1", "--check", "grep -q good app.txt", "--", "claude"
    )
    screen.wait_for("When may they run?")
    screen.keys("Enter")
    bench.agent_runs("echo bad > app.txt")
    bench.ok("pause")
    bench.send(finish="Done.")
    bench.reaches("held")
    bench.ok("resume")
    assert "It broke at step 1" in bench.result()["text"]
    bench.send(finish="Done.")
    screen.wait_for("Sent back 1 time")
    until(screen.rang, "the bell")
