import json
import subprocess

import psutil
import pytest

from tests.bench import STEPWATCH, until, until_ended


def hold_at(bench, command):
    bench.ok("pause")
    bench.send_shell(command)
    return bench.reaches("held")


@pytest.mark.unforked
def test_pause_holds_the_next_call_and_shows_it(bench):
    bench.start()
    bench.agent_runs("touch one")
    status = hold_at(bench, "touch two")
    assert (status["step"], status["pending"][0]["summary"]) == (1, "touch two")
    assert not bench.has("two")
    bench.ok("resume")
    assert bench.result() == {"ok": True, "text": "", "refused": False, "halt": False}
    assert bench.has("two")


def test_it_is_not_held_while_a_call_still_runs(bench):
    bench.start()
    bench.send_shell("touch started; while [ ! -e ../go ]; do sleep 0.02; done")
    until(lambda: bench.has("started"))
    status = bench.json("pause")
    assert status["state"] == "pausing"
    assert "still running" in status["reason"]
    bench.send_shell("touch next")
    (bench.folder / "go").touch()
    bench.reaches("held", step=1)


def test_step_lets_exactly_one_call_through(bench):
    bench.start()
    hold_at(bench, "touch a")
    bench.send_shell("touch b")
    bench.send_shell("touch c")
    for n, (ran, waits) in enumerate(("ab", "bc"), 1):
        bench.ok("step")
        assert bench.reaches("held", step=n)["pending"][0]["summary"] == f"touch {waits}"
        assert bench.has(ran)
        assert not bench.has(waits)


@pytest.mark.slow
def test_a_hold_that_outlasts_the_hook_refuses_the_call(bench):
    bench.start(STEPWATCH_HOOK_TIMEOUT="3")
    bench.ok("pause")
    assert bench.agent_runs("touch late")["refused"]
    assert not bench.has("late")


def test_hand_back_brings_the_note_and_the_users_edits(bench):
    bench.write({".gitignore": ".env\n", ".env": "KEY=1\n"})
    bench.start()
    hold_at(bench, "touch other")
    bench.write({"app.txt": "good, by hand\n", ".env": "KEY=secret\n"})
    bench.ok("resume", "-m", "Mind the tax.")
    told = bench.result()
    assert told["ok"]
    assert all(part in told["text"] for part in ("Mind the tax.", "app.txt", "+good, by hand"))
    assert ".env" not in told["text"]
    assert bench.agent_runs("true")["text"] == ""
    assert bench.steps()[0]["files"] == ["other"]


def test_a_call_that_would_overwrite_the_users_edit_is_refused(bench):
    bench.start()
    bench.ok("pause")
    bench.send_write("app.txt", "the agent's\n")
    bench.reaches("held")
    bench.write({"app.txt": "mine\n"})
    bench.ok("resume")
    assert bench.result()["refused"]
    assert bench.read("app.txt") == "mine\n"


def test_after_a_rollback_the_planned_call_is_dropped_and_the_agent_is_told(bench):
    bench.start()
    bench.agent_runs("echo 1 > one", "echo bad > app.txt; git push || true")
    hold_at(bench, "touch planned")
    bench.ok("rollback", 1, "--files-only", "--yes", "-m", "Try again.")
    told = bench.result()
    assert told["refused"]
    assert all(part in told["text"] for part in ("Try again.", "step 1", "app.txt", "git push"))
    assert bench.agent_runs("touch fresh")["ok"]
    steps = [(step["n"], step["outcome"], step["undone"]) for step in bench.steps()]
    assert steps == [(1, "ok", False), (2, "ok", True), (3, "denied", False), (4, "ok", False)]


def test_a_rollback_that_was_undone_is_no_news(bench):
    bench.start()
    bench.agent_runs("echo 1 > one")
    hold_at(bench, "touch planned")
    bench.ok("rollback", 0, "--files-only", "--yes")
    bench.ok("undo", "--yes")
    bench.ok("resume")
    assert (bench.result()["ok"], bench.result()["text"]) == (True, "")
    assert not bench.steps()[0]["undone"]


