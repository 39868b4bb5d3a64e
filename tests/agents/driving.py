"""What the tests of every agent have in common."""

import json
import re
import socket
import subprocess
import time
from pathlib import Path

import psutil
import pytest

from stepwatch.agents.registry import agent_named
from stepwatch.model.run import Run
from stepwatch.runs.client import live_status
from stepwatch.store.journal import read_journal
from stepwatch.store.project import Project
from stepwatch.system import peer_pid
from tests.bench import Commands, until
from tests.rig import Shell, Tmux
from tests.rig.model import strings
from tests.rig.rig import AGENTS

RUN = ["stepwatch", "run", "--headless", "--json"]
every_agent = pytest.mark.parametrize("agent", AGENTS)
every_cli = pytest.mark.parametrize("agent", [key for key in AGENTS if key == AGENTS[key].name])
"""Without Codex's code mode, which differs only in how calls are made."""
every_agent_that_rewinds = pytest.mark.parametrize(
    "agent", [key for key, agent in AGENTS.items() if agent_named(agent.name).conversation]
)


class RigCommands(Commands):
    def status(self):
        """Asks the supervisor directly, since polling with the command would take all the CPU."""
        projects = Path(self.env["HOME"], ".local/state/stepwatch/projects")
        project = Project(self.root, projects / Project(self.root).state.name)
        return live_status(project) or {"state": "none", "step": None}

    def holds(self, *summaries):
        """Waits until these calls, and no others, are pending. Gives the status."""

        def there():
            status = self.status()
            pending = [call["summary"] for call in status.get("pending", ())]
            return pending == list(summaries) and status

        return until(there, f"the pending calls {summaries}")


def commands(rig):
    return RigCommands(rig.project, rig.env)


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


def gate(name="go"):
    """A step that lasts until the test makes that file in the home folder."""
    return Shell(f"until [ -e ~/{name} ]; do sleep 0.05; done")


def start_held(rig, step=1, check="true", **env):
    """That step of the script must be `gate()`. The agent is held after it."""
    argv = [*RUN, "--check", check, "--", *rig.headless()]
    with (rig.home / "stderr").open("w") as errors:
        process = rig.start(argv, stdout=subprocess.PIPE, stderr=errors, env=rig.env | env)
    stepwatch = commands(rig)
    until(lambda: stepwatch.status()["step"] == step, f"step {step}", 200)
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


def agents_pane(screen):
    """The text of the cockpit's lowest pane. The panes above it repeat what the agent says."""
    return re.split("[╭┏][─━] Agent ", screen.screen())[-1]


def wait_until_ready(rig, screen):
    """Waits until the agent takes a prompt. A run is also idle before its agent has started."""
    screen.wait_for(rig.agent.ready, 90)
    commands(rig).reaches("idle")


def prompt(rig, screen, text):
    screen.wait_for(rig.agent.ready, 90)
    time.sleep(rig.agent.deaf_seconds)
    screen.paste(text)
    screen.wait_for(text.splitlines()[0])
    time.sleep(0.2)  # An Enter that follows at once is taken for a part of the paste.
    screen.keys(*getattr(rig.agent, "submit", ["Enter"]))


def long_text(name, lines=1000):
    """More than a hook's answer may hold."""
    return "\n".join(f"{name} {n}: keep the 税率 as they are now." for n in range(lines))


def unheard_lines(rig, text):
    heard = "\n".join(map(sent, rig.model.requests))
    return sum(line not in heard for line in text.splitlines())


def touch(*names):
    return [Shell(f"touch {name}.txt") for name in names]


def remembers(request, *names):
    """Those of the names whose `touch` is in the text of a request."""
    return [name for name in names if f"touch {name}.txt" in request]


def next_request(rig, act):
    """Calls `act`, and gives the text of the request that the model gets next."""
    count = len(rig.model.requests)
    act()
    return sent(rig.model.wait_for(count + 1, 90))


def rewinds(rig):
    """Whether the agent's conversation can be taken back."""
    return bool(agent_named(rig.agent.name).conversation)
