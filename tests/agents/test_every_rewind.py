"""The conversation goes back with the files, with each real CLI that can do that."""

import json

import pytest

from stepwatch.agents.registry import agent_named
from tests.agents.driving import (
    cockpit,
    every_agent_that_rewinds,
    files,
    gate,
    prompt,
    recorded_model,
    run,
    sent,
    start_held,
)
from tests.agents.story import CHECK, commands, story
from tests.bench import until
from tests.rig import Batch, Rig, Say, Shell

pytestmark = [pytest.mark.agents, every_agent_that_rewinds, pytest.mark.timeout(300)]


def touch(*names):
    return [Shell(f"touch {name}.txt") for name in names]


def next_request(rig, act):
    count = len(rig.model.requests)
    act()
    return sent(rig.model.wait_for(count + 1, 90))


def remembers(request, *names):
    return [name for name in names if f"touch {name}.txt" in request]


def test_rewind(agent, monkeypatch):
    turns, project = story()
    said = [type(t)(**vars(t) | {"say": f"<step {n}>"}) for n, t in enumerate(turns[:26], 1)]
    with Rig([*said, gate(), Say("All tests pass.")], project, agent=agent) as rig:
        process, stepwatch = start_held(rig, step=27, check=CHECK)
        monkeypatch.setenv("HOME", str(rig.home))
        kind = agent_named(rig.agent.name)
        original = kind.find_session(rig.project)
        assert "goes back to step 19" in stepwatch.ok("rollback", 19, "--dry-run")
        events = list(kind.reader(original, "").poll(final=True))
        data = original.read_bytes() if original.is_file() else None
        note = "You missed shopping.py."
        request = next_request(rig, lambda: stepwatch.ok("rollback", 19, "--yes", "-m", note))
        assert [n for n in range(1, 27) if f"<step {n}>" in request] == list(range(1, 20))
        assert note in request
        assert "All tests pass." not in request
        assert "until [ -e" not in request
        assert process.wait(120) == 0
        steps = json.loads(process.stdout.read())["steps"]
        assert [step["n"] for step in steps if step["undone"]] == list(range(20, 28))
        assert (len(steps), recorded_model(rig)) == (27, rig.model.name)
        assert events == list(kind.reader(original, "").poll(final=True))
        assert data is None or data == original.read_bytes()


def test_undo_returns_to_the_abandoned_steps(agent):
    script = [*touch("a", "b"), Shell("git push nowhere"), gate(), *touch("never")]
    with Rig(script, agent=agent) as rig:
        process, stepwatch = start_held(rig, step=4)
        stepwatch.ok("rollback", 1, "--yes")
        rig.model.script += touch("c", "d")
        request = next_request(rig, lambda: stepwatch.ok("step"))
        assert remembers(request, "a", "b", "never") == ["a"]
        assert "do not repeat them: git push" in request
        stepwatch.reaches("held", step=5)
        assert files(rig) == {"a.txt", "c.txt"}
        stepwatch.ok("undo", "--yes")
        request = next_request(rig, lambda: stepwatch.ok("resume"))
        assert remembers(request, "a", "b", "c", "never") == ["a", "b"]
        assert process.wait(90) == 0
        assert files(rig) == {"a.txt", "b.txt"}


def test_a_cut_inside_a_batch_falls_before_it(agent):
    slow = Shell("until [ -e b.txt ]; do sleep 0.05; done; sleep 1; touch c.txt")
    with Rig([*touch("a"), Batch(*touch("b"), slow), gate()], agent=agent) as rig:
        process, stepwatch = start_held(rig, step=4)
        assert "the cut falls just before step 2" in stepwatch.ok("rollback", 2, "--dry-run")
        request = next_request(rig, lambda: stepwatch.ok("rollback", 2, "--yes", "-m", "Again."))
        assert remembers(request, "a") == ["a"]
        assert "You had also made these calls" in request
        assert len(remembers(request, "b", "c")) == 1
        assert process.wait(90) == 0


def test_rewind_in_its_own_ui(agent):
    script = [*touch("a", "b"), Say("Made both."), *touch("c"), Say("Made c instead.")]
    with Rig(script, agent=agent) as rig, cockpit(rig) as screen:
        stepwatch = commands(rig)
        prompt(rig, screen, "Make some files.")
        stepwatch.reaches("idle", step=2)
        screen.keys("C-]", "g", "1", "Enter")
        screen.wait_for("Diff · step 1")
        screen.keys("r")
        screen.wait_for("The conversation goes back to step 1")
        screen.keys("Enter")
        screen.wait_for("with the conversation")
        screen.keys("h")
        screen.wait_for("A note for the agent")
        request = next_request(rig, lambda: screen.type("Not b.\r"))
        assert ("Make some files." in request, "Not b." in request) == (True, True)
        assert remembers(request, "a", "b") == ["a"]
        stepwatch.reaches("idle", step=3)
        stepwatch.ok("rollback", 0, "--yes")  # A copy of a copy, and a prompt of the user's own.
        screen.keys("a")
        request = next_request(rig, lambda: prompt(rig, screen, "Think first."))
        assert ("Make some files." in request, remembers(request, "a", "b", "c")) == (True, [])
        until(lambda: stepwatch.json("status")["state"] == "idle")
        assert (files(rig), len(stepwatch.steps())) == (set(), 3)


def test_take_up(agent):
    with Rig([*touch("a", "b"), Say("Made both."), *touch("c")], agent=agent) as rig:
        run(rig)
        stepwatch, done = commands(rig), []
        words = "rollback", 1, "--yes", "-m", "Not b."
        request = next_request(rig, lambda: done.append(stepwatch.json(*words)))
        assert (remembers(request, "a", "b"), "Not b." in request) == (["a"], True)
        assert [step["undone"] for step in done[0]["steps"]] == [False, True, False]
        assert (done[0]["verdict"], files(rig)) == ("pass", {"a.txt", "c.txt"})


def test_rewind_while_it_asks_for_permission(agent):
    with Rig(touch("a"), permissions="ask", agent=agent) as rig, cockpit(rig) as screen:
        stepwatch = commands(rig)
        prompt(rig, screen, "Make a file.")
        stepwatch.reaches("waiting", step=1)
        request = next_request(rig, lambda: stepwatch.ok("rollback", 0, "--yes", "-m", "Not that."))
        assert ("Make a file." in request, remembers(request, "a"), files(rig)) == (True, [], set())
        assert stepwatch.steps()[0]["outcome"] == "denied"


def test_a_run_goes_on_after_its_project_was_renamed(agent):
    with Rig([*touch("a"), Say("Made a."), *touch("b")], agent=agent) as rig:
        run(rig)
        rig.project = rig.project.rename(rig.project.with_name("renamed"))
        if not agent_named(rig.agent.name).resumes_elsewhere:
            assert "ties its session" in commands(rig).refused(
                "rollback", "now", "-y", "-m", "More."
            )
            return
        request = next_request(
            rig, lambda: commands(rig).ok("rollback", "now", "-y", "-m", "More.")
        )
        assert (remembers(request, "a"), files(rig)) == (["a"], {"a.txt", "b.txt"})
        assert "The project has moved" in request
