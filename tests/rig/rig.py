"""A scratch HOME and project, in which a real agent has only the scripted model to talk to."""

import os
import shlex
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, Self

from tests.rig.agent import Agent, Permissions
from tests.rig.aider import Aider
from tests.rig.claude import Claude
from tests.rig.codex import Codex, CodexInCodeMode
from tests.rig.gemini import Gemini
from tests.rig.mini import Mini
from tests.rig.model import Model
from tests.rig.namespace import AGENTS_FOLDER, isolated, network, search_path
from tests.rig.opencode import Opencode
from tests.rig.script import Turn

AGENTS: dict[str, Agent] = {
    "claude": Claude(),
    "gemini": Gemini(),
    "opencode": Opencode(),
    "codex": Codex(),
    "codex-code": CodexInCodeMode(),
    "mini": Mini(),
}
HOOKLESS: dict[str, Agent] = {"aider": Aider()}


class RigError(Exception):
    """The rig cannot be used like this."""


class Rig:
    """`project` is a folder to copy, or the text of each file by its path.

    An agent that has a `shorten_start` method skips a slow part of its start, unless `full_start`.
    """

    def __init__(
        self,
        turns: Iterable[Turn] = (),
        project: Path | str | Mapping[str, str] | None = None,
        *,
        permissions: Permissions = "allow",
        agent: str = "claude",
        place: str = "home/project",
        full_start: bool = False,
    ) -> None:
        if not isolated():
            raise RigError("real agents run only under `python -m tests.rig.isolate DIR -- …`")
        agents = Path(os.environ[AGENTS_FOLDER])
        self.agent, self._permissions = (AGENTS | HOOKLESS)[agent], permissions
        if not (agents / "bin" / self.agent.name).exists():
            raise RigError(f"{agent} is missing: run `python -m tests.rig.install {agents}`")
        self._started: list[subprocess.Popen[Any]] = []
        with ExitStack() as undo:
            scratch = Path(tempfile.mkdtemp(prefix="rig-")).resolve()
            undo.callback(shutil.rmtree, scratch, ignore_errors=True)
            self.project = scratch / place
            self.home = self.project.parent
            self.project.mkdir(parents=True)
            (scratch / "tmp").mkdir()
            self.model = Model(turns, self.agent, self.project)
            undo.callback(self.model.close)
            self.env = {
                "HOME": str(self.home),
                "LANG": "C.UTF-8",
                "PATH": search_path(agents),
                "PYTHONDONTWRITEBYTECODE": "1",
                "SHELL": "/bin/bash",
                "TERM": "xterm-256color",
                "TMPDIR": str(scratch / "tmp"),
                **self.agent.seed(self.home, self.project, self.model.url, permissions),
            }
            if hasattr(self.agent, "shorten_start") and not full_start:
                self.env |= self.agent.shorten_start(self.home)
            # A login shell would otherwise take its PATH from /etc/profile.
            (self.home / ".profile").write_text(f"export PATH={shlex.quote(self.env['PATH'])}\n")
            self._create_repo(project or {})
            undo.callback(self._end_processes)
            self._undo = undo.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._undo.close()

    def start(self, argv: Sequence[str], **options: Any) -> subprocess.Popen[Any]:
        """Starts a command in the project, with the rig's environment. Options go to Popen."""
        usual = {
            "cwd": self.project,
            "env": self.env,
            "stdin": subprocess.DEVNULL,
            "start_new_session": True,
            "text": True,
        }
        process = subprocess.Popen(argv, **usual | options)
        self._started.append(process)
        return process

    def run(
        self, argv: Sequence[str], timeout: float = 120, **options: Any
    ) -> subprocess.CompletedProcess[str]:
        """Waits for a command, and gives its output."""
        # Files, because a daemon that the command leaves behind would keep a pipe open.
        with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
            code = self.start(argv, stdout=out, stderr=err, **options).wait(timeout)
            out.seek(0)
            err.seek(0)
            texts = [file.read().decode(errors="replace") for file in (out, err)]
        return subprocess.CompletedProcess(argv, code, *texts)

    def headless(self, prompt: str = "Go.") -> list[str]:
        return self.agent.headless(prompt)

    def interactive(self) -> list[str]:
        return self.agent.interactive(self._permissions)

    def sessions(self) -> list[Path]:
        """The main agent's session files; the one that was written last comes last."""
        return sorted(self.home.glob(self.agent.sessions), key=os.path.getmtime)

    def _create_repo(self, source: Path | str | Mapping[str, str]) -> None:
        if isinstance(source, Mapping):
            for name, text in source.items():
                (self.project / name).parent.mkdir(parents=True, exist_ok=True)
                (self.project / name).write_text(text, encoding="utf-8")
        else:
            unwanted = shutil.ignore_patterns(".git", "__pycache__")
            shutil.copytree(source, self.project, True, unwanted, dirs_exist_ok=True)
        (self.home / ".gitconfig").write_text("[user]\nname = Tester\nemail = tester@example.com\n")
        for command in ("init -q -b main", "add -A", "commit -q --allow-empty -m Start"):
            subprocess.run(["git", *command.split()], cwd=self.project, env=self.env, check=True)

    def _end_processes(self) -> None:
        for process in self._started:
            process.kill()
            process.wait()
        # Again until none is left, because one may fork between the listing and the signal.
        while pids := self._strays():
            for pid in pids:
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)

    def _strays(self) -> list[int]:
        """The processes in this namespace that have this HOME: daemons and orphans too."""
        mark, here = os.fsencode(f"HOME={self.home}"), network()
        pids = []
        for pid in filter(str.isdigit, os.listdir("/proc")):
            with suppress(OSError):
                if network(pid) != here:
                    continue
                if mark in Path("/proc", pid, "environ").read_bytes().split(b"\0"):
                    pids.append(int(pid))
        return pids
