"""The real Claude Code in its own terminal UI, with real keys."""

import os
import signal
import time

import psutil
import pytest

from tests.agents.driving import commands, terminal, wait_until_ready
from tests.agents.story import story
from tests.bench import until, until_ended
from tests.rig import Batch, Read, Rig, Say, Shell, Tool, Write

pytestmark = pytest.mark.agents


def prompt(screen, text):
    screen.wait_for("❯")
    screen.paste(text)
    screen.wait_for(text.splitlines()[0])
    screen.keys("Enter")


def answer_dialog(screen, text, key):
    """A key that comes in a dialog's first moments is not taken for an answer."""
    screen.wait_for(text)
    time.sleep(1.5)
    screen.keys(key)
    screen.wait_gone(text)


def test_the_story_is_caught_rolled_back_and_handed_back():
    with Rig(*story()) as rig, terminal(rig, "stepwatch", "run", "--", "claude") as screen:
        screen.wait_for("When may they run?")
        screen.keys("Enter")
        screen.wait_gone("When may they run?")
        prompt(screen, "Scale the recipes.\nKeep the tests passing.")
        assert "STEP 26" in screen.wait_for('Says "All tests pass", but', 120)
        screen.keys("C-]", "g", "2", "0", "Enter")
        assert "+ from pantry.measures.units" in screen.wait_for(
            "pantry/units.py → pantry/measures"
        )
        screen.keys("Left", "r")
        screen.wait_for("Roll back to step 19")
        screen.keys("Enter")
        screen.wait_for("Rolled back to step 19")
        screen.wait_for("✓ pass")
        screen.keys("h")
        screen.type("You missed shopping.py.\r")
        until(lambda: rig.model.heard("You missed shopping.py."))
        assert rig.model.heard("took this conversation and the project's files back")
        log = commands(rig).ok("log")
        assert (log.count("you: "), log.count("[undone]")) == (1, 7)


def test_a_permission_prompt_is_kept_rings_and_says_waiting():
    script = [Shell("sh wait.sh"), Shell("touch b")]
    files = {"wait.sh": "until [ -e ~/go ]; do sleep 0.05; done"}
    with (
        Rig(script, files, permissions="ask") as rig,
        terminal(rig, "stepwatch", "run", "--", "claude") as screen,
    ):
        stepwatch = commands(rig)
        wait_until_ready(rig, screen)
        assert not screen.rang()
        prompt(screen, "Go on then.")
        screen.wait_for("WAITING")
        assert "permission" in stepwatch.reaches("waiting")["reason"]
        assert screen.rang()
        answer_dialog(screen, "Do you want to proceed?", "Enter")
        stepwatch.reaches("running", step=1)
        (rig.home / "go").touch()
        stepwatch.reaches("waiting", step=2)
        answer_dialog(screen, "Do you want to proceed?", "Escape")
        stepwatch.reaches("idle")
        assert [step["outcome"] for step in stepwatch.steps()] == ["ok", "denied"]


def test_a_question_says_waiting():
    options = [{"label": name, "description": name} for name in ("Red", "Blue")]
    question = {"question": "Which?", "header": "Colour", "options": options, "multiSelect": False}
    script = [Tool("AskUserQuestion", {"questions": [question]})]
    with Rig(script) as rig, terminal(rig, "stepwatch", "run", "--", "claude", "Go.") as screen:
        screen.wait_for("WAITING")
        answer_dialog(screen, "2. Blue", "Enter")
        commands(rig).reaches("idle", step=1)


def test_escape_withdraws_a_held_call():
    with (
        Rig([Shell("touch a")]) as rig,
        terminal(rig, "stepwatch", "run", "--", "claude") as screen,
    ):
        stepwatch = commands(rig)
        wait_until_ready(rig, screen)
        stepwatch.ok("pause")
        prompt(screen, "Go on then.")
        screen.wait_for("Next: Bash touch a")
        screen.keys("Escape")
        stepwatch.reaches("held", step=1, pending=[])
        stepwatch.ok("resume")
        stepwatch.reaches("idle")
        assert stepwatch.steps()[0]["outcome"] == "denied"
        assert not (rig.project / "a").exists()


