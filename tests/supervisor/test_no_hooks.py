"""Commands that have no hooks, and agents whose hooks are silent."""

import json
import sys
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from tests.bench import CHECK, until, until_ended

# Each line that comes is a command, which a child of a child runs.
OBEDIENT = """
echo puppet ready
n=0
while :; do
  n=$((n + 1))
  until line=$(sed -n "${n}p" "$PUPPET/orders"); [ -n "$line" ]; do sleep 0.02; done
  [ "$line" = end ] && exit
  sh -c "$line"
done
"""
RECORDING = Path(__file__).parents[2] / "sample_sessions/honest.jsonl"
TICKING = "setsid sh -c 'while :; do echo . >> ../ticks; sleep 0.02; done' &"


def script(bench, name="robot"):
    (bench.folder / "bin" / name).write_text(f"#!/bin/sh{OBEDIENT}")
    (bench.folder / "bin" / name).chmod(0o755)
    return name


def order(bench, *lines):
    with (bench.folder / "orders").open("a") as orders:
        orders.writelines(f"{line}\n" for line in lines)


def finish(bench):
    order(bench, "end")
    return bench.process.wait(60), json.loads(bench.printed("out"))


def test_steps_are_settled_bursts_and_the_culprit_is_found(bench):
    bench.start(agent=[script(bench)])
    order(bench, "touch a; sleep 0.05; touch b")
    bench.reaches("running", step=1, approximate=True)
    order(bench, "echo bad > app.txt")
    bench.reaches("running", step=2)
    order(bench, "touch last")
    code, document = finish(bench)
    assert [step["files"] for step in document["steps"]] == [["a", "b"], ["app.txt"], ["last"]]
    assert all(step["approximate"] for step in document["steps"])
    assert (code, document["culprit"]) == (1, 2)
    assert "a long stop can lose a model reply" in bench.printed("err")


@pytest.mark.slow
def test_hold_stops_the_whole_tree_and_a_step_lets_one_burst_through(bench):
    bench.start(agent=[script(bench)])
    order(bench, TICKING)
    ticks = bench.folder / "ticks"
    until(ticks.exists)
    bench.ok("pause")
    bench.reaches("held")
    size = ticks.stat().st_size
    order(bench, "touch one; sleep 4; touch two")
    bench.write({"mine": "1"})
    assert "no note reaches it" in bench.refused("resume", "-m", "Hello.")
    assert (ticks.stat().st_size, bench.has("one")) == (size, False)
    bench.ok("step")
    bench.reaches("held", step=1)
    assert (bench.has("one"), bench.has("two")) == (True, False)
    bench.ok("rollback", 0, "--yes")
    assert not bench.has("one")
    bench.ok("resume")
    until(lambda: bench.has("two") and ticks.stat().st_size > size)
    assert [step["files"] for step in finish(bench)[1]["steps"]] == [["one"], ["two"]]
    assert "you edited mine" in bench.ok("log")


@pytest.mark.parametrize("end", ["stop", "kill"])
def test_a_stopped_command_does_not_outlive_its_run(bench, end):
    bench.start(agent=[script(bench)])
    order(bench, "sleep 600")
    until(lambda: "sleep 600" in str(command_lines(bench)))
    bench.ok("pause")
    bench.reaches("held")
    family = tree(bench)
    bench.ok("stop") if end == "stop" else bench.process.kill()
    until_ended(family)


def command_lines(bench):
    with suppress(psutil.Error):  # One has ended meanwhile.
        return [process.cmdline() for process in tree(bench)]


def tree(bench):
    return psutil.Process(bench.process.pid).children(recursive=True)


@pytest.mark.slow
def test_steps_come_from_a_session_that_the_command_writes(bench):
    (bench.folder / "writer.py").write_text(
        "import json, os, sys, time\n"
        "print('puppet ready', flush=True)\n"
        "steps = []\n"
        "for name in 'ab':\n"
        "    os.system(f'touch {name}')\n"
        "    steps.append({'action': f'touch {name}', 'observation': '', 'thought': ''})\n"
        "    log = {'environment': 'swe_main', 'trajectory': steps, 'history': [], 'info': {}}\n"
        "    json.dump(log, open('run.traj', 'w'))\n"
        "    while not os.path.exists(f'../{name}-seen'): time.sleep(0.02)\n"
    )
    bench.start(agent=[sys.executable, str(bench.folder / "writer.py")])
    for n, name in enumerate("ab", 1):
        until(lambda n=n: [step["saved"] for step in bench.steps()] == [True] * n)
        (bench.folder / f"{name}-seen").touch()
    assert bench.process.wait(60) == 0
    steps = [(step["summary"], step["files"]) for step in bench.steps()]
    assert steps == [("touch a", ["a"]), ("touch b", ["b"])]
    bench.ok("rollback", 0, "--yes")
    assert (bench.has("a"), bench.has("run.traj")) == (False, True)


