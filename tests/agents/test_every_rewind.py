"""The conversation goes back with the files, with each real CLI that can do that."""

import json

import pytest

from stepwatch.agents.registry import agent_named
from tests.agents.driving import (
    commands,
    every_agent_that_rewinds,
    files,
    gate,
    long_text,
    next_request,
    recorded_model,
    remembers,
    run,
    start_held,
    touch,
    unheard_lines,
)
from tests.rig import Batch, Rig, Say, Shell, Write

pytestmark = [pytest.mark.agents, every_agent_that_rewinds, pytest.mark.timeout(300)]


def test_rewind_and_undo(agent, monkeypatch):
    script = [
        gate(),
        Shell("touch a.txt", say="<step 2>"),
        Write("b.txt", "1\n", say="<step 3>"),
        Shell("git push nowhere", say="<step 4>"),
        gate("again"),
        *touch("never"),
    ]
    with Rig(script, agent=agent) as rig:
        process, stepwatch = start_held(rig)
        stepwatch.holds("touch a.txt")
        stepwatch.ok("resume", "-m", "Mind the gap.")
        stepwatch.reaches("running", step=5)
        stepwatch.ok("pause")
        (rig.home / "again").touch()
        stepwatch.holds("touch never.txt")
        assert "goes back to step 2" in stepwatch.ok("rollback", 2, "--dry-run")
        monkeypatch.setenv("HOME", str(rig.home))
        kind = agent_named(rig.agent.name)
        original = kind.find_session(rig.project)

        stepwatch.ok("rollback", 2, "--yes")
        events = list(kind.reader(original, "").poll(final=True))
        data = original.read_bytes() if original.is_file() else None
        rig.model.script += touch("c", "d")
        request = next_request(rig, lambda: stepwatch.ok("step"))
        known = "<step 2>", "Mind the gap.", "<step 3>", "<step 4>", "~/again", "never.txt"
        assert [text for text in known if text in request] == ["<step 2>", "Mind the gap."]
        assert "do not repeat them: git push" in request
        stepwatch.reaches("held", step=6)
        assert files(rig) == {"a.txt", "c.txt"}
        assert [step["n"] for step in stepwatch.steps() if step["undone"]] == [3, 4, 5]
        assert events == list(kind.reader(original, "").poll(final=True))
        assert data is None or data == original.read_bytes()

        stepwatch.ok("undo", "--yes")
        note = long_text("Note", 2750)  # More than an argument can hold beside our own words.
        request = next_request(rig, lambda: stepwatch.ok("resume", "-m", note))
        assert ("<step 4>" in request, remembers(request, "a", "c", "never")) == (True, ["a"])
        assert process.wait(90) == 0
        assert (unheard_lines(rig, note), files(rig)) == (0, {"a.txt", "b.txt"})
        steps = json.loads(process.stdout.read())["steps"]
        assert (len(steps), recorded_model(rig)) == (6, rig.model.name)


def test_take_up_inside_a_batch_and_after_the_project_was_renamed(agent):
    slow = Shell("until [ -e b.txt ]; do sleep 0.05; done; sleep 1; touch c.txt")
    script = [*touch("a"), Batch(*touch("b"), slow), Say("Made all."), *touch("d")]
    with Rig(script, agent=agent) as rig:
        run(rig)
        stepwatch, done = commands(rig), []
        preview = stepwatch.ok("rollback", 2, "--dry-run", "-m", "Again.")
        assert "the cut falls just before step 2" in preview
        words = "rollback", 2, "--yes", "-m", "Again."
        request = next_request(rig, lambda: done.append(stepwatch.json(*words)))
        assert (remembers(request, "a"), "Again." in request) == (["a"], True)
        assert "You had also made these calls" in request
        assert len(remembers(request, "b", "c")) == 1
        assert [step["undone"] for step in done[0]["steps"]] == [False, False, True, False]
        assert (done[0]["verdict"], {"a.txt", "d.txt"} <= files(rig)) == ("pass", True)

        rig.project = rig.project.rename(rig.project.with_name("renamed"))
        rig.model.script += touch("e")
        go_on = "rollback", "now", "-y", "-m", "More."
        if not agent_named(rig.agent.name).resumes_elsewhere:
            assert "ties its session" in commands(rig).refused(*go_on)
            return
        request = next_request(rig, lambda: commands(rig).ok(*go_on))
        assert (remembers(request, "a", "d"), "e.txt" in files(rig)) == (["a", "d"], True)
        assert "The project has moved" in request
