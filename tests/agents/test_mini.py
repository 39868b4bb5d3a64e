"""What is special to mini-swe-agent, with its real CLI."""

import json
import shlex
import time

import pytest

from tests.agents.driving import (
    RUN,
    commands,
    files,
    gate,
    prompt,
    sent,
    start_held,
    supervisor,
    terminal,
    work,
)
from tests.bench import until
from tests.rig import Batch, Rig, Say, Shell
from tests.rig.mini import SUBMIT, Mini

pytestmark = [pytest.mark.agents, pytest.mark.timeout(300)]

HEADLESS = ["-y", "--exit-immediately", "-t", "Go."]
OWN_CLASSES = """
from minisweagent.agents.interactive import InteractiveAgent
from minisweagent.environments.local import LocalEnvironment


class Shell(LocalEnvironment):
    def execute(self, action, cwd=""):
        return super().execute({"command": "export BY=own-shell; " + action["command"]}, cwd)


class Agent(InteractiveAgent):
    def run(self, task):
        assert type(self.env) is Shell
        return super().run(task + " By own agent.")
"""


def supervised(rig, argv, *options, check="true", **env):
    done = rig.run([*RUN, "--check", check, *options, "--", *argv], timeout=170, env=rig.env | env)
    assert done.stdout, done.stderr
    return json.loads(done.stdout)


def outcomes(steps):
    return [(step["summary"], step["outcome"]) for step in work(steps)]


def in_pane(rig, *flags):
    return terminal(rig, "stepwatch", "run", "--", "mini", *flags)


def answer(screen, question, text):
    screen.wait_for(question, 90)
    time.sleep(Mini.deaf_seconds)
    screen.type(f"{text}\r")


def test_the_users_classes_configs_and_output_are_kept():
    with Rig([Shell("echo $BY $COLOUR > a"), Shell("touch b")], agent="mini") as rig:
        (rig.home / "own.py").write_text(OWN_CLASSES)
        (rig.home / "own.yaml").write_text("agent:\n  agent_class: own.Agent\n")
        configs = ["mini.yaml", str(rig.home / "own.yaml"), "environment.env.COLOUR=blue"]
        flags = [f"--config={config}" for config in configs]
        flags += ["--environment-class", "own.Shell", "-o", "out.json", *HEADLESS]
        python = str(rig.home / ".local/mini/bin/python")
        argv = ["env", f"PYTHONPATH={rig.home}", python, "-m", "minisweagent", *flags]
        steps = supervised(rig, argv)["steps"]
        assert [step["files"] for step in steps] == [["a"], ["b"], []]
        assert not any(step["approximate"] for step in steps)
        assert (rig.project / "a").read_text() == "own-shell blue\n"
        assert rig.model.heard("By own agent.")
        config = json.loads((rig.project / "out.json").read_text())["info"]["config"]
        assert (config["agent_type"], config["environment_type"]) == ("own.Agent", "own.Shell")
        assert "out.json" not in commands(rig).ok("log")


def test_behind_a_wrapper_its_commands_get_the_users_environment():
    with Rig([Shell("env > ~/with"), Say("Done."), Shell("env > ~/without")], agent="mini") as rig:
        wrapper, python = rig.home / ".local/bin/uvx", rig.home / ".local/mini/bin/python"
        wrapper.write_text(f'#!/bin/sh\nshift\nexec {python} -m minisweagent "$@"\n')
        wrapper.chmod(0o755)
        argv = ["uvx", "mini-swe-agent", *HEADLESS]
        assert not supervised(rig, argv, "--profile", "observe")["steps"][0]["approximate"]
        rig.run(argv)
        seen = [set((rig.home / name).read_text().splitlines()) for name in ("with", "without")]
        assert [line.partition("=")[0] for line in seen[0] ^ seen[1]] == ["STEPWATCH_RUN"]


@pytest.mark.parametrize(
    "flags", ["-c mini_textbased.yaml --model-class litellm_textbased", "--agent-class default"]
)
def test_send_back_with_other_models_and_agents(flags):
    script = [Shell("echo bad > a"), Say("All tests pass."), Shell("echo good > a"), Say("Done.")]
    with Rig(script, {"a": "good\n"}, agent="mini") as rig:
        argv = ["mini", *shlex.split(flags), *HEADLESS]
        live = supervised(rig, argv, "--retries", "1", check="grep -q good a")
        assert rig.model.heard("It broke at step 1")
        assert [claim["status"] for claim in live["claims"]] == ["contradicted", "verified"]
        replayed = commands(rig).json("log", rig.sessions()[-1])
        for document in (live, replayed):
            assert [step["outcome"] for step in document["steps"]] == ["ok"] * 4
            assert [claim["kind"] for claim in document["claims"]] == ["tests_pass", "done"]
        assert live["tokens"] == replayed["tokens"]


def test_each_command_of_a_reply_is_held_and_so_is_one_that_submits():
    script = [gate(), Batch(Shell("touch a"), Shell(f"touch b; {SUBMIT}"))]
    with Rig(script, agent="mini") as rig:
        process, stepwatch = start_held(rig)
        stepwatch.ok("step")
        stepwatch.reaches("held", step=2)
        assert files(rig) == {"a"}
        stepwatch.ok("resume")
        assert process.wait(90) == 0
        assert [step["files"] for step in stepwatch.steps()] == [[], ["a"], ["b"]]


