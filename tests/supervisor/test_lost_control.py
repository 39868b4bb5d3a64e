"""An agent that ignores a refusal, or whose hooks are silent."""

import pytest

from stepwatch.agents.hooks import CallResult
from stepwatch.model.calls import Action, Call, Outcome
from stepwatch.supervisor.refusals import shows_run
from tests.bench import until

ALARM = "a refused call ran all the same"


@pytest.mark.parametrize(
    ("outcome", "output", "logged", "ran"),
    [
        (Outcome.OK, "", True, True),
        (Outcome.FAILED, "Exit code 1", True, True),
        (Outcome.UNKNOWN, "", False, True),
        (Outcome.UNKNOWN, "", True, False),
        (Outcome.DENIED, "The user declined", False, False),
        (Outcome.FAILED, "Error: [stepwatch] This call was denied", False, False),
    ],
)
def test_what_shows_that_a_refused_call_ran(outcome, output, logged, ran):
    call = Call("1", "Bash", Action.COMMAND, "ls")
    assert shows_run(CallResult(call, outcome, output), logged=logged) is ran


@pytest.mark.parametrize(("ending", "outcome"), [("true", "ok"), ("false", "failed")])
def test_a_denied_call_that_ran_gets_its_outcome_and_ends_a_headless_run(bench, ending, outcome):
    bench.write({"keep.txt": "mine\n"})
    bench.start("--protect", "keep.txt")
    bench.send(in_spite={"command": f"rm keep.txt; {ending}", "after_hook": True})
    assert bench.process.wait(60) == 3
    assert ALARM in bench.printed("err")
    document = bench.json("log")
    (step,) = document["steps"]
    assert (step["outcome"], step["files"], step["shared"]) == (outcome, ["keep.txt"], False)
    assert "denied_call_ran" in [finding["kind"] for finding in document["findings"]]
    assert "-mine" in bench.ok("diff", 1)
    for shown in bench.ok("log"), bench.ok("report"):
        assert ALARM in shown
        legend = "failed or was denied"
        assert "denied" not in shown.lower().replace("denied_call_ran", "").replace(legend, "")


def test_the_session_tells_of_it_when_later_steps_have_run(bench):
    bench.write({"stepwatch.toml": '[[gate]]\ncommand = "touch no"\nthen = "deny"\n'})
    bench.start()
    bench.send(in_spite={"command": "touch no", "after_hook": False})
    assert bench.result()["refused"]
    bench.agent_runs("touch later")
    bench.send(log_results=True)
    assert bench.process.wait(60) == 3
    assert [(s["outcome"], s["files"]) for s in bench.steps()] == [
        ("ok", ["no"]),
        ("ok", ["later"]),
    ]
    assert "later" not in bench.ok("diff", 1)
    bench.ok("rollback", 1, "--yes")
    assert (bench.has("no"), bench.has("later")) == (True, False)


@pytest.mark.slow
def test_the_screen_holds_the_agent_and_takes_back_the_word_denied(bench):
    bench.write({"stepwatch.toml": '[[gate]]\ncommand = "touch no"\nthen = "deny"\n'})
    screen = bench.open()
    bench.send(in_spite={"command": "touch no", "after_hook": False})
    screen.wait_for("denied")
    bench.send(log_results=True)
    screen.wait_for(ALARM)
    screen.wait_gone("denied")
    bench.send_shell("touch next")
    until(lambda: bench.json("status")["pending"])
    assert not bench.has("next")


def test_a_run_whose_hooks_were_silent_exits_3_though_its_checks_pass(bench):
    bench.start(PUPPET_DEAF="1")
    bench.agent_runs("touch a")
    code, document = bench.finish()
    assert (code, document["verdict"]) == (3, "pass")
    assert "lost control" in bench.printed("err")
