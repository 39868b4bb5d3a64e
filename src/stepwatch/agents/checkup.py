"""Which agents are installed here, and what works with each."""

import re
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from stepwatch.agents.agent import Agent, HookedAgent

_VERSION = re.compile(r"\d+(?:\.\d+)+")
_TIMEOUT = 30
_BY_HOOKS = ("exact steps", "hold", "single step", "deny", "notes", "send-back", "watch")
_BY_STOPPING = ("approximate steps", "hold by stopping", "single step")


@dataclass(frozen=True)
class Checkup:
    agent: Agent
    path: str | None
    version: str | None = None
    problem: str = ""


def abilities(agent: Agent) -> tuple[str, ...]:
    """Names what stepwatch can do with an agent."""
    live = _BY_HOOKS if isinstance(agent, HookedAgent) else _BY_STOPPING
    if agent.conversation:
        return (*live, "rewind")
    return live


def _numbers(version: str) -> list[int]:
    return [int(part) for part in version.split(".")]


def ask_version(program: Sequence[str], flag: str, folder: Path) -> tuple[int | None, str | None]:
    """Runs a program for its version. Gives its exit code and the version, where it has them."""
    # A file, since a daemon that it leaves behind would keep a pipe open.
    with tempfile.TemporaryFile() as output:
        code = None
        with suppress(OSError, subprocess.TimeoutExpired):
            code = subprocess.run(
                [*program, flag],
                stdin=subprocess.DEVNULL,
                stdout=output,
                cwd=folder,
                stderr=subprocess.DEVNULL,
                timeout=_TIMEOUT,
            ).returncode
        output.seek(0)
        found = _VERSION.search(output.read(10_000).decode(errors="replace"))
    return code, found[0] if found else None


def is_unsupported(agent: Agent, version: str) -> bool:
    """Whether `run` refuses this version of the agent."""
    if not agent.first_unsupported_version:
        return False
    return _numbers(version) >= _numbers(agent.first_unsupported_version)


def check_up(agent: Agent) -> Checkup:
    """Looks for an agent's program, and compares its version with the tested one."""
    path = shutil.which(agent.name)
    if path is None:
        return Checkup(agent, None)
    with tempfile.TemporaryDirectory() as empty_folder:
        code, version = ask_version([path], agent.version_flag, Path(empty_folder))
    if code != 0 or version is None:
        what = "told no version" if code == 0 else "failed"
        return Checkup(agent, path, None, f"`{agent.name} {agent.version_flag}` {what}")
    problem = ""
    if is_unsupported(agent, version):
        problem = (
            f"version {agent.first_unsupported_version} is not supported yet, so `run` refuses it"
        )
    elif _numbers(version) < _numbers(agent.tested_version):
        problem = f"older than {agent.tested_version}, which was tested: some of this may not work"
    elif version != agent.tested_version:
        problem = f"newer than {agent.tested_version}, which was tested"
    return Checkup(agent, path, version, problem)
