"""The real Aider, which has no hooks."""

import json

import psutil
import pytest

from tests.agents.driving import RUN, cockpit, commands, files, prompt, recorded_model, run
from tests.rig import Batch, Edit, Rig, Shell, Write

pytestmark = pytest.mark.agents
PROJECT = {"app.txt": "good\n"}


def test_steps():
    script = [Write("new.txt", "1\n"), Edit("app.txt", "good\n", "bad\n", say="All tests pass.")]
    with Rig(script, PROJECT, agent="aider") as rig:
        assert run(rig)[0] == 0
        words = [*RUN, "--check", "grep -q good app.txt", "--", *rig.headless(), "app.txt"]
        done = rig.run(words)
        code, document = done.returncode, json.loads(done.stdout)
        assert [(step["tool"], step["files"]) for step in document["steps"]] == [
            ("edit", ["app.txt"])
        ]
        assert (code, document["culprit"], document["format"]) == (1, 1, "aider")
        assert recorded_model(rig) == "openai/scripted"
        history = rig.sessions()[0].read_bytes()
        commands(rig).ok("rollback", 0, "--yes")
        assert (rig.project / "app.txt").read_text() == "good\n"
        assert rig.sessions()[0].read_bytes() == history


def test_its_permission_prompts_are_kept():
    script = [Batch(Write("a.txt", "1\n"), Shell("sleep 1; touch b.txt"))]
    with Rig(script, PROJECT, agent="aider") as rig, cockpit(rig) as screen:
        stepwatch = commands(rig)
        prompt(rig, screen, "Make two files.")
        for question in "Create new file?", "Run shell command?":
            screen.wait_for(question)
            stepwatch.reaches("waiting")
            screen.keys("y", "Enter")
        stepwatch.reaches("idle", step=2)
        assert [step["files"] for step in stepwatch.steps()] == [["a.txt"], ["b.txt"]]
        assert stepwatch.ok("log").count("you: ") == 1


def test_hold_in_its_own_ui():
    with Rig([Write("c.txt", "1\n")], PROJECT, agent="aider") as rig, cockpit(rig) as screen:
        stepwatch = commands(rig)
        screen.wait_for(rig.agent.ready, 90)
        stepwatch.ok("pause")
        stepwatch.reaches("held")
        family = psutil.Process(screen.pid).children()[0].children(recursive=True)
        assert {p.status() for p in family if "aider" in p.name()} == {"stopped"}
        screen.type("Make a file.\r")
        stepwatch.ok("step")
        screen.wait_for("Create new file?")
        screen.keys("y", "Enter")
        stepwatch.reaches("held", step=1)


def test_a_limit_stops_it():
    script = [Batch(Write("a.txt", "1\n"), Shell("sleep 60; touch b.txt"))]
    with Rig(script, PROJECT, agent="aider") as rig:
        code, _ = run(rig, "--max-steps", "1")
        assert (code, files(rig)) == (3, {"app.txt", "a.txt"})