def test_a_dead_ui_is_reattached_and_a_dead_supervisor_ends_the_agent():
    script = [Say("Hello there."), Shell("touch a")]
    with Rig(script) as rig, terminal(rig, "stepwatch", "run", "--", "claude", "Hi.") as screen:
        stepwatch = commands(rig)
        screen.wait_for("● Hello there.")
        supervisor = psutil.Process(screen.pid).children()[0]
        os.kill(screen.pid, signal.SIGKILL)
        stepwatch.reaches("held")
        with terminal(rig, "stepwatch") as again:
            again.wait_for("● Hello there.")
            again.keys("a")
            prompt(again, "Now work.")
            again.wait_for("Next: Bash touch a")
            family = supervisor.children(recursive=True)
            supervisor.kill()
            again.wait_for("the supervisor died")
            until_ended(family)
        assert not (rig.project / "a").exists()


def test_watch_finds_the_session_and_one_key_gives_control():
    script = [Write("a", "1\n"), Say("One."), Write("b", "2\n"), Say("Two."), Write("c", "3\n")]
    with Rig(script) as rig, terminal(rig, "claude", "First.") as agent:
        stepwatch = commands(rig)
        agent.wait_for("● One.")
        with terminal(rig, "stepwatch", "watch") as screen:
            assert "STEP 1" in screen.wait_for("cannot pause")
            prompt(agent, "Second.")
            screen.wait_for("STEP 2")
            stepwatch.reaches("idle")
            screen.keys("i")
            screen.wait_for("Hooks installed")
            stepwatch.reaches("idle", in_control=True)
            screen.keys("Space")
            screen.wait_for("HELD")
            prompt(agent, "Third.")
            screen.wait_for("Next: Write c")
            stepwatch.ok("rollback", 0, "--yes", "-m", "Drop b.")
            until(lambda: rig.model.heard("Drop b."))
            assert [(rig.project / name).exists() for name in "abc"] == [True, False, False]
            stepwatch.reaches("idle")
            rig.model.script.append(Write("d", "4\n"))
            prompt(agent, "/clear")
            agent.wait_gone("Third.")
            prompt(agent, "Fourth.")
            screen.wait_for("STEP 4")
            stepwatch.ok("hooks", "remove", "claude")
            assert not (rig.project / ".claude/settings.local.json").exists()


def test_a_note_is_never_typed_into_the_users_draft():
    with Rig() as rig, terminal(rig, "stepwatch", "run", "--", "claude") as screen:
        stepwatch = commands(rig)
        wait_until_ready(rig, screen)
        screen.type("half a thought")
        screen.wait_for("half a thought")
        assert "when you send that" in stepwatch.ok("resume", "-m", "First note.")
        assert rig.model.requests == []
        screen.keys("Enter")
        until(lambda: rig.model.heard("First note."))
        stepwatch.reaches("idle")
        stepwatch.ok("resume", "-m", "Second note.")
        until(lambda: rig.model.heard("Second note."))


def test_the_selected_one_of_several_pending_calls_is_the_one_that_runs():
    script = [Batch(Read("a"), Read("b"), Read("c"))]
    with (
        Rig(script, dict.fromkeys("abc", "1")) as rig,
        terminal(rig, "stepwatch", "run", "--", "claude") as screen,
    ):
        stepwatch = commands(rig)
        wait_until_ready(rig, screen)
        stepwatch.ok("pause")
        prompt(screen, "Read them.")
        until(lambda: screen.screen().count(" pending") == 3)
        last = stepwatch.status()["pending"][2]["summary"]
        screen.keys("C-]", "Down", "Down", "n")
        stepwatch.reaches("held", step=1)
        assert stepwatch.steps()[0]["summary"] == last


def test_watch_with_no_hooks_follows_the_agent_into_a_cleared_session():
    with Rig([Say("One."), Write("a", "1\n")]) as rig, terminal(rig, "claude", "First.") as agent:
        agent.wait_for("● One.")
        with terminal(rig, "stepwatch", "watch") as screen:
            screen.wait_for("cannot pause")
            prompt(agent, "/clear")
            agent.wait_gone("First.")
            prompt(agent, "Second.")
            screen.wait_for("write a")
