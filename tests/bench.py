"""A scratch project with a puppet agent, driven through the real command line."""

import json
import os
import shutil
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil
import pytest

from stepwatch.runs.client import live_status
from stepwatch.store.project import Project
from tests.rig import Tmux

STEPWATCH = [sys.executable, "-m", "stepwatch"]
CHECK = "grep -q good app.txt"
UNWATCHED = {"stepwatch.toml": 'when = "on_request"\nlimits.unverified = 0\n'}
"""No check runs unasked, and no number of red steps holds the agent."""


def until(condition, what="the condition", timeout=40):
    deadline = time.monotonic() + timeout
    while not (found := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.02)
    return found


def until_ended(processes):
    until(lambda: not any(p.is_running() and p.status() != "zombie" for p in processes))


class Commands:
    """stepwatch, as typed in a second terminal."""

    def __init__(self, root, env):
        self.root, self.env = root, env

    def run(self, *words, cwd=None, **env):
        done = subprocess.run(
            [*STEPWATCH, *map(str, words)],
            cwd=cwd or self.root,
            env=self.env | env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert "Traceback" not in done.stderr, done.stderr
        return done

    def ok(self, *words, **options):
        done = self.run(*words, **options)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def json(self, *words, **options):
        return json.loads(self.run(*words, "--json", **options).stdout)

    def refused(self, *words, code=2, **options):
        """The error, which must come with a hint."""
        done = self.run(*words, **options)
        assert done.returncode == code, done.stdout + done.stderr
        assert "error: " in done.stderr
        assert "hint: " in done.stderr
        return done.stderr

    def status(self):
        return self.json("status")

    def reaches(self, state, **fields):
        def there():
            status = self.status()
            return (status | fields | {"state": state}) == status and status

        return until(there, f"the state {state} {fields}")

    def steps(self):
        return self.json("log")["steps"]


class Bench(Commands):
    def __init__(self, folder, name="project"):
        self.folder = folder
        (folder / name).mkdir()
        (folder / "bin").mkdir()
        puppet = Path(__file__).with_name("puppet.py")
        (folder / "bin/claude").write_text(f'#!/bin/sh\nexec "{sys.executable}" "{puppet}" "$@"\n')
        (folder / "bin/claude").chmod(0o755)
        path = f"{folder / 'bin'}{os.pathsep}{os.environ['PATH']}"
        super().__init__(folder / name, {**os.environ, "PATH": path, "PUPPET": str(folder)})
        self.project = Project(self.root.resolve())
        self._stack = ExitStack()
        self._reset_puppet()
        self.write({"app.txt": "good\n"})

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self._stack.close()
        for process in psutil.process_iter():
            with suppress(psutil.Error, OSError):
                if process.environ().get("PUPPET") == str(self.folder):
                    process.kill()
        if self.project.socket.is_symlink():
            shutil.rmtree(self.project.socket.readlink().parent, ignore_errors=True)
        log = self.project.state / "supervisor.log"
        assert not log.exists() or not log.read_text(), log.read_text()

    def status(self):
        """Asks the supervisor directly, since polling with the command would take all the CPU."""
        if "STEPWATCH_HOME" in self.env:
            return super().status()
        return live_status(self.project) or {"state": "none", "step": None}

    def _reset_puppet(self):
        self._sent = 0
        for name in ("orders", "results"):
            (self.folder / name).write_text("")

    def write(self, files):
        for name, content in files.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_bytes(
                content.encode() if isinstance(content, str) else content
            )

    def read(self, name):
        return (self.root / name).read_text()

    def has(self, name):
        return os.path.lexists(self.root / name)

    def sh(self, command):
        done = subprocess.run(command, shell=True, cwd=self.root, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def commit(self):
        self.sh("git init -q -b main; git add -A; git commit -q --allow-empty -m Work")

    def _spawn(self, argv, **env):
        self._reset_puppet()
        out, err = (self._stack.enter_context((self.folder / n).open("w")) for n in ("out", "err"))
        process = subprocess.Popen(
            argv,
            cwd=self.root,
            env=self.env | env,
            stdin=subprocess.DEVNULL,
            stdout=out,
            stderr=err,
        )
        self._stack.callback(process.wait)
        self._stack.callback(process.kill)
        until(lambda: "puppet re" in self.printed("out") + self.printed("err"), "the agent")
        return process

    def spawn(self, *words):
        """A command that starts the agent."""
        return self._spawn([*STEPWATCH, *map(str, words)])

    def printed(self, stream):
        return (self.folder / stream).read_text()

    def start(self, *options, check=CHECK, agent=("claude", "-p"), **env):
        """A headless run, whose agent waits for orders."""
        words = ["run", "--headless", "--json", *(["--check", check] if check else []), *options]
        self.process = self._spawn([*STEPWATCH, *words, "--", *agent], **env)

    def start_alone(self):
        """The agent with no stepwatch around it."""
        self.process = self._spawn(["claude"])

    def terminal(self, *words, size=(160, 45), before=(), **env):
        if not shutil.which("tmux"):
            pytest.skip("needs tmux")
        return self._stack.enter_context(
            Tmux(self.env | env, self.root, [*before, *STEPWATCH, *words], *size)
        )

    def open(self, *options, check=CHECK, **settings):
        """A run in the UI, with its checks in the background and the keys on the list."""
        screen = self.terminal("run", "--check", check, *options, "--", "claude", **settings)
        screen.wait_for("When may they run?")
        screen.keys("Enter")
        screen.wait_gone("When may they run?")
        screen.wait_for("puppet ready")
        screen.keys("C-]")
        screen.wait_for("space pause")
        return screen

    def send(self, **order):
        with (self.folder / "orders").open("a") as orders:
            orders.write(json.dumps(order) + "\n")
        self._sent += 1

    def send_shell(self, command):
        self.send(use={"tool": "Bash", "input": {"command": command}})

    def results(self):
        return [json.loads(line) for line in (self.folder / "results").read_text().splitlines()]

    def result(self):
        """Of the last order, once the agent has carried it out."""
        return until(lambda: self.results()[self._sent - 1 :], "the agent's call")[0]

    def agent_runs(self, *commands):
        for command in commands:
            self.send_shell(command)
        return self.result()

    def send_write(self, name, content):
        arguments = {"file_path": str(self.root / name), "content": content}
        self.send(use={"tool": "Write", "input": arguments})

    def finish(self, message="Done.", code=0, patience=60):
        """Ends a headless run. Gives its exit code and its document."""
        self.send(finish=message)
        self.send(exit=code)
        return self.process.wait(patience), json.loads(self.printed("out"))
