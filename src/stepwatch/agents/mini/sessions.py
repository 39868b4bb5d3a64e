"""Where mini-swe-agent writes its trajectory. The file does not say in which folder it ran."""

import os
import re
import shutil
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import platformdirs
import psutil

from stepwatch import processes
from stepwatch.agents import flags
from stepwatch.agents.agent import StoredSession, newest_first
from stepwatch.agents.hook_command import RUN_VARIABLE
from stepwatch.agents.mini.interpreter import is_python

SWITCHES = ("-y", "--yolo", "--exit-immediately")
_SHORT_OUTPUT = re.compile(r"(-y*o)(.+)", re.S)


@dataclass(frozen=True)
class RunningMini:
    pid: int
    started: float
    cwd: Path
    session: Path
    python: str


def _home(env: Mapping[str, str]) -> Path:
    chosen = env.get("MSWEA_GLOBAL_CONFIG_DIR")
    return Path(chosen) if chosen else platformdirs.user_config_path("mini-swe-agent")


def output_of(words: Sequence[str], env: Mapping[str, str], cwd: Path) -> Path:
    """Gives the path of the trajectory that a command writes.

    The flag has a default, so `output_path` in a config file never counts.
    """
    output = _home(env) / "last_mini_run.traj.json"
    for argument in flags.split(words, SWITCHES):
        if argument.flag in ("-o", "-yo", "--output") and argument.value:
            output = Path(argument.value)
        elif joined := _SHORT_OUTPUT.fullmatch(argument.words[0]):
            output = Path(joined[2])
    return Path(os.path.realpath(cwd / output))


def live(flags_start: Callable[[Sequence[str]], int]) -> list[RunningMini]:
    """Finds the agents that the user started by hand, newest first."""
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            argv = process.cmdline()
            if not (argv and is_python(argv[0])):
                continue
            start = flags_start(["python", *argv[1:]])
            if not start:
                continue
            env = process.environ()
            if RUN_VARIABLE not in env and env.get("HOME") == os.environ.get("HOME"):
                found.append(_described(process, argv[0], argv[start:], env))
    return sorted(found, key=lambda one: one.started, reverse=True)


def _described(
    process: psutil.Process, python: str, words: Sequence[str], env: Mapping[str, str]
) -> RunningMini:
    cwd, started = Path(process.cwd()), time.time() - processes.age(process)
    # Not `exe`, which is the Python that its environment only links to.
    found = str(cwd / python) if "/" in python else shutil.which(python, path=env.get("PATH"))
    return RunningMini(process.pid, started, cwd, output_of(words, env, cwd), found or python)


def stored(root: Path | None, running: Iterable[RunningMini]) -> Iterator[StoredSession]:
    """Yields a project's trajectories, or all that are known, newest first.

    A trajectory is a project's if it lies at its top, or its agent is at work there.
    """
    files = {one.session for one in running if not root or one.cwd.is_relative_to(root)}
    files.update(file.resolve() for file in (root or _home(os.environ)).glob("*.traj.json"))
    return iter(newest_first(files))
