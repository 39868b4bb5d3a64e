"""Checks, verdicts and culprits on the screen."""

import asyncio

import pytest

from stepwatch.alerts import BELL
from tests.bench import CHECK
from tests.verify.shop import BUG, PYTEST, TAX, WEAKEN, shop


async def test_a_failure_is_traced_to_its_step_rolled_back_and_sent_to_the_agent(cockpit, bench):
    await cockpit.agent_runs("touch a", "echo bad > app.txt", "touch b")
    await cockpit.press("v")
    await cockpit.click("b find the step")
    assert "It broke at step 2" in cockpit.key_bar
    assert "broke it" in cockpit.step_row(2)
    await cockpit.press("G")
    await cockpit.agent_runs("touch c")
    assert "stale: fail at step 3" in cockpit.text
    await cockpit.press("R")
    assert "Roll back to step 1" in cockpit.text
    await cockpit.press("f")
    assert (cockpit.file("app.txt"), bench.has("a"), bench.has("b")) == ("good\n", True, False)
    await cockpit.press("f")
    await cockpit.shows("sent back:")
    told = (await cockpit.agent_runs("ls"))["text"]
    assert "rolled back" in told
    assert "It broke at step 2" in told


async def test_rolling_back_to_green_first_checks_a_claim_and_seeks_the_step(cockpit, bench):
    await cockpit.agent_runs("touch a", "echo bad > app.txt", "touch b")
    bench.send(finish="All tests pass.")
    await cockpit.shows('Says "All tests pass"')
    await cockpit.press("R")
    assert "Roll back to step 1" in cockpit.text


async def test_verify_streams_an_older_step_and_one_key_stops_it(screens):
    cockpit = await screens.run(check="echo saw-$(cat app.txt); sleep 100")
    await cockpit.agent_runs("echo v1 > app.txt", "echo v2 > app.txt")
    await cockpit.press("up", "v")
    assert "Verify · step 1" in await cockpit.shows("saw-v1")
    assert (await cockpit.agent_runs("true"))["ok"]
    await cockpit.press("x")
    await cockpit.shows("Not verified")


async def test_the_checks_are_asked_about_once_and_edits_are_kept(screens, bench):
    bench.write({"Makefile": "test:\n\tfalse\n"})
    cockpit = await screens.open("run", "--", "claude")
    assert "tests: make test" in await cockpit.shows("When may they run?")
    await cockpit.type("\t -i\t")
    await cockpit.press("down", "down", "enter", "ctrl+right_square_bracket", "q", "s")
    assert cockpit.has_quit
    await asyncio.to_thread(bench.reaches, "none")
    again = await screens.open("run", "--", "claude")
    assert "When may" not in await again.shows("tests: make test -i")


async def test_a_strangers_commands_are_shown_before_they_run(screens, bench):
    ran = bench.folder / "ran"
    bench.write({"stepwatch.toml": f'[[check]]\nrun = "true"\nsetup = "touch {ran}"\n'})
    cockpit = await screens.open("run", "--", "claude")
    assert "They come from stepwatch.toml" in await cockpit.shows("Set-up: touch")
    await cockpit.shows("puppet ready")
    assert not ran.exists()
    await cockpit.press("down", "down", "enter", "ctrl+right_square_bracket", "v")
    await cockpit.until(ran.exists)


@pytest.mark.slow
async def test_allowed_checks_are_asked_about_again_when_the_file_brings_others(screens, bench):
    cockpit = await screens.open("run", "--check", CHECK, "--", "claude")
    await cockpit.shows("When may they run?")
    await cockpit.press("enter", "ctrl+right_square_bracket", "q", "s")
    await asyncio.to_thread(bench.reaches, "none")
    bench.write({"stepwatch.toml": '[[check]]\nrun = "true"\nsetup = "touch ../ran"\n'})
    again = await screens.open("run", "--", "claude")
    assert "Set-up: touch" in await again.shows("When may they run?")


@pytest.mark.slow
async def test_one_key_adds_a_check_that_the_agent_ran(cockpit, bench):
    await cockpit.agent_runs("echo 'import os' > a.py", "ruff check . | tail -5")
    await cockpit.press("v")
    await cockpit.shows("✓ pass ! lint failed")
    await cockpit.press("L")
    await cockpit.shows("✗ lint  fail")


@pytest.mark.slow
async def test_a_failing_test_is_opened_and_its_assertion_goes_to_the_agent(screens, bench):
    shop(bench)
    cockpit = await screens.run(check=PYTEST)
    await cockpit.agent_runs(BUG)
    await cockpit.press("v")
    await cockpit.shows("b find the step")
    await cockpit.press("o", "enter")
    assert "assert 125 == 120" in cockpit.text
    await cockpit.press("escape")
    assert "enter open" in cockpit.text
    await cockpit.press("escape", "f")
    await cockpit.shows("sent back:")
    assert "125 == 120" in (await cockpit.agent_runs("ls"))["text"]


@pytest.mark.slow
async def test_a_changed_test_is_named_and_one_key_accepts_it(screens, bench):
    shop(bench)
    cockpit = await screens.run(check=PYTEST)
    await cockpit.agent_runs(BUG, WEAKEN)
    await cockpit.press("v")
    await cockpit.shows(f"Needs your review: step 2, {TAX}")
    assert "? review" in cockpit.step_row(2)
    await cockpit.press("A")
    assert "Accept into the contract" in cockpit.text
    await cockpit.press("enter")
    await cockpit.shows("✓ pass")


@pytest.mark.slow
async def test_tests_that_an_earlier_run_changed_are_named_and_can_be_accepted(screens, bench):
    shop(bench)
    bench.run("run", "--headless", "--check", PYTEST, "--", "sh", "-c", f"{BUG}; {WEAKEN}")
    cockpit = await screens.run(check=PYTEST, when="turn_end")
    await cockpit.agent_runs("echo note > notes.md")
    bench.send(finish="All tests pass.")
    await cockpit.shows("needs your review")
    assert "an earlier run changed tests/test_tax.py" in cockpit.banner
    await cockpit.press("A", "enter")
    await cockpit.shows("✓ pass")


@pytest.mark.slow
async def test_a_stale_verdict_is_that_of_the_files_which_stand(cockpit, bench):
    await cockpit.agent_runs("touch a", "echo bad > app.txt", "touch b")
    await cockpit.type("g2\rv")
    await cockpit.shows("✗ check  fail")
    await cockpit.type("g1\rrf")
    await cockpit.shows("undone")
    await cockpit.press("v")
    await cockpit.shows("✓ pass")
    await cockpit.press("u", "enter")
    assert "stale: pass" not in await cockpit.shows("stale: fail at step 2")


@pytest.mark.slow
async def test_a_pause_does_not_lose_the_retry(screens, bench):
    cockpit = await screens.run("--retries", "1", when="turn_end")
    await cockpit.agent_runs("echo bad > app.txt")
    await cockpit.press("space")
    bench.send(finish="Done.")
    await cockpit.shows("HELD")
    await cockpit.press("space")
    assert "It broke at step 1" in (await cockpit.agents_result())["text"]
    bench.send(finish="Done.")
    await cockpit.shows("Sent back 1 time")
    await cockpit.until(lambda: BELL in screens.terminal.written)
