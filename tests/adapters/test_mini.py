"""mini-swe-agent's adapter. A package of a few lines, in a Python of its own, stands for it."""

import json
import os
import subprocess
import sys
import time
import venv
from pathlib import Path

import pytest

from stepwatch.agents.agent import RunSetup
from stepwatch.agents.hooks import Moment
from stepwatch.agents.mini.agent import Mini
from stepwatch.agents.mini.sessions import output_of
from stepwatch.errors import StepwatchError
from stepwatch.model import events as ev
from stepwatch.model.run import Run
from stepwatch.store.project import Project
from tests.formats import trajectories as t

PROBE = """
import json, os, sys
from minisweagent.agents import get_agent

seen = {"argv": sys.argv[1:], "path": sys.path, "PYTHONPATH": os.environ.get("PYTHONPATH")}
seen["site"] = getattr(sys.modules.get("sitecustomize"), "OWNER", None)
print(json.dumps(seen | {"hooked": hasattr(get_agent, "__wrapped__")}), flush=True)
sys.stdin.read()
"""


class Installed:
    def __init__(self, folder):
        venv.create(folder, symlinks=True)
        self.python, self.script = folder / "bin/python", folder / "bin/mini"
        self.packages = next(folder.glob("lib/*/site-packages"))
        files = {
            "minisweagent/__init__.py": "",
            "minisweagent/__main__.py": PROBE,
            "minisweagent/agents.py": "def get_agent(): pass",
            "mini_swe_agent-2.dist-info/METADATA": "Name: mini-swe-agent\nVersion: 2\n",
        }
        for name, text in files.items():
            (self.packages / name).parent.mkdir(exist_ok=True)
            (self.packages / name).write_text(text)
        self.begin_script(f"#!{self.python} -E")

    def begin_script(self, lines):
        self.script.write_text(f"{lines}\n{PROBE}")
        self.script.chmod(0o755)


@pytest.fixture
def project(tmp_path, monkeypatch):
    made = Project(tmp_path / "pro'ject é", tmp_path / "state/projects/one")
    made.root.mkdir()
    made.prepare()
    monkeypatch.chdir(made.root)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("MSWEA_GLOBAL_CONFIG_DIR", str(tmp_path / "config"))
    for name in ("PYTHONPATH", "STEPWATCH_RUN"):
        monkeypatch.delenv(name, raising=False)
    return made


@pytest.fixture
def installed(tmp_path, monkeypatch):
    made = Installed(tmp_path / "tool")
    monkeypatch.setenv("PATH", f"{made.script.parent}:/usr/bin:/bin")
    return made


@pytest.fixture
def start(installed, project):
    started = []

    def start(*flags, cwd=None):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        started.append(subprocess.Popen(["mini", *flags], cwd=cwd, **pipes))
        assert started[-1].stdout.readline()
        return started[-1]

    yield start
    for process in started:
        process.communicate()


def probe(argv, cwd=None, **env):
    done = subprocess.run(argv, input=b"", capture_output=True, cwd=cwd, env=os.environ | env)
    assert (done.returncode, done.stderr) == (0, b"")
    return json.loads(done.stdout)


def check_launch(project, command):
    argv = [*command.split(), "-t", "two words"]
    launch = Mini().launch(argv, RunSetup(project.socket, project.runs, project.root))
    assert probe(launch.argv, **launch.env) == probe(argv) | {"hooked": True}


@pytest.mark.parametrize(
    ("command", "start"),
    [
        ("mini -y", 1),
        ("/opt/bin/mini-swe-agent", 1),
        ("uvx mini-swe-agent@2.4.6 -y", 2),
        ("pipx run mini-swe-agent==2.4.6", 3),
        ("uv run --with x mini", 5),
        ("python3.12 -m minisweagent", 3),
        ("python -m minisweagent.run.mini", 3),
        ("mini-extra config", 0),
        ("minikube start", 0),
        ("npm run mini", 0),
    ],
)
def test_its_command_is_known(command, start):
    assert Mini().flags_start(command.split()) == start


@pytest.mark.parametrize(
    "command",
    [
        "mini",
        "env PYTHONPATH=elsewhere mini",
        "python -m minisweagent",
        "python -I -m minisweagent",
        "python ../tool/bin/mini",
    ],
)
def test_it_is_hooked_and_finds_all_else_as_it_would_have(installed, project, command):
    check_launch(project, command)


@pytest.mark.parametrize("own_path", [False, True])
def test_a_wrapper_passes_the_hooks_on_and_the_agent_does_not(
    installed, project, monkeypatch, own_path
):
    installed.begin_script(f"#!{installed.python}")
    wrapper = installed.script.with_name("poetry")
    wrapper.write_text(f"#!{installed.python}\nimport os, sys\nos.execvp('mini', sys.argv[2:])")
    wrapper.chmod(0o755)
    if own_path:
        (project.root / "sitecustomize.py").write_text("OWNER = 'user'")
        monkeypatch.setenv("PYTHONPATH", str(project.root))
    check_launch(project, "poetry run mini")


