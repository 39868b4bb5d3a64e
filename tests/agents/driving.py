"""What the tests of every agent have in common."""

import json
import socket
import subprocess
import time

import psutil
import pytest

from stepwatch.agents.registry import agent_named
from stepwatch.model.run import Run
from stepwatch.store.journal import read_journal
from stepwatch.system import peer_pid
from tests.agents.story import commands
from tests.bench import until
from tests.rig import Shell, Tmux
from tests.rig.model import strings
from tests.rig.rig import AGENTS

RUN = ["stepwatch", "run", "--headless", "--json"]
every_agent = pytest.mark.parametrize("agent", AGENTS)
every_agent_that_rewinds = pytest.mark.parametrize(
    "agent", [key for key, agent in AGENTS.items() if agent_named(agent.name).conversation]
)


def run(rig, *options, check="true"):
    done = rig.run([*RUN, "--check", check, *options, "--", *rig.headless()], timeout=170)
    assert done.stdout, done.stderr
    return done.returncode, json.loads(done.stdout)


def recorded_model(rig):
    journal = max(rig.home.glob(".local/state/stepwatch/projects/*/runs/*.jsonl"))
    return Run.of(read_journal(journal)).tokens.model


def supervisor(rig):
    (link,) = rig.home.rglob("projects/*/socket")
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(str(link.readlink()))
        return psutil.Process(peer_pid(connection))


def gate():
    """A step that lasts until the test lets it end."""
    return Shell("until [ -e ~/go ]; do sleep 0.05; done")


def start_held(rig, step=1, check="true", **env):
    """That step of the script must be `gate()`. The agent is held after it."""
    argv = [*RUN, "--check", check, "--", *rig.headless()]
    with (rig.home / "stderr").open("w") as errors:
        process = rig.start(argv, stdout=subprocess.PIPE, stderr=errors, env=rig.env | env)
    stepwatch = commands(rig)
    until(lambda: stepwatch.json("status")["step"] == step, f"step {step}", 200)
    stepwatch.ok("pause")
    (rig.home / "go").touch()
    stepwatch.reaches("held")
    return process, stepwatch


def work(steps):
    """Without the command by which mini-swe-agent ends its run."""
    return [step for step in steps if "COMPLETE_TASK" not in step["summary"]]


def files(rig):
    names = {path.name for path in rig.project.iterdir() if not path.name.startswith(".")}
    return names - {"opencode.jsonc"}  # Where its hooks are installed.


def sent(request):
    return "\n".join(strings(request.body))


def terminal(rig, *argv):
    return Tmux(rig.env, rig.project, argv)


def cockpit(rig):
    return terminal(rig, "stepwatch", "run", "--", *rig.interactive())


def prompt(rig, screen, text):
    screen.wait_for(rig.agent.ready, 90)
    time.sleep(1)  # Some draw their prompt before they read keys.
    screen.paste(text)
    screen.wait_for(text.splitlines()[0])
    time.sleep(0.3)
    screen.keys(*getattr(rig.agent, "submit", ["Enter"]))
