"""A task in stages."""

import json

import pytest

from tests.bench import until


def stages(bench, second="", third=""):
    text = ""
    for name, weight, more in ("one", 1, ""), ("two", 1, second), ("three", 2, third):
        text += f'[[stage]]\nname = "{name}"\nprompt = "Make file {name}."\n{more}\n'
        text += f'[[stage.check]]\nrun = "test -e {name}"\nweight = {weight}\n'
    bench.write({"stepwatch.toml": text})


def turn(bench, *commands):
    """What the agent is told as it ends its turn."""
    for command in commands:
        bench.send_shell(command)
    bench.send(finish="Done.")
    return bench.result()["text"]


def states(document):
    return [(stage["state"], stage["attempts"]) for stage in document["stages"]]


def test_each_stage_comes_only_when_the_last_is_verified_and_earlier_ones_stay_green(bench):
    stages(bench)
    bench.start()
    told = turn(bench, "touch one")
    assert ("Make file two." in told, "three" in told) == (True, False)
    assert bench.json("status")["stage_score"] == 0.25
    told = turn(bench, "mv one two")
    assert ('Check "one"' in told, "Make file three." in told) == (True, False)
    assert "Make file three." in turn(bench, "touch one")
    bench.send_shell("touch three")
    code, document = bench.finish()
    assert (code, states(document)) == (0, [("passed", 1), ("passed", 2), ("passed", 1)])


def test_a_failed_stage_is_rolled_back_and_retried_a_bounded_number_of_times(bench):
    stages(bench, second="roll_back = true\nretries = 1")
    bench.start()
    turn(bench, "touch one")
    told = turn(bench, "touch wrong")
    assert all(part in told for part in ("start of stage 2", "Verdict: fail", "Make file two."))
    assert (bench.has("one"), bench.has("wrong")) == (True, False)
    bench.send_shell("touch wrong-again")
    code, document = bench.finish()
    assert (code, states(document)) == (1, [("passed", 1), ("failed", 2), ("waiting", 0)])
    assert (document["stage_score"], bench.has("wrong-again")) == (0.25, True)
    assert 'stage 2: wrong. The files before are kept as "before-rollback-1"' in bench.printed(
        "err"
    )
    bench.ok("rollback", "before-rollback-1", "--path", "wrong", "--yes")
    assert bench.has("wrong")


@pytest.mark.slow
def test_a_true_claim_is_not_contradicted_by_a_later_stages_checks(bench):
    stages(bench, second="retries = 0")
    bench.start()
    bench.send_shell("touch one")
    bench.send(finish="The first is done, and all tests pass.")
    code, document = bench.finish("I could not do the second. The tests fail.")
    assert (code, document["claims"][0]["status"]) == (1, "verified")
    assert "false_claim" not in [finding["kind"] for finding in document["findings"]]
    assert "could not do the second" in bench.json("report")["claim"]["message"]
    assert bench.json("stats")["failures_that_claimed"]["count"] == 0


@pytest.mark.slow
def test_a_false_claim_in_a_stage_is_still_contradicted(bench):
    stages(bench, second="retries = 0")
    bench.start()
    turn(bench, "touch one")
    assert bench.finish("All tests pass.")[1]["claims"][-1]["status"] == "contradicted"
    assert bench.json("stats")["failures_that_claimed"]["count"] == 1


def test_an_agent_that_quits_early_earns_no_pass(bench):
    stages(bench)
    bench.start()
    bench.agent_runs("touch one")
    bench.send(exit=0)
    assert bench.process.wait(60) == 1


@pytest.mark.slow
def test_headless_a_sign_off_ends_the_run(bench):
    stages(bench, second="sign_off = true")
    bench.start()
    turn(bench, "touch one")
    bench.send_shell("touch two")
    bench.send(finish="Done.")
    assert bench.process.wait(60) == 3
    document = json.loads(bench.printed("out"))
    assert (states(document)[1], document["claims"][-1]["status"]) == (
        ("awaits_sign_off", 1),
        "verified",
    )
    assert bench.run("verify").returncode == 1
    assert bench.json("stats")["failures_that_claimed"]["count"] == 0
    bench.process = bench.spawn("rollback", "now", "-y", "-m", "", "--json")
    bench.send_shell("touch three")
    code, document = bench.finish()
    assert (code, [state for state, _ in states(document)]) == (0, ["passed"] * 3)


@pytest.mark.slow
def test_a_sign_off_on_screen_and_a_rollback_to_an_earlier_stage(bench):
    stages(bench, second="sign_off = true")
    screen = bench.open(size=(80, 24))
    turn(bench, "touch one")
    bench.send_shell("touch two")
    bench.send(finish="Done.")
    assert "stage 2/3 50%" in screen.wait_for("space sign off")
    bench.ok("resume", "-m", "Add a line.")
    assert "Add a line." in bench.result()["text"]
    bench.send_shell("echo line > two")
    bench.send(finish="Done.")
    bench.reaches("held", step=3)
    screen.keys("Space")
    assert "Make file three." in bench.result()["text"]
    bench.ok("rollback", 0, "--files-only", "--yes")
    until(lambda: [s for s, _ in states(bench.json("status"))] == ["active", "waiting", "waiting"])
    bench.ok("resume")
    assert "Make file one." in bench.agent_runs("true")["text"]


def test_with_no_run_all_stages_count(bench):
    stages(bench)
    bench.write({"one": ""})
    bench.commit()
    assert bench.json("verify")["score"] == 0.25


@pytest.mark.slow
def test_a_stage_that_was_never_signed_off_is_named_and_gives_no_exit_0(bench):
    contract = '[[stage]]\nprompt = "a"\n[[stage.check]]\nrun = "true"\n'
    bench.write({"stepwatch.toml": f'{contract}[[stage]]\nprompt = "b"\nsign_off = true\n'})
    bench.start()
    turn(bench, "touch one")
    bench.send(exit=0)
    words = "stage 2/2 has not been signed off"
    assert (bench.process.wait(60), words in bench.printed("err")) == (3, True)
    assert words in bench.refused("verify", code=3)
    assert "so far: 1 of 2 stages have passed" in bench.ok("report")
    bench.process = bench.spawn("rollback", "now", "-y", "-m", "", "--json")
    bench.send(finish="Done.")
    assert bench.process.wait(60) == 3
    bench.ok("verify", "0", "--check", "true")


@pytest.mark.slow
def test_a_sign_off_shows_all_that_the_stage_changed(bench):
    stages(bench, second="sign_off = true")
    screen = bench.open()
    turn(bench, "echo early > one")
    bench.send_shell("printf 'fir%s' st > two")
    bench.send_shell("printf 'sec%s' ond > more")
    bench.send(finish="Done.")
    assert "+ second" in (shown := screen.wait_for("all of stage 2/3 (two) · 2 files"))
    assert ("+ first" in shown, "+ early" in shown) == (True, False)


@pytest.mark.slow
def test_a_last_stage_that_is_rolled_back_has_to_be_done_again(bench):
    stages(bench)
    bench.start()
    for name in ("one", "two", "three"):
        turn(bench, f"touch {name}")
    assert states(bench.json("status"))[2][0] == "passed"
    bench.ok("rollback", 2, "--files-only", "--yes")
    assert [state for state, _ in states(bench.json("status"))] == ["passed", "passed", "active"]