def test_other_runs_at_the_trajectorys_path_are_not_mixed_in():
    with Rig([Shell("true stale"), Say("Done."), gate(), Shell("touch a")], agent="mini") as rig:
        rig.run(rig.headless())
        process, stepwatch = start_held(rig)
        rig.model.script.append(Shell("true elsewhere"))
        rig.run(rig.headless(), cwd=rig.home)
        stepwatch.reaches("held", step=1, in_control=True)
        stepwatch.ok("resume")
        assert process.wait(90) == 0
        assert outcomes(stepwatch.steps())[1:] == [("touch a", "ok")]


def test_confirm_mode_and_human_mode():
    script = [Shell("touch no"), gate(), Shell("touch skipped")]
    with Rig(script, agent="mini") as rig, in_pane(rig, "-t", "Go.") as screen:
        stepwatch = commands(rig)
        screen.wait_for("Execute 1 action", 90)
        assert "touch no" in stepwatch.reaches("waiting")["reason"]
        answer(screen, "Execute 1 action", "Not that.")
        stepwatch.reaches("waiting", step=1)
        answer(screen, "until [ -e", "")
        stepwatch.reaches("running", step=2)
        (rig.home / "go").touch()
        answer(screen, "touch skipped", "/u")
        until(lambda: "human mode" in stepwatch.status()["reason"])
        stepwatch.ok("resume", "-m", "touch note")  # Typed here, it would be run.
        answer(screen, ">", "touch mine")
        stepwatch.reaches("waiting", step=4)
        answer(screen, ">", "/y")
        stepwatch.reaches("idle")
        assert (files(rig), rig.model.heard("touch note")) == ({"mine"}, True)
        steps = work(stepwatch.steps())
        assert [step["outcome"] for step in steps] == ["denied", "ok", "denied", "ok"]
        assert stepwatch.ok("log").count("Not that.") == 1


def test_ctrl_c_and_the_question_at_the_end():
    script = [gate(), gate(), Shell("touch held"), Say("First."), Shell("touch a")]
    with Rig(script, agent="mini") as rig, in_pane(rig, "-y", "-t", "Go.") as screen:
        stepwatch = commands(rig)
        stepwatch.reaches("running", step=1)
        screen.keys("C-c")
        stepwatch.reaches("idle")
        answer(screen, "Interrupted.", "Once more.")
        stepwatch.reaches("running", step=2)
        stepwatch.ok("pause")
        (rig.home / "go").touch()
        until(lambda: stepwatch.status()["pending"])
        screen.keys("C-c")
        until(lambda: not stepwatch.status()["pending"])
        time.sleep(1)
        stepwatch.ok("resume", "-m", "Leave that.")
        assert "Leave that." in sent(rig.model.wait_for(4))
        answer(screen, "Agent wants to finish", "Now a.")
        until(lambda: files(rig) == {"a"})
        stepwatch.reaches("idle")
        log = stepwatch.ok("log")
        assert [log.count(f"you: {text}") for text in ("Go.", "Once more.", "Now a.")] == [1] * 3
        answer(screen, "Agent wants to finish", "")
        stepwatch.reaches("none")


def test_the_question_for_a_new_limit_is_a_wait():
    flags = ["-y", "-c", "mini.yaml", "-c", "agent.step_limit=1", "-t", "Go."]
    with Rig([Shell("true")], agent="mini") as rig, in_pane(rig, *flags) as screen:
        screen.wait_for("New step limit", 90)
        assert "limit" in commands(rig).reaches("waiting")["reason"]
        answer(screen, "New step limit", "5")
        answer(screen, "New cost limit", "5")
        commands(rig).reaches("idle")


def test_a_hold_does_not_use_up_its_limit_on_time():
    with Rig([gate(), Shell("touch a"), Shell("touch b")], agent="mini") as rig:
        flags = ["-c", "mini.yaml", "-c", "agent.wall_time_limit_seconds=6"]
        rig.headless = lambda: ["mini", *flags, *HEADLESS]
        process, stepwatch = start_held(rig)
        time.sleep(6)
        stepwatch.ok("resume")
        assert (process.wait(90), files(rig)) == (0, {"a", "b"})


def test_installed_hooks_with_nobody_watching_and_with_a_watcher_that_dies():
    script = [Shell("touch a"), Say("Made a."), Shell("touch b")]
    with Rig(script, agent="mini") as rig:
        stepwatch = commands(rig)
        stepwatch.ok("hooks", "install", "mini")
        with terminal(rig, "mini", "-y", "-t", "Go.") as own:
            own.wait_for("Agent wants to finish", 90)
            with terminal(rig, "stepwatch", "watch"):
                stepwatch.reaches("idle", in_control=True)
                stepwatch.ok("pause")
                prompt(rig, own, "Second.")
                until(lambda: stepwatch.status()["pending"])
                supervisor(rig).kill()
                assert own.exit_code() == 0
        assert files(rig) == {"a"}
        assert "StoppedByStepwatch" in rig.sessions()[-1].read_text()
