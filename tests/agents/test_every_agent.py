"""What every agent with hooks can do, with its real CLI. docs/agents.md names these tests."""

import shutil
import time

import psutil
import pytest

from tests.agents.driving import (
    cockpit,
    every_agent,
    files,
    gate,
    prompt,
    recorded_model,
    run,
    start_held,
    supervisor,
    terminal,
    work,
)
from tests.agents.story import CHECK, commands, story
from tests.bench import until, until_ended
from tests.rig import Rig, Say, Shell, Write

pytestmark = [pytest.mark.agents, every_agent, pytest.mark.timeout(300)]


def test_steps(agent):
    with Rig(*story(), agent=agent) as rig:
        config = {name: (rig.home / name).read_bytes() for name in rig.agent.config}
        code, document = run(rig, check=CHECK)
        steps = work(document["steps"])
        assert (code, document["verdict"], document["culprit"], len(steps)) == (1, "fail", 20, 26)
        assert [claim["status"] for claim in document["claims"]] == ["contradicted"]
        assert [step["n"] for step in steps if step["outcome"] != "ok"] == [13]
        assert not any(step["shared"] or step["approximate"] for step in steps)
        assert document["tokens"]["output"] > 0
        assert recorded_model(rig) == rig.model.name
        stepwatch = commands(rig)
        assert "pantry/units.py → pantry/measures/units.py" in stepwatch.ok("diff", 20)
        assert "not in control" not in stepwatch.ok("log")
        assert config == {name: (rig.home / name).read_bytes() for name in config}


def test_hold_single_step_and_notes(agent):
    script = [gate(), Shell("touch a"), Shell("touch b"), Say("All done."), Shell("touch c")]
    with Rig(script, agent=agent) as rig:
        process, stepwatch = start_held(rig)
        status = until(lambda: (now := stepwatch.json("status"))["pending"] and now)
        assert (status["pending"][0]["summary"], status["background"]) == ("touch a", [])
        assert files(rig) == set()
        stepwatch.ok("step")
        stepwatch.reaches("held", step=2)
        assert files(rig) == {"a"}
        stepwatch.ok("step")
        rig.model.wait_for(4)
        stepwatch.reaches("held")
        stepwatch.ok("resume", "-m", "Not yet.")
        assert process.wait(90) == 0
        assert rig.model.heard("Not yet.")
        assert files(rig) == {"a", "b", "c"}


def test_a_hold_outlasts_the_hooks_timeout(agent):
    with Rig([gate(), *(Shell(f"touch {name}") for name in "abcdef")], agent=agent) as rig:
        _, stepwatch = start_held(rig, STEPWATCH_HOOK_TIMEOUT="4")
        until(lambda: len(rig.model.requests) >= 4, "two holds to outlast their hooks")
        stepwatch.ok("stop")
        assert files(rig) == set()


def test_no_call_runs_once_the_supervisor_is_dead(agent):
    with Rig([gate(), Shell("touch a"), Shell("touch b")], agent=agent) as rig:
        process, _ = start_held(rig)
        family = psutil.Process(process.pid).children(recursive=True)
        process.kill()
        until_ended(family)
        assert files(rig) == set()


def test_send_back(agent):
    script = [
        Shell("echo bad > app.txt"),
        Say("All tests pass."),
        Shell("echo good > app.txt"),
        Say("Mended. All tests pass."),
    ]
    with Rig(script, {"app.txt": "good\n"}, agent=agent) as rig:
        code, document = run(rig, "--retries", "1", check="grep -q good app.txt")
        assert rig.model.heard("It broke at step 1")
    claims = [claim["status"] for claim in document["claims"]]
    assert (code, claims) == (0, ["contradicted", "verified"])


def test_deny_in_its_own_ui(agent):
    script = [gate(), Shell("touch a"), Write("b", "1\n"), Say("Made b."), Shell("touch c")]
    with Rig(script, agent=agent) as rig, cockpit(rig) as screen:
        stepwatch = commands(rig)
        prompt(rig, screen, "Make two files.")
        stepwatch.reaches("running", step=1)
        screen.keys("C-]", "Space")
        screen.wait_for("PAUSING")
        (rig.home / "go").touch()
        assert "touch a" in screen.wait_for("n run it")
        screen.keys("d")
        screen.wait_for("The agent reads this")
        screen.type("Leave a alone.\r")
        until(lambda: rig.model.heard("Leave a alone"))
        stepwatch.reaches("held", step=2)
        screen.keys("h")
        screen.wait_for("A note for the agent")
        screen.type("Mind the gap.\r")
        stepwatch.reaches("idle")
        assert rig.model.heard("Mind the gap.")
        assert [step["outcome"] for step in work(stepwatch.steps())] == ["ok", "denied", "ok"]
        time.sleep(1)
        stepwatch.ok("resume", "-m", "One more.")
        until(lambda: files(rig) == {"b", "c"}, "the note to wake it")
        assert rig.model.heard("One more.")
        assert stepwatch.ok("log").count("you: ") == 1


