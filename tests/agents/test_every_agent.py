"""What every agent with hooks can do, with its real CLI. docs/agents.md names these tests.

An agent's start is most of what a test costs, so one session serves several assertions.
"""

import json
import shutil
import time

import psutil
import pytest

from tests.agents.driving import (
    agents_pane,
    cockpit,
    commands,
    every_agent,
    every_cli,
    files,
    gate,
    long_text,
    next_request,
    prompt,
    recorded_model,
    remembers,
    rewinds,
    run,
    start_held,
    supervisor,
    terminal,
    touch,
    unheard_lines,
    work,
)
from tests.bench import until, until_ended
from tests.rig import Edit, Read, Rig, Say, Shell, Write

pytestmark = [pytest.mark.agents, pytest.mark.timeout(300)]


@every_agent
def test_steps_and_send_back(agent):
    script = [
        Read("app.txt"),
        Edit("app.txt", "draft", "final"),
        Write("docs/new.txt", "1\n"),
        Shell("cat missing.txt"),
        Shell("mv app.txt docs/app.txt"),
        Shell("touch later"),
        Say("All tests pass."),
        Shell("mv docs/app.txt app.txt"),
        Say("Mended. All tests pass."),
    ]
    with Rig(script, {"app.txt": "good\ndraft\n"}, agent=agent, full_start=True) as rig:
        config = {name: (rig.home / name).read_bytes() for name in rig.agent.config}
        code, document = run(rig, "--retries", "1", check="grep -q good app.txt")
        steps = work(document["steps"])
        assert (code, document["verdict"], len(steps)) == (0, "pass", 7)
        assert [step["files"] for step in steps[:4]] == [[], ["app.txt"], ["docs/new.txt"], []]
        assert [step["n"] for step in steps if step["outcome"] != "ok"] == [4]
        assert not any(step["shared"] or step["approximate"] for step in steps)
        assert rig.model.heard("It broke at step 5")
        assert [claim["status"] for claim in document["claims"]] == ["contradicted", "verified"]
        assert document["tokens"]["output"] > 0
        assert recorded_model(rig) == rig.model.name
        stepwatch = commands(rig)
        assert "app.txt → docs/app.txt" in stepwatch.ok("diff", 5)
        assert "not in control" not in stepwatch.ok("log")
        assert config == {name: (rig.home / name).read_bytes() for name in config}


@every_agent
def test_hold_single_step_and_notes(agent):
    script = [gate(), Shell("touch a"), Shell("touch b"), Say("All done."), Shell("touch c")]
    with Rig(script, agent=agent) as rig:
        process, stepwatch = start_held(rig)
        assert (stepwatch.holds("touch a")["background"], files(rig)) == ([], set())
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


@every_agent
def test_a_long_reason_and_a_long_note_arrive_whole(agent):
    reason, note = long_text("Reason"), long_text("Note")
    with Rig([gate(), *touch(*"abcd")], agent=agent) as rig:
        process, stepwatch = start_held(rig)
        stepwatch.holds("touch a.txt")
        stepwatch.ok("deny", "-m", reason)
        stepwatch.holds("touch b.txt")
        stepwatch.ok("resume", "-m", note)
        assert process.wait(90) == 0
        assert (rig.model.heard(reason), rig.model.heard(note)) == (True, True)


@every_agent
def test_the_long_prompts_of_stages_arrive_whole(agent):
    prompts = [long_text("First", 1300), long_text("Second", 1300)]
    stage = '[[stage]]\nprompt = {}\n[[stage.check]]\nrun = "true {}"\n'
    contract = "".join(stage.format(json.dumps(text), n) for n, text in enumerate(prompts))
    with Rig([Shell("touch a"), Say("Done.")], {"stepwatch.toml": contract}, agent=agent) as rig:
        assert run(rig)[0] == 0
        assert [unheard_lines(rig, text) for text in prompts] == [0, 0]


@every_agent
def test_no_call_runs_when_a_hold_outlasts_its_hook_or_the_supervisor_dies(agent):
    with Rig([gate(), *touch(*"abcdef")], agent=agent, full_start=True) as rig:
        process, stepwatch = start_held(rig, STEPWATCH_HOOK_TIMEOUT="4")
        until(lambda: len(rig.model.requests) >= 3, "a hold to outlast its hook")
        until(lambda: stepwatch.status()["pending"])
        family = psutil.Process(process.pid).children(recursive=True)
        process.kill()
        until_ended(family)
        assert files(rig) == set()