def test_a_script_that_is_started_by_a_shell(installed, project):
    installed.begin_script(f"#!/bin/sh\n'''exec' '{installed.python}' \"$0\" \"$@\"\n' '''")
    check_launch(project, "mini")
    assert Mini().install_hooks(project).parent == installed.packages


def test_installed_hooks_reach_only_an_agent_started_by_hand_in_the_project(installed, project):
    agent, before = Mini(), set(installed.packages.iterdir())
    assert agent.install_hooks(project) == agent.install_hooks(project) == agent.hooks_file(project)
    (project.root / "below").mkdir()
    assert probe(["mini"])["hooked"]
    assert probe(["python", "-m", "minisweagent"], cwd="below")["hooked"]
    assert not probe(["mini"], cwd="..")["hooked"]
    assert not probe(["mini"], STEPWATCH_RUN="1")["hooked"]
    assert agent.remove_hooks(project).parent == installed.packages
    assert (agent.hooks_file(project), agent.remove_hooks(project)) == (None, None)
    assert set(installed.packages.iterdir()) == before


def test_installed_hooks_outlive_stepwatch_in_silence(installed, project):
    file = Mini().install_hooks(project)
    file.write_text(file.read_text().replace("boot.py", "gone.py"))
    assert not probe(["mini"])["hooked"]


def test_hooks_go_to_the_python_of_an_agent_at_work(installed, project, start, monkeypatch):
    start()
    monkeypatch.setenv("PATH", "/nowhere")
    assert Mini().install_hooks(project).parent == installed.packages


def test_no_hooks_without_the_agent(project, monkeypatch):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent))
    with pytest.raises(StepwatchError, match="no Python that has mini-swe-agent"):
        Mini().install_hooks(project)


@pytest.mark.parametrize(
    "flags", ["-o a", "-oa", "-yo a", "--output=a", "-y --output b -t go -o a", "-l 0 -yoa"]
)
def test_the_trajectory_is_where_the_flags_say(flags):
    assert output_of(flags.split(), {}, Path("/app")) == Path("/app/a")


def test_the_shared_trajectory_is_of_the_project_in_which_its_agent_works(project, start, tmp_path):
    (tmp_path / "config").mkdir()
    last = t.save(tmp_path / "config/last_mini_run.traj.json", t.mini())
    agent = Mini()
    start(cwd=tmp_path)
    assert agent.find_session(project.root) is None
    assert [found.session for found in agent.sessions(None)] == [last]
    process = start()
    assert agent.find_session(project.root) == last
    assert agent.pid_of(last, project.root) == process.pid


def test_a_trajectory_of_an_earlier_run_is_not_taken_for_the_new_one(project, start):
    path = t.save(project.root / "out.traj.json", t.mini("Old"))
    os.utime(path, (time.time() - 60,) * 2)
    assert Mini().find_session(project.root) == path
    start("-o", "out.traj.json")
    reader = Mini().reader(path, str(project.root))
    assert list(reader.poll()) == []
    assert t.remarks(Run.of(t.save(path, t.mini("New")) and reader.poll())) == ["New"]


def test_an_agent_elsewhere_that_writes_to_the_same_path_is_passed_over(project, start):
    def signed(task, folder):
        trajectory = t.mini(task)
        trajectory["messages"][0]["extra"] = {"stepwatch_cwd": str(folder)}
        return trajectory

    start("-o", path := project.root / "out.json")
    reader, events = Mini().reader(path, str(project.root)), []
    for trajectory in (signed("A", "/other"), signed("Ours", project.root), t.mini("Unhooked")):
        t.save(path, trajectory)
        events += reader.poll()
    assert t.remarks(Run.of(events)) == ["Ours"]


def parse(**hook):
    return Mini().parse(json.dumps(hook).encode(), "/app")


def test_hooks_and_session_give_the_same_ids(tmp_path):
    task, reply = {"role": "user", "content": "Go"}, t.mini_reply("ls")
    task["extra"], reply["extra"] = {"timestamp": 1.8e9}, {"timestamp": 1.8e9 + 0.25}
    reader = Mini().reader(t.save(tmp_path / "a.json", [task, reply]), str(tmp_path))
    prompted, started = reader.poll()
    assert parse(event="prompt", message=task, is_task=True).prompt_id == prompted.id
    before = parse(event="before", call={"at": 1.8e9 + 0.25, "n": 0, "command": "ls"})
    assert started == ev.CallStarted(started.at, before.call)


def test_a_submit_that_does_more_may_write():
    calls = [parse(event="before", call={"command": c}).call for c in (t.SUBMIT, f"{t.SUBMIT}>a")]
    assert [call.may_write for call in calls] == [False, True]


def test_the_claim_is_the_words_beside_the_submit():
    hook = parse(event="submit", message=t.mini_reply(t.SUBMIT, "All tests pass."))
    assert (hook.moment, hook.text) == (Moment.TURN_END, "All tests pass.")