def test_a_headless_agent_is_held_at_its_turns_end_and_sent_on_with_a_note(bench):
    bench.start()
    bench.ok("pause")
    bench.send(finish="All tests pass.")
    bench.reaches("held")
    bench.ok("resume", "-m", "One more thing.")
    assert bench.result()["refused"]
    assert "One more thing." in bench.result()["text"]


def test_background_processes_are_named_shared_and_ended_by_a_rollback(bench):
    bench.start()
    loop = "while :; do date +%N >> log.txt; sleep 0.05; done"
    bench.agent_runs(f"sh -c '{loop}' >/dev/null 2>&1 &")
    until(lambda: bench.has("log.txt") and bench.read("log.txt").count("\n") > 3)
    bench.agent_runs("sleep 0.2; touch two")
    assert any("while" in name for name in hold_at(bench, "true")["background"])
    assert [(step["shared"], "log.txt" in step["files"]) for step in bench.steps()] == [
        (True, True)
    ] * 2
    assert "are ended" in bench.ok("rollback", 0, "--dry-run")
    bench.ok("rollback", 0, "--yes")
    assert bench.json("status")["background"] == []
    assert not bench.has("log.txt")


def test_a_rollback_waits_for_the_running_call(bench):
    bench.start()
    bench.send_shell("touch early; until [ -e ../go ]; do sleep 0.02; done; touch late")
    until(lambda: bench.has("early"))
    words = [*STEPWATCH, "rollback", "0", "--files-only", "--yes"]
    with subprocess.Popen(words, cwd=bench.root, env=bench.env) as rollback:
        bench.reaches("pausing")
        bench.write({"../go": ""})
    assert rollback.returncode == 0
    assert bench.result()["ok"]
    assert not bench.has("early")
    assert not bench.has("late")


@pytest.mark.unforked
def test_when_the_supervisor_dies_the_held_call_does_not_run(bench):
    bench.start()
    bench.agent_runs("echo 1 > one")
    hold_at(bench, "touch never")
    family = psutil.Process(bench.process.pid).children(recursive=True)
    bench.process.kill()
    until_ended(family)
    assert not bench.has("never")
    assert bench.json("status")["state"] == "none"
    assert [step["files"] for step in bench.steps()] == [["one"]]
    bench.ok("rollback", 0, "--yes")
    assert not bench.has("one")


@pytest.mark.slow
@pytest.mark.unforked
def test_the_agent_may_look_but_not_command(bench):
    bench.start()
    stepwatch = " ".join(STEPWATCH)
    assert bench.agent_runs(f"{stepwatch} status && {stepwatch} log && {stepwatch} diff")["ok"]
    for words in ("resume", "rollback 0 --yes", "stop", "checkpoint", "hooks remove claude"):
        assert not bench.agent_runs(f"{stepwatch} {words} 2> ../refusal")["ok"]
        assert "cannot control its own run" in bench.printed("refusal")


def test_stop_ends_the_agent_and_gives_no_verdict_to_rely_on(bench):
    bench.start()
    hold_at(bench, "touch never")
    bench.ok("stop")
    assert bench.process.wait(30) == 3
    assert [step["outcome"] for step in json.loads(bench.printed("out"))["steps"]] == ["denied"]
    assert not bench.has("never")
    assert bench.json("status")["state"] == "none"


@pytest.mark.slow
def test_a_cleaned_temporary_folder_does_not_end_supervision(bench):
    bench.start()
    bench.project.socket.readlink().unlink()
    until(bench.project.socket.exists)
    assert bench.agent_runs("touch one")["ok"]


def test_a_held_hook_that_is_terminated_refuses_its_call(bench):
    bench.start()
    hold_at(bench, "touch never")
    family = psutil.Process(bench.process.pid).children(recursive=True)
    alive = (p for p in psutil.process_iter(["cmdline"]) if p in family and p.info["cmdline"])
    next(p for p in alive if "hook_client" in " ".join(p.info["cmdline"])).terminate()
    assert bench.result()["refused"]
    assert not bench.has("never")
