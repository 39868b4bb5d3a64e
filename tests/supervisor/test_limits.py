"""The budget, the hard limits and the profiles, on a live run. `test_hold_limits` has the table."""

import json

import pytest

from tests.bench import CHECK, until


def change(bench, count, start=0):
    """Sends changing steps, and waits for none of them."""
    for n in range(start, start + count):
        bench.send_shell(f"echo {n} > file-{n}")


def ended(bench):
    return bench.process.wait(90), json.loads(bench.printed("out"))


def kinds(document, level):
    return [finding["kind"] for finding in document["findings"] if finding["level"] == level]


def test_a_headless_run_stops_after_exactly_n_steps(bench):
    bench.start("--max-steps", "3")
    change(bench, 5)
    code, document = ended(bench)
    assert (code, len(document["steps"]), kinds(document, "hold")) == (3, 3, ["max_steps"])
    assert (document["verdict"], bench.has("file-2"), bench.has("file-3")) == ("pass", True, False)
    assert "held: the agent has taken 3 steps" in bench.printed("err")
    assert bench.json("log")["findings"] == document["findings"]


@pytest.mark.slow
def test_the_clock_stops_a_call_that_hangs(bench):
    bench.start("--max-minutes", "0.03")
    bench.send_shell("sleep 600")
    code, document = ended(bench)
    assert (code, kinds(document, "hold")) == (3, ["max_minutes"])


def test_the_budget_is_spent_by_red_changes_and_counted_from_the_step_judged(bench):
    bench.write({"stepwatch.toml": "[limits]\nunverified = 4\n"})
    bench.start()
    change(bench, 6)
    bench.agent_runs("echo bad > app.txt", "true")
    bench.ok("verify", 6)
    assert (bench.json("status")["unverified"], bench.json("status")["budget"]) == (1, 4)
    change(bench, 9, 6)
    code, document = ended(bench)
    assert (code, len(document["steps"]), kinds(document, "hold")) == (3, 11, ["budget"])


@pytest.mark.slow
def test_an_agent_that_is_slow_to_end_adds_no_step_past_the_limit(bench):
    script = bench.folder / "bin/claude"
    script.write_text(script.read_text().replace("exec", "trap '' TERM; exec"))
    bench.start("--max-steps", "2")
    change(bench, 3)
    code, document = ended(bench)
    assert (code, len(document["steps"]), len(bench.results())) == (3, 2, 3)


def test_a_running_check_may_finish_and_earn_more(bench):
    bench.write({"stepwatch.toml": "[limits]\nunverified = 3\n"})
    bench.start(check=f"until [ -e {bench.folder}/go ]; do sleep 0.05; done")
    change(bench, 5)
    bench.reaches("running", step=3, reason="it waits for the checks")
    (bench.folder / "go").touch()
    code, document = bench.finish()
    assert (code, len(document["steps"]), kinds(document, "hold")) == (0, 5, [])


@pytest.mark.slow
def test_strict_waits_every_five_steps_and_holds_on_a_new_failure(bench):
    bench.start("--profile", "strict", check=f"sleep 0.5; {CHECK}")
    change(bench, 6)
    bench.send_shell("echo bad > app.txt")
    change(bench, 9, 6)
    code, document = ended(bench)
    assert (code, len(document["steps"]), kinds(document, "hold")) == (3, 10, ["new_failure"])
    assert (document["steps"][4]["verdict"], document["culprit"]) == ("pass", 7)


@pytest.mark.slow
def test_stepwise_verifies_each_change_and_hands_back_every_five_steps(bench):
    bench.start("--profile", "stepwise")
    change(bench, 7)
    code, document = ended(bench)
    assert (code, [s["verdict"] for s in document["steps"]]) == (3, ["pass"] * 5)


def test_research_runs_no_check_and_ends_for_review(bench):
    bench.start("--profile", "research", check=f"touch {bench.folder}/checked")
    change(bench, 3)
    code, document = bench.finish()
    assert (code, document["verdict"], document["ended"]) == (3, None, "needs your review")
    assert (len(document["steps"]), document["findings"]) == (3, [])
    assert not (bench.folder / "checked").exists()


@pytest.mark.slow
def test_observe_warns_and_never_holds_or_denies(bench):
    bench.start("--profile", "observe", "--max-steps", "2", "--protect", "a", "--break", "3")
    bench.send_write("a", "1")
    bench.agent_runs(*["cat missing"] * 7)
    code, document = bench.finish()
    assert (code, len(document["steps"]), bench.has("a")) == (0, 8, True)
    assert kinds(document, "hold") == []
    assert {"max_steps", "protected", "loop", "breakpoint"} <= set(kinds(document, "warn"))
    assert kinds(document, "warn").count("max_steps") == 1


@pytest.mark.parametrize(("profile", "rounds"), [("guarded", 5), ("strict", 3)])
def test_a_loop_is_held(bench, profile, rounds):
    bench.start("--profile", profile)
    for _ in range(8):
        bench.send_shell("cat missing")
    code, document = ended(bench)
    assert (code, len(document["steps"]), kinds(document, "hold")) == (3, rounds, ["loop"])


def test_a_hold_runs_the_users_own_command(bench):
    config = bench.folder / "config.toml"
    config.write_text(
        """[notify]\ncommand = 'echo "$STEPWATCH_RULE $STEPWATCH_STEP" > ../told'\n"""
    )
    bench.start("--max-steps", "1", STEPWATCH_CONFIG=str(config))
    change(bench, 2)
    ended(bench)
    until(lambda: bench.has("../told") and bench.read("../told") == "max_steps 1\n")
