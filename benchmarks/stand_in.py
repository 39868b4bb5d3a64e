"""The real UI and supervisor, around an agent that only echoes keys. We send its hooks."""

import json
import os
import shlex
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

import psutil

from benchmarks.terminal import Terminal
from stepwatch.runs import wire

STEPWATCH = (sys.executable, "-m", "stepwatch")

_STAND_IN = """#!/bin/sh
printf '%s\\n' "$@" > "$PWD.arguments"
tty > "$PWD.tty"
stty raw -echo
printf typed:
exec cat
"""


@contextmanager
def cockpit(root: Path, *words: str, program: Sequence[str] = STEPWATCH) -> Iterator[Terminal]:
    """The stand-in goes by `claude`, and by `hookless`."""
    folder = root.with_suffix(".bin")
    folder.mkdir(exist_ok=True)
    for name in ("claude", "hookless"):
        (folder / name).write_text(_STAND_IN)
        (folder / name).chmod(0o755)
    env = os.environ | {"PATH": f"{folder}{os.pathsep}{os.environ['PATH']}"}
    try:
        with closing(Terminal([*program, *words], root, env)) as ui:
            yield ui
    finally:  # The supervisor outlives its terminal.
        subprocess.run([*program, "stop"], cwd=root, capture_output=True)


def both(ui: Terminal) -> list[psutil.Process]:
    """The UI and its supervisor."""
    process = psutil.Process(ui.pid)
    daemon = "stepwatch.supervisor.daemon"
    return [process, next(child for child in process.children() if daemon in child.cmdline())]


def memory(processes: Sequence[psutil.Process]) -> int:
    """Without the pages of libraries: when the kernel drops those, they would hide growth."""
    infos = [process.memory_info() for process in processes]
    return sum(info.rss - getattr(info, "shared", 0) for info in infos)


def allow_checks(ui: Terminal) -> None:
    """Answers the question of a project's first run with: in the background."""
    ui.painted("When may they run")
    ui.rest()
    ui.press("\r")
    ui.rest()


class Hooks:
    """Sends what Claude Code's hooks would, to the socket that the stand-in was given."""

    def __init__(self, root: Path) -> None:
        arguments = root.with_suffix(".arguments").read_text().splitlines()
        settings = json.loads(Path(arguments[arguments.index("--settings") + 1]).read_text())
        words = shlex.split(settings["hooks"]["PostToolUse"][0]["hooks"][0]["command"])
        self._socket = words[words.index("run") - 1]
        self.session = session = root.with_suffix(".sessions") / "session.jsonl"
        session.parent.mkdir()
        session.touch()
        self._common = {"transcript_path": str(session), "cwd": str(root)}

    def send(self, event: str, **details: object) -> tuple[float, socket.socket]:
        payload = json.dumps({"hook_event_name": event, **self._common, **details}).encode()
        link = socket.socket(socket.AF_UNIX)
        link.settimeout(120)
        link.connect(self._socket)
        start = time.perf_counter()
        link.sendall(wire.frame(wire.HOOK, b"run\n" + payload))
        return start, link

    def ask(self, event: str, **details: object) -> None:
        with self.send(event, **details)[1] as link:
            link.recv(4096)

    def begin_turn(self) -> None:
        self.ask("SessionStart", source="startup")
        self.ask("UserPromptSubmit", prompt="Edit the files.")

    def step(self, id: str, tool: str, arguments: object, output: str, file: Path | None = None):
        """A line is added to `file` while it runs."""
        call = {"tool_name": tool, "tool_input": arguments, "tool_use_id": id}
        self.ask("PreToolUse", **call)
        if file:
            with file.open("a") as lines:
                lines.write(f"{id} = True\n")
        self.ask("PostToolUse", **call, tool_response=output)
        self.ask("PostToolBatch", tool_calls=[call | {"tool_response": output}])
