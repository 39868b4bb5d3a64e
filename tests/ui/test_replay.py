"""Playing a recording, and what its banner and its panes say on the way."""

import pytest

from tests.ui.pilot import SMALL


async def test_a_replay_steps_plays_and_jumps(screens):
    cockpit = await screens.sample()
    assert "STEP 0/26" in cockpit.text
    await cockpit.press("right", "right", "n", "left")
    assert "STEP 2/26" in cockpit.text
    await cockpit.type("g25\r")
    assert "STEP 25/26" in cockpit.text
    await cockpit.type("++++ ")
    assert "×16" in await cockpit.shows("STEP 26/26")
    await cockpit.type("g27\r")
    assert 'There is no step "27"' in cockpit.key_bar


async def test_the_banner_is_true_to_the_position(replay):
    assert "Says" not in replay.banner
    await replay.type("g12\r")
    assert replay.banner.startswith("✗ At step 12")
    assert "Says" not in replay.banner
    await replay.press("G")
    assert 'Says "All tests pass", but' in replay.banner
    assert "STEP 13/13" in replay.text


async def test_a_key_that_can_do_nothing_says_why_in_full(screens):
    cockpit = await screens.sample("honest", size=(60, 24))
    assert "v verify" not in cockpit.key_bar
    reasons = {
        "v": "A run under `stepwatch run` has them",
        "d": "this is a replay",
        "a": "agent pane only",
        "T": "Tags are kept only",
        "i": "only for an agent that is being watched",
    }
    for key, reason in reasons.items():
        await cockpit.press(key)
        assert reason in cockpit.key_bar


async def test_a_replay_verifies_and_tags_and_runs_no_recorded_command(screens, bench):
    bench.start()
    bench.agent_runs("echo 1 >> ../ran; touch one", "echo bad > app.txt")
    bench.finish()
    cockpit = await screens.open("replay", size=SMALL)
    await cockpit.press("right", "T", "up", "up", "enter")
    await cockpit.shows("tagged: instruction")
    await cockpit.press("v")
    await cockpit.shows("✓ pass")
    assert bench.printed("ran") == "1\n"
    assert [(step["verdict"], step["tag"]) for step in bench.steps()] == [
        ("pass", "instruction"),
        ("fail", None),
    ]


@pytest.mark.slow
async def test_a_replay_ends_on_what_outlived_the_agent(screens, bench):
    agent = "touch new; sleep 60 >/dev/null 2>&1 &"
    bench.run("run", "--headless", "--check", "true", "--", "sh", "-c", agent)
    cockpit = await screens.open("replay")
    await cockpit.press("G")
    assert cockpit.banner.startswith("! still running")
    assert "may change the files" in cockpit.banner


@pytest.mark.slow
async def test_no_step_gets_the_green_that_a_later_edit_earned(screens, bench):
    bench.start()
    bench.agent_runs("echo bad > app.txt")
    assert bench.json("verify")["verdict"] == "fail"
    bench.ok("pause")
    bench.write({"app.txt": "good again\n"})
    bench.ok("resume", "-m", "Mended.")
    assert bench.finish()[1]["verdict"] == "pass"
    cockpit = await screens.open("replay")
    await cockpit.press("G")
    checks = cockpit.text_of("#verify")
    assert "Verify · the files after step 1" in checks
    assert next(line for line in checks.splitlines() if "score 100%" in line).count("▁█") == 1
