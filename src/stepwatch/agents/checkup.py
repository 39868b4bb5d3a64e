"""Which agents are installed here, and what works with each."""

import re
import shutil
import subprocess
import tempfile
from contextlib import suppress
from dataclasses import dataclass

from stepwatch.agents.agent import Agent, Hooked

_VERSION = re.compile(r"\d+(?:\.\d+)+")
_PATIENCE = 30
_BY_HOOKS = ("exact steps", "hold", "single step", "deny", "notes", "send-back", "watch")
_BY_STOPPING = ("approximate steps", "hold by stopping", "single step")


@dataclass(frozen=True)
class Checkup:
    agent: Agent
    path: str | None
    version: str | None = None
    problem: str = ""


def abilities(agent: Agent) -> tuple[str, ...]:
    live = _BY_HOOKS if isinstance(agent, Hooked) else _BY_STOPPING
    return (*live, *["rewind"] * bool(agent.conversation))


def _numbers(version: str) -> list[int]:
    return [int(part) for part in version.split(".")]


def check_up(agent: Agent) -> Checkup:
    if (path := shutil.which(agent.name)) is None:
        return Checkup(agent, None)
    # A file, since a daemon that it leaves behind would keep a pipe open.
    with tempfile.TemporaryFile() as output, tempfile.TemporaryDirectory() as nowhere:
        code = None
        with suppress(OSError, subprocess.TimeoutExpired):
            code = subprocess.run(
                [path, agent.version_flag],
                stdin=subprocess.DEVNULL,
                stdout=output,
                cwd=nowhere,
                stderr=subprocess.DEVNULL,
                timeout=_PATIENCE,
            ).returncode
        output.seek(0)
        found = _VERSION.search(output.read(10_000).decode(errors="replace"))
    if code != 0 or found is None:
        what = "told no version" if code == 0 else "failed"
        return Checkup(agent, path, None, f"`{agent.name} {agent.version_flag}` {what}")
    problem = ""
    if _numbers(found[0]) < _numbers(agent.tested):
        problem = f"older than {agent.tested}, which was tested: some of this may not work"
    elif found[0] != agent.tested:
        problem = f"newer than {agent.tested}, which was tested"
    return Checkup(agent, path, found[0], problem)