@pytest.mark.slow
def test_a_recording_that_is_copied_in_is_work_like_any_other(bench):
    bench.start(agent=[script(bench)])
    order(bench, f"cp {RECORDING} data.jsonl")
    bench.reaches("running", step=1)
    order(bench, "touch a")
    assert [step["files"] for step in finish(bench)[1]["steps"]] == [["data.jsonl"], ["a"]]


@pytest.mark.parametrize("name", ["timed.jsonl", "untimed.traj"])
def test_a_projects_own_file_that_looks_like_a_session_is_checked_and_restored(bench, name):
    step = {"action": "ls pound", "observation": "", "thought": ""}
    log = {"environment": "swe_main", "trajectory": [step], "history": [], "info": {}}
    text = json.dumps(log) if name.endswith(".traj") else RECORDING.read_text()
    bench.write({name: text})
    check = f"! grep -q POUND {name}"
    done = bench.run(
        "run", "--headless", "--check", check, "--", "sed", "-i", "s/pound/POUND/", name
    )
    assert (done.returncode, bench.run("verify").returncode) == (1, 1)
    bench.ok("rollback", 0, "--yes")
    assert bench.read(name) == text


@pytest.mark.slow
@pytest.mark.parametrize("point", ["step:2", "path:src/**"])
def test_a_breakpoint_holds_just_after_its_step(bench, point):
    bench.start("--break", point, agent=[script(bench)])
    order(bench, "touch a")
    bench.reaches("running", step=1)
    order(bench, "mkdir src; touch src/b")
    assert (bench.process.wait(60), len(bench.steps())) == (3, 2)
    assert f"the breakpoint {point}, after" in bench.printed("err")
    assert "rollback now" not in bench.printed("err") + bench.ok("rollback", 1, "--yes")


def test_gates_that_cannot_apply_are_told_of(bench):
    run = "run", "--headless", "--check", CHECK, "--", "touch", "a"
    assert "gates do not apply" not in bench.run(*run).stderr
    bench.write({"stepwatch.toml": '[[gate]]\npath = "a"\nthen = "deny"\n'})
    assert "gates do not apply: touch has no hooks" in bench.run(*run).stderr


@pytest.mark.slow
def test_the_screen_says_that_steps_are_approximate(bench):
    screen = bench.terminal("run", "--check", CHECK, "--", script(bench), size=(80, 24))
    screen.wait_for("When may they run?")
    screen.keys("Enter")
    screen.wait_for("puppet ready")
    order(bench, "touch a")
    assert "step boundaries are approximate" in screen.wait_for("STEP 1")
    screen.keys("C-]", "Space")
    assert "HELD" in screen.wait_for("Held: paused by you. A long stop can lose a model reply.")


@pytest.mark.slow
def test_an_agent_that_changes_files_while_its_hooks_are_silent_is_not_in_control(bench):
    screen = bench.terminal("run", "--", script(bench, "claude"))
    screen.wait_for("puppet ready")
    order(bench, "touch a")
    assert "NOT IN CONTROL" in screen.wait_for("its hooks are silent")
    assert screen.rang()
    assert bench.reaches("running", step=1)["in_control"] is False
    assert "cannot be held" in bench.refused("pause")


@pytest.mark.slow
def test_so_is_one_that_logs_calls(bench):
    bench.start(PUPPET_DEAF="1")
    bench.agent_runs("true")
    bench.reaches("running", step=1, in_control=False)
    assert "not in control: the agent made a call" in bench.printed("err")


def test_a_short_run_with_silent_hooks_is_told_of_too(bench):
    bench.start(agent=[script(bench, "claude"), "-p"])
    order(bench, "touch a")
    assert [step["files"] for step in finish(bench)[1]["steps"]] == [["a"]]
    assert "not in control" in bench.printed("err")


@pytest.mark.slow
def test_a_limit_stops_it(bench):
    writer = "echo puppet ready; for n in 1 2 3 4; do touch $n; sleep 3; done"
    bench.start("--max-steps", "2", agent=["sh", "-c", writer])
    assert (bench.process.wait(60), len(bench.steps()), bench.has("3")) == (3, 2, False)


@pytest.mark.slow
def test_a_shell_never_sees_its_job_stop(bench):
    screen = bench.terminal("run", "--", "bash", "--norc")
    screen.wait_for("bash-")
    screen.type("python -q\r")
    screen.wait_for(">>>")
    for _ in range(3):
        bench.ok("pause")
        bench.reaches("held")
        bench.ok("resume")
    screen.type("print(6 * 7, 'it is')\r")
    assert "Stopped" not in screen.wait_for("42 it is")
