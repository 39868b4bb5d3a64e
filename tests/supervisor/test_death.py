"""Whole supervised runs whose supervisor is killed or hung up on. RUN_KILLS=N sets how many."""

import os
import signal
import subprocess
import sys
import time
from collections import Counter
from random import Random

import psutil
import pytest

from tests.bench import STEPWATCH, until, until_ended
from tests.macos.as_macos import macos_variables
from tests.trees import picture

RUN_KILLS = int(os.environ.get("RUN_KILLS", 6))
LOOP = "while :; do echo x >> work.txt; sleep 0.02; done"
TRAP = "trap 'echo late > trapped' TERM EXIT; trap '' HUP"
WRAPPERS = {
    "script": f"sh -c '{LOOP}'; echo late > trapped",
    "trap": f"{TRAP}; {LOOP}",
    "inner trap": f'sh -c "{TRAP}; {LOOP}" & wait',
    "own session": f"setsid sh -c '{LOOP}' & wait",
    "daemon": f"(setsid env -i sh -c '{LOOP}' &); sleep 600",
    "hooks": f'{TRAP}; claude "$@"; echo late > trapped',
}

pytestmark = [pytest.mark.slow, pytest.mark.unforked]


def start_run(bench, wrapper, env):
    if wrapper == "hooks":
        script = bench.folder / "wrapped/claude"
        script.parent.mkdir(exist_ok=True)
        script.write_text(f"#!/bin/sh\n{WRAPPERS[wrapper]}\n")
        script.chmod(0o755)
        bench.start(check="true", agent=(str(script), "-p"), **env)
        bench.agent_runs(f"setsid sh -c '{LOOP}' >/dev/null 2>&1 &")
        return bench.process
    argv = [*STEPWATCH, "run", "--headless", "--check", "true", "--", "sh", "-c", WRAPPERS[wrapper]]
    quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    return subprocess.Popen(argv, cwd=bench.root, env=bench.env | env, **quiet)


def guard_of(supervisor):
    children = psutil.Process(supervisor).children()
    return next(child for child in children if "process.guard" in " ".join(child.cmdline()))


def working_in(root):
    found = psutil.process_iter(["cwd", "status"])
    return [p for p in found if p.info["cwd"] == str(root) and p.info["status"] != "zombie"]


@pytest.mark.timeout(180 + 10 * RUN_KILLS)
@pytest.mark.parametrize("system", ["linux", "macos"])
def test_nothing_is_written_after_the_supervisor_is_killed(bench, system, record_property):
    random, counts, slowest = Random(system), Counter(), 0.0
    env = macos_variables(bench.env) if system == "macos" else {}
    for number in range(RUN_KILLS):
        wrapper, is_held = list(WRAPPERS)[number % len(WRAPPERS)], random.random() < 0.4
        (bench.root / "work.txt").unlink(missing_ok=True)
        supervisor = start_run(bench, wrapper, env)
        until(lambda: bench.has("work.txt"))
        if is_held:
            bench.ok("pause", **env)
        time.sleep(random.uniform(0, 0.5))
        guard, killed_at = guard_of(supervisor.pid), time.time()
        supervisor.kill()
        supervisor.wait()
        until_ended([guard])
        left = picture(bench.root)
        until(lambda: not working_in(bench.project.root), f"the end of {wrapper}", timeout=5)
        assert (picture(bench.root), bench.has("trapped")) == (left, False), wrapper
        slowest = max(slowest, (bench.root / "work.txt").stat().st_mtime - killed_at)
        counts.update([wrapper, "held" if is_held else "running"])
    record_property(f"kills of runs, {system}", dict(counts, last_write_ms=round(slowest * 1000)))


def test_the_agent_is_ended_though_the_guard_is_killed_too(bench):
    supervisor = start_run(bench, "script", {})
    until(lambda: bench.has("work.txt"))
    guard_of(supervisor.pid).kill()
    supervisor.kill()
    supervisor.wait()
    until(lambda: not working_in(bench.project.root), "the agent's end")


def test_an_agent_in_the_pane_is_ended_with_no_hang_up(bench):
    screen = bench.terminal(
        "run", "--check", "true", "--", "sh", "-c", f"trap 'touch trapped' HUP; {LOOP}"
    )
    screen.wait_for("When may they run?")
    screen.keys("Enter")
    until(lambda: bench.has("work.txt"))
    running = working_in(bench.project.root)
    supervisor = next(p for p in running if "supervisor.daemon" in " ".join(p.cmdline()))
    family = supervisor.children(recursive=True)
    supervisor.kill()
    until_ended(family)
    assert not bench.has("trapped")


def test_a_gates_script_and_a_check_end_too(bench):
    gate = '[[gate]]\nscript = "touch ../gated; sleep 600; :"\ntimeout = 600\n'
    bench.write({"stepwatch.toml": gate})
    bench.start(check=f"touch {bench.folder}/checking; sleep 600; :")
    until(lambda: bench.has("../checking"))
    bench.send_shell("true")
    until(lambda: bench.has("../gated"))
    family = psutil.Process(bench.process.pid).children(recursive=True)
    bench.process.kill()
    until_ended(family)


def test_a_run_that_ends_properly_leaves_the_agents_server_running(bench):
    bench.start()
    bench.agent_runs("sleep 600 >/dev/null 2>&1 & echo $! > ../pid")
    bench.finish()
    assert psutil.Process(int(bench.read("../pid"))).status() == psutil.STATUS_SLEEPING


def test_a_run_under_nohup_survives_a_hang_up_of_its_whole_job(bench):
    undoing = "import signal, time, os; signal.signal(1, signal.SIG_DFL); open('began', 'w')\n"
    waiting = "while not os.path.exists('../go'): time.sleep(0.02)"
    run = [*STEPWATCH, "run", "--headless", "--check", "true", "--", sys.executable, "-c"]
    with subprocess.Popen(
        ["nohup", *run, undoing + waiting],
        cwd=bench.root,
        env=bench.env,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        start_new_session=True,
    ) as job:
        until(lambda: bench.has("began"))
        os.killpg(job.pid, signal.SIGHUP)
        bench.write({"../go": ""})
    assert job.returncode == 0


def watch(bench):
    screen = bench.terminal("watch")
    until(lambda: bench.json("status")["state"] != "none")
    found = working_in(bench.project.root)
    return screen, next(p for p in found if "supervisor.daemon" in " ".join(p.cmdline()))


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_a_watched_pause_outlasts_the_supervisor_until_the_next_prompt(bench, number):
    bench.ok("hooks", "install", "claude")
    bench.start_alone()
    _, supervisor = watch(bench)
    bench.agent_runs("touch one")
    bench.ok("pause")
    supervisor.send_signal(number)
    until_ended([supervisor])
    assert not bench.agent_runs("touch never", "touch never")["ok"]
    _, supervisor = watch(bench)
    assert bench.json("status")["state"] in ("held", "pausing")
    supervisor.kill()
    until_ended([supervisor])
    bench.send(prompt="Go on.")
    bench.agent_runs("touch two")
    assert (bench.has("never"), bench.has("two")) == (False, True)