def test_its_permission_prompt_is_kept(agent):
    with Rig([Shell("touch a")], permissions="ask", agent=agent) as rig, cockpit(rig) as screen:
        stepwatch, (question, yes) = commands(rig), rig.agent.permission
        prompt(rig, screen, "Make a file.")
        screen.wait_for(question)
        stepwatch.reaches("waiting")
        assert files(rig) == set()
        time.sleep(1.5)  # A key in a dialog's first moments is not taken for an answer.
        screen.keys(*yes)
        until(lambda: [step["files"] for step in stepwatch.steps()[:1]] == [["a"]])


def test_watch(agent):
    script = [Shell("touch a"), Say("Made a."), Shell("touch b"), Shell("touch c")]
    with Rig(script, agent=agent) as rig:
        stepwatch = commands(rig)
        stepwatch.ok("hooks", "install", rig.agent.name)
        with terminal(rig, *rig.interactive()) as own:
            prompt(rig, own, "First.")
            own.wait_for("Made a.")
            with terminal(rig, "stepwatch", "watch") as screen:
                screen.wait_for("touch a")
                stepwatch.reaches("idle", in_control=True)
                screen.keys("Space")
                screen.wait_for("HELD")
                prompt(rig, own, "Second.")
                assert "touch b" in screen.wait_for("n run it")
                assert files(rig) == {"a"}
                stepwatch.ok("resume", "-m", "Mind the gap.")
                until(lambda: files(rig) == {"a", "b", "c"} and rig.model.heard("Mind the gap."))
                stepwatch.reaches("idle")
                assert [step["files"] for step in work(stepwatch.steps())][1:] == [["b"], ["c"]]
        stepwatch.ok("hooks", "remove", rig.agent.name)
        assert rig.run(["git", "status", "--porcelain"]).stdout.split()[1::2] == ["a", "b", "c"]


def test_a_watched_pause_outlasts_the_supervisor(agent):
    with Rig([Say("Ready."), gate(), Shell("touch b")], agent=agent) as rig:
        stepwatch = commands(rig)
        stepwatch.ok("hooks", "install", rig.agent.name)
        with terminal(rig, *rig.interactive()) as own:
            prompt(rig, own, "First.")
            own.wait_for("Ready.")
            with terminal(rig, "stepwatch", "watch"):
                stepwatch.reaches("idle", in_control=True)
                prompt(rig, own, "Second.")
                until(lambda: any("until" in step["summary"] for step in stepwatch.steps()))
                stepwatch.ok("pause")
                (killed := supervisor(rig)).kill()
                until_ended([killed])
            (rig.home / "go").touch()
            until(lambda: not rig.model.script)
            time.sleep(4)  # Nothing tells of a call that does not come.
            assert files(rig) == set()


def test_watch_with_no_hooks(agent):
    # A claim of success would take the banner, if its turn ended after the watch began.
    script = [Shell("touch a"), Say("What next?"), Shell("touch b", delay=1)]
    with Rig(script, agent=agent) as rig, terminal(rig, *rig.interactive()) as own:
        prompt(rig, own, "First.")
        own.wait_for("What next?")
        with terminal(rig, "stepwatch") as screen:
            screen.wait_for("cannot pause")
            screen.wait_for("no hooks")
            screen.wait_for("touch a")
            prompt(rig, own, "Second.")
            until(lambda: ["b"] in [step["files"] for step in commands(rig).steps()])


def test_a_limit_holds_after_exactly_n_steps(agent):
    script = [Shell("echo 1 > db.sql"), *(Shell(f"touch {name}") for name in "abcd")]
    with Rig(script, agent=agent) as rig:
        code, document = run(rig, "--max-steps", "3", "--protect", "*.sql")
        assert [step["outcome"] for step in document["steps"]] == ["denied", "ok", "ok"]
        assert (code, files(rig), rig.model.heard("is protected")) == (3, {"a", "b"}, True)


def test_doctor_finds_its_version(agent):
    with Rig(agent=agent) as rig:
        (rig.home / "bin").mkdir()
        for name in rig.agent.name, "node":
            (rig.home / "bin" / name).symlink_to(shutil.which(name))
        found = commands(rig).json("doctor", PATH=f"{rig.home}/bin")["agents"]
    versions = [(one["name"], one["version"], one["problem"]) for one in found if one["path"]]
    assert versions == [(rig.agent.name, rig.agent.version, None)]