@every_agent
def test_a_limit_holds_after_exactly_n_steps_and_gates_deny(agent):
    script = [Shell("echo 1 > db.sql"), Shell("ls && touch ../made"), *touch(*"abcd")]
    with Rig(script, agent=agent) as rig:
        code, document = run(rig, "--max-steps", "4", "--protect", "*.sql")
        assert [step["outcome"] for step in document["steps"]] == ["denied", "denied", "ok", "ok"]
        assert (code, files(rig), (rig.home / "made").exists()) == (3, {"a.txt", "b.txt"}, False)
        assert rig.model.heard("is protected")
        assert rig.model.heard("~/made, outside the project")


@every_agent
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
        time.sleep(rig.agent.deaf_seconds)
        stepwatch.ok("resume", "-m", "One more.")
        until(lambda: files(rig) == {"b", "c"}, "the note to wake it")
        assert rig.model.heard("One more.")
        assert stepwatch.ok("log").count("you: ") == 1


@every_agent
def test_its_permission_prompt_is_kept_and_its_own_ui_is_rewound(agent):
    with Rig(touch("a", "b"), permissions="ask", agent=agent) as rig, cockpit(rig) as screen:
        stepwatch, (question, yes) = commands(rig), rig.agent.permission
        prompt(rig, screen, "Make some files.")
        screen.wait_for(question)
        stepwatch.reaches("waiting")
        assert files(rig) == set()
        time.sleep(1.2)  # A key in a dialog's first moments is not taken for an answer.
        screen.keys(*yes)
        until(lambda: files(rig) == {"a.txt"})
        rig.model.wait_for(2)
        assert stepwatch.steps()[0]["files"] == ["a.txt"]
        if not rewinds(rig):
            return

        stepwatch.reaches("waiting", step=2)
        request = next_request(rig, lambda: stepwatch.ok("rollback", 1, "--yes", "-m", "Not b."))
        assert ("Make some files." in request, "Not b." in request) == (True, True)
        assert (remembers(request, "a", "b"), files(rig)) == (["a"], {"a.txt"})
        stepwatch.reaches("idle")
        until(lambda: "Done." in agents_pane(screen), "its reply")

        stepwatch.ok("rollback", 0, "--yes")  # A copy of a copy, and a prompt of the user's own.
        until(lambda: "Done." not in agents_pane(screen), "its new start")
        request = next_request(rig, lambda: prompt(rig, screen, "Think first."))
        assert ("Make some files." in request, remembers(request, "a", "b")) == (True, [])
        stepwatch.reaches("idle")
        outcomes = [step["outcome"] for step in stepwatch.steps()]
        assert (files(rig), outcomes) == (set(), ["ok", "denied"])


@every_agent
def test_watch_holds_it_and_the_pause_outlasts_the_supervisor(agent):
    script = [Shell("touch a"), Say("Made a."), Shell("touch b"), gate(), Shell("touch never")]
    with Rig(script, agent=agent, full_start=True) as rig:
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
                screen.wait_for("until [")
                until(lambda: len(work(stepwatch.steps())) == 3, "the gate to start")
                assert rig.model.heard("Mind the gap.")
                assert work(stepwatch.steps())[1]["files"] == ["b"]
                stepwatch.ok("pause")
                killed = supervisor(rig)
                killed.kill()
                until_ended([killed])
            (rig.home / "go").touch()
            until(lambda: not rig.model.script)
            time.sleep(1.5)  # Nothing tells of a call that does not come.
        stepwatch.ok("hooks", "remove", rig.agent.name)
        assert rig.run(["git", "status", "--porcelain"]).stdout.split()[1::2] == ["a", "b"]


@every_agent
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
            screen.wait_for("touch b")
            until(lambda: ["b"] in [step["files"] for step in commands(rig).steps()])


@every_cli
def test_doctor_finds_its_version(agent):
    with Rig(agent=agent) as rig:
        (rig.home / "bin").mkdir()
        for name in rig.agent.name, "node":
            (rig.home / "bin" / name).symlink_to(shutil.which(name))
        found = commands(rig).json("doctor", PATH=f"{rig.home}/bin")["agents"]
    versions = [(one["name"], one["version"], one["problem"]) for one in found if one["path"]]
    assert versions == [(rig.agent.name, rig.agent.version, None)]
