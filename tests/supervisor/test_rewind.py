"""When the conversation goes back with the files, and when it does not."""

import json
import signal
import subprocess
from pathlib import Path

import pytest

from stepwatch.cli.run_requests import ask
from stepwatch.runs.requests import SendEvidence
from tests.bench import CHECK, STEPWATCH, until


def sessions():
    """Oldest first."""
    files = Path.home().glob(".claude/projects/*/*.jsonl")
    return sorted(files, key=lambda file: file.stat().st_mtime_ns)


def resumed(bench, times=1):
    until(lambda: (bench.printed("out") + bench.printed("err")).count("puppet resumed") == times)
    return sessions()[-1].read_text()


def test_the_copy_ends_at_the_step_and_gets_the_note_and_the_account(bench):
    bench.start()
    bench.agent_runs("touch one", "echo bad > app.txt", "git push || true")
    assert bench.json("verify")["verdict"] == "fail"
    original = sessions()[0].read_bytes()
    done = bench.json("rollback", 1, "--yes", "-m", "Try again.", "--account")
    assert done["rewinds"]
    *earlier, prompt = resumed(bench).splitlines()
    assert ("touch one" in str(earlier), "echo bad" in str(earlier)) == (True, False)
    for part in "Try again.", "do not repeat them: git push", "took 2 calls", "Verdict: fail":
        assert part in prompt
    assert sessions()[0].read_bytes() == original
    assert bench.agent_runs("touch two")["ok"]
    assert [step["undone"] for step in bench.steps()] == [False, True, True, False]
    assert bench.finish()[0] == 0


def test_what_the_user_edits_after_the_rollback_is_told(bench):
    bench.start()
    bench.agent_runs("touch one", "touch two")
    bench.ok("rollback", 1, "--yes")
    bench.reaches("held")
    bench.write({"app.txt": "good, and mine\n"})
    bench.ok("resume")
    assert "+good, and mine" in resumed(bench)


@pytest.mark.parametrize(
    "words", [(1, "--files-only"), (1, "--path", "two"), (2, "--only"), (2,), ("git:HEAD",)]
)
def test_some_rollbacks_keep_the_conversation(bench, words):
    bench.commit()
    bench.start()
    bench.agent_runs("touch one", "touch two")
    done = bench.json("rollback", *words, "--yes")
    assert (done["done"], done["rewinds"]) == (True, False)
    assert "stays as it is" in done["conversation"]
    bench.ok("resume")
    bench.agent_runs("true")
    assert len(sessions()) == 1


def test_a_rollback_to_the_last_step_forgets_a_later_prompt(bench):
    bench.start()
    bench.agent_runs("touch one")
    for order in {"finish": "Done."}, {"prompt": "A bad idea."}, {"finish": "Agreed."}:
        bench.send(**order)
    bench.result()
    assert not bench.json("rollback", "now", "--dry-run")["rewinds"]
    done = bench.json("rollback", 1, "--yes", "-m", "Forget that.")
    assert "forgets 1 later prompt" in str(done["warnings"])
    copy = resumed(bench)
    assert ("touch one" in copy, "A bad idea" in copy) == (True, False)


def test_evidence_after_the_files_went_back_is_told_as_past(bench):
    bench.start()
    bench.agent_runs("touch one", "echo bad > app.txt")
    assert bench.json("verify")["verdict"] == "fail"
    bench.ok("rollback", 1, "--yes", "--files-only")
    ask(bench.project, SendEvidence(), str)
    told = bench.agent_runs("true")["text"]
    assert "The abandoned attempt took 1 call" in told
    assert ("That is undone" in told, "Fix the source" in told) == (True, False)


def test_with_its_session_gone_the_files_still_go_back(bench):
    bench.start()
    bench.agent_runs("touch one", "touch two")
    sessions()[0].unlink()
    assert "its session cannot be read" in bench.ok("rollback", 1, "--yes")
    assert not bench.has("two")


def test_a_run_held_with_no_agent_can_be_stopped_and_taken_up(bench):
    bench.start()
    bench.agent_runs("touch one", "touch two")
    bench.ok("rollback", 1, "--yes")
    bench.ok("stop")
    bench.process.wait(30)
    assert "taken up again" in bench.ok("rollback", 2, "-m", "Go on.", "--dry-run")
    bench.process = bench.spawn("rollback", 2, "--yes", "-m", "Go on.", "--json")
    assert "touch two" in resumed(bench)
    bench.agent_runs("touch three")
    code, document = bench.finish()
    assert (code, [step["undone"] for step in document["steps"]]) == (0, [False] * 3)
    assert len(bench.project.journals()) == 1


def test_what_cannot_be_taken_up_is_refused_before_any_file_changes(bench):
    assert bench.run("run", "--headless", "--check", CHECK, "--", "touch", "one").returncode == 0
    assert "cannot be taken up" in bench.refused("rollback", 0, "--yes", "-m", "Again.")
    assert bench.has("one")


@pytest.mark.slow
def test_an_older_run_is_taken_up_from_its_replay(bench):
    bench.start()
    bench.agent_runs("touch one", "touch two")
    first = bench.finish()[1]["run"]
    bench.start()
    bench.finish()
    screen = bench.terminal("replay", first)
    screen.wait_for("REPLAY")
    screen.keys("Right")
    screen.wait_for("STEP 1/2")
    screen.keys("h")
    screen.wait_for("Take the run up from step 1")
    screen.keys("Enter")
    screen.wait_for("A note for the agent")
    screen.type("Once more.\r")
    screen.wait_for("puppet resumed")
    assert json.loads(sessions()[-1].read_text().splitlines()[-1])["message"]["content"].count(
        "Once more."
    )
    assert [step["undone"] for step in bench.steps()] == [False, True]
    assert (bench.has("two"), len(bench.project.journals())) == (False, 3)


@pytest.mark.slow
def test_a_rewind_ends_a_call_that_hangs(bench):
    bench.start()
    bench.agent_runs("touch one")
    bench.send_shell("touch two; sleep 600")
    until(lambda: bench.has("two"))
    assert "and then ends it" in bench.ok("rollback", 1, "--dry-run")
    bench.ok("rollback", 1, "--yes", "-m", "It hangs.")
    assert ("sleep 600" in resumed(bench).splitlines()[-2], bench.has("two")) == (False, False)


def test_a_rollback_that_is_interrupted_while_it_waits_never_happens(bench):
    bench.start()
    bench.send_shell("touch one; until [ -e ../go ]; do sleep 0.05; done")
    until(lambda: bench.has("one"))
    words = [*STEPWATCH, "rollback", "0", "--files-only", "--yes"]
    with subprocess.Popen(words, cwd=bench.root, env=bench.env) as rollback:
        bench.reaches("pausing")
        rollback.send_signal(signal.SIGINT)
    bench.reaches("running")
    bench.write({"../go": ""})
    assert (bench.finish()[0], bench.has("one")) == (0, True)


@pytest.mark.slow
def test_after_an_undo_an_agent_that_had_finished_is_left_in_peace(bench):
    screen = bench.open()
    bench.agent_runs("touch one", "touch two")
    bench.send(finish="Done.")
    bench.result()
    bench.ok("rollback", 1, "--yes")
    bench.ok("undo", "--yes")
    screen.wait_for("puppet resumed")
    bench.ok("resume")
    bench.reaches("idle")
    assert "[stepwatch]" not in sessions()[-1].read_text()
