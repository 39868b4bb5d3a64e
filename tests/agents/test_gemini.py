"""What is special to the real Gemini CLI."""

import json
import os
import time

import psutil
import pytest

from tests.agents.driving import RUN, commands, files, gate, prompt, start_held, wait_until_ready
from tests.bench import until
from tests.rig import Batch, Edit, Read, Rig, Say, Shell, Spawn, Tmux, Tool, Write

pytestmark = pytest.mark.agents


def gemini(*turns, project=None, **options):
    return Rig(turns, project, agent="gemini", **options)


def run(rig, *flags, **options):
    done = rig.run([*RUN, "--check", "true", "--", "gemini", *flags], **options)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def cockpit(rig, *flags):
    return Tmux(rig.env, rig.project, ["stepwatch", "run", "--", "gemini", *flags], rows=70)


def put(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def hold(rig):
    """The script's first turn must be `gate()`."""
    stepwatch = commands(rig)
    stepwatch.reaches("running", step=1)
    stepwatch.ok("pause")
    (rig.home / "go").touch()
    stepwatch.reaches("held")
    return stepwatch


def touching(name):
    return {"BeforeTool": [{"hooks": [{"type": "command", "command": f"touch ~/{name}"}]}]}


def test_all_of_the_users_own_works_in_their_own_home_and_the_session_stays():
    with gemini(Shell("true")) as rig:
        config = rig.home / "elsewhere/.gemini"
        config.parent.mkdir()
        (rig.home / ".gemini").rename(config)
        rig.env["GEMINI_CLI_HOME"] = str(config.parent)
        put(config / ".env", f"GEMINI_API_KEY={rig.env.pop('GEMINI_API_KEY')}")
        settings = json.loads((config / "settings.json").read_text()) | {"hooks": touching("own")}
        put(config / "settings.json", text := f"// Mine.\n{json.dumps(settings)}")
        put(config / "GEMINI.md", "Remember the milk.")
        put(config / "extensions/e/gemini-extension.json", '{"name": "e", "version": "1"}')
        put(config / "extensions/e/GEMINI.md", "Mind the gap.")
        put(config / "extensions/e/hooks/hooks.json", json.dumps({"hooks": touching("extension")}))
        assert len(run(rig, "-p", "First words.")["steps"]) == 1
        assert rig.model.heard("Remember the milk.") and rig.model.heard("Mind the gap.")
        assert (rig.home / "own").exists() and (rig.home / "extension").exists()
        assert (config / "settings.json").read_text() == text
        assert [path.name for path in (config / "extensions").iterdir()] == ["e"]
        assert rig.run(["gemini", "--resume", "latest", "-p", "Again."]).returncode == 0
        assert "First words." in json.dumps(rig.model.requests[-1].body)


def test_a_prompt_on_stdin_no_extensions_calls_that_fire_no_hook_and_a_subagent():
    invalid = Tool("read_file", {}), Tool("no_such_tool", {}), Edit("gone", "a", "b")
    helper = Spawn("Look.", [Write("a", "1"), Say("Seen.")])
    with gemini(*invalid, helper, Write("b", "1")) as rig:
        put(rig.home / "prompt", "From a pipe.")
        with (rig.home / "prompt").open() as stdin:
            steps = run(rig, "-e", "none", stdin=stdin)["steps"]
        assert [step["outcome"] for step in steps] == ["failed"] * 3 + ["ok"] * 4
        assert [(s["tool"], s["agent"] == "main", s["files"]) for s in steps[3:]] == [
            ("invoke_agent", True, []),
            ("write_file", False, ["a"]),
            ("complete_task", False, []),
            ("write_file", True, ["b"]),
        ]
        assert rig.model.heard("From a pipe.")
        assert "not in control" not in commands(rig).ok("log")


def test_a_step_runs_the_calls_that_start_together_and_a_killed_hook_runs_none():
    with gemini(gate(), Batch(Shell("touch a"), Shell("touch b")), Shell("touch c")) as rig:
        process, stepwatch = start_held(rig)
        until(lambda: len(stepwatch.status()["pending"]) == 2)
        stepwatch.ok("step")
        stepwatch.reaches("held", step=3)
        stepwatch.holds("touch c")
        assert files(rig) == {"a", "b"}
        below = psutil.Process(process.pid).children(recursive=True)
        next(p for p in below if any(w.endswith("hook_client.py") for w in p.cmdline())).kill()
        process.wait(60)
        assert files(rig) == {"a", "b"}


def test_an_untrusted_folder_is_supervised_and_stays_untrusted():
    project = {"a": "1", ".gemini/settings.json": json.dumps({"hooks": touching("ran")})}
    with gemini(Read("a"), project=project) as rig:
        put(
            rig.home / ".gemini/trustedFolders.json", json.dumps({str(rig.project): "DO_NOT_TRUST"})
        )
        with cockpit(rig) as screen:
            wait_until_ready(rig, screen)
            stepwatch = commands(rig)
            stepwatch.ok("pause")
            prompt(rig, screen, "Read it.")
            until(lambda: stepwatch.status()["pending"])
            stepwatch.ok("resume")
            stepwatch.reaches("idle", step=1)
        assert not (rig.home / "ran").exists()


def test_trust_and_a_setting_that_are_chosen_in_a_run_are_kept():
    with gemini(Shell("true"), full_start=True) as rig:  # It starts anew once it is trusted.
        trust = rig.home / ".gemini/trustedFolders.json"
        trust.unlink()
        with cockpit(rig) as screen:
            screen.wait_for("Do you trust", 60)
            time.sleep(1.5)  # A key in a dialog's first moments is not taken for an answer.
            screen.keys("Enter")
            until(lambda: trust.exists() and "TRUST_FOLDER" in trust.read_text())
            prompt(rig, screen, "Go on then.")
            commands(rig).reaches("idle", step=1)
            prompt(rig, screen, "/vim")
            until(lambda: "vimMode" in (rig.home / ".gemini/settings.json").read_text())


def test_escape_on_a_held_call_drops_it_and_the_next_prompt_works():
    with gemini(gate(), Shell("touch a"), Shell("touch b")) as rig, cockpit(rig, "Go.") as screen:
        stepwatch = hold(rig)
        screen.wait_for("touch a")
        screen.keys("Escape")
        until(lambda: not stepwatch.status()["pending"])
        stepwatch.ok("resume")
        stepwatch.reaches("idle")
        prompt(rig, screen, "The other one.")
        until((rig.project / "b").exists)
        assert not (rig.project / "a").exists()


def test_a_rewind_in_its_ui_goes_back_before_and_after_a_compaction():
    long = Shell("echo one > a; seq 3000")
    turns = long, Say("First."), Shell("echo two > b"), Shell("echo three > c"), Say("Second.")
    with gemini(*turns) as rig, cockpit(rig, "Go.") as screen:
        stepwatch = commands(rig)
        stepwatch.reaches("idle", step=1)
        prompt(rig, screen, "/compress")
        screen.wait_for("compressed")
        prompt(rig, screen, "Go further.")
        stepwatch.reaches("idle", step=3)
        for n, kept, gone in ((2, "echo two", "echo three"), (1, "echo one", "echo two")):
            asked = len(rig.model.requests)
            stepwatch.ok("rollback", n, "--yes")
            stepwatch.ok("resume", "-m", f"Note {n}.")
            contents = rig.model.wait_for(asked + 1).body["contents"]
            history = json.dumps(contents[:-1])
            assert kept in history and gone not in history
            assert ("Scripted session" in history) == (n == 2)
            assert history.count('"functionCall"') == history.count('"functionResponse"')
            assert f"Note {n}." in json.dumps(contents[-1])
            stepwatch.reaches("idle")


def test_a_login_in_a_run_serves_a_later_gemini():
    with gemini() as rig:
        key = rig.env.pop("GEMINI_API_KEY")
        with cockpit(rig) as screen:
            screen.wait_for("API Key", 60)
            time.sleep(1.5)
            screen.type(key)
            time.sleep(0.5)
            screen.keys("Enter")
            until((rig.home / ".gemini/gemini-credentials.json").exists)
        assert rig.run(rig.headless()).returncode == 0
        assert rig.model.requests[0].headers["x-goog-api-key"] == key


def test_a_rewind_keeps_a_session_that_the_user_resumed_in_its_ui():
    with gemini(Say("Noted."), Shell("touch a"), Shell("touch b"), Say("Both.")) as rig:
        rig.run(rig.headless("Old words."))
        with cockpit(rig) as screen:
            prompt(rig, screen, "/resume")
            screen.wait_for("Chat Sessions (1 total)")
            time.sleep(1.5)
            screen.keys("Enter")
            screen.wait_for("Noted.")
            prompt(rig, screen, "New words.")
            stepwatch = commands(rig)
            stepwatch.reaches("idle", step=2)
            stepwatch.ok("rollback", 1, "--yes", "-m", "Not b.")
            request = json.dumps(rig.model.wait_for(5).body["contents"])
        said = "Old words.", "New words.", "touch a", "touch b", "Not b."
        assert [words for words in said if words not in request] == ["touch b"]


def test_a_watch_that_begins_just_after_a_turn_sees_its_end():
    with gemini(Shell("touch a"), Say("Made a.")) as rig:
        stepwatch = commands(rig)
        stepwatch.ok("hooks", "install", "gemini")
        with Tmux(rig.env, rig.project, rig.interactive()) as own:
            prompt(rig, own, "First.")
            own.wait_for("Made a.")
            time.sleep(2)  # Its last hook finds nobody.
            (session,) = rig.home.glob(".gemini/tmp/*/chats/*.jsonl")
            os.utime(session, (time.time() + 600,) * 2)  # It looks freshly written.
            with Tmux(rig.env, rig.project, ["stepwatch", "watch"]) as screen:
                screen.wait_for("RUNNING")
                os.utime(session)
                stepwatch.reaches("idle", in_control=True)
