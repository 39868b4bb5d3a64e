"""How soon the cockpit paints a key's echo and a finished step, against an empty Textual app."""

import json
import os
import random
import re
import select
import shlex
import socket
import string
import subprocess
import sys
import time
from contextlib import ExitStack, closing
from pathlib import Path
from statistics import median

import pexpect

from benchmarks.results import Result, shuffled
from benchmarks.trees import generate
from stepwatch.supervisor import wire

ROUNDS, WARM_UP = 60, 5
COLUMNS, ROWS = 160, 45
STEPWATCH = [sys.executable, "-m", "stepwatch"]

_STAND_IN = """#!/bin/sh
printf '%s\\n' "$@" > "$HOME/arguments"
stty raw -echo
printf typed:
exec cat
"""
_COLOUR = re.compile(rb"\x1b\[[0-9;]*m")


class Terminal:
    """A process in a pty. Its output is matched as bytes: emulating it would add to the times."""

    def __init__(self, argv: list[str], cwd: Path, env: dict[str, str]) -> None:
        self._child = pexpect.spawn(argv[0], argv[1:], cwd=cwd, env=env, dimensions=(ROWS, COLUMNS))
        self._typed, self._output, self._read_at = "typed:", b"", 0.0

    def painted(self, pattern: str) -> float:
        """When the output that matches was read. Cursor moves stay in, so no match spans rows."""
        wanted, deadline = re.compile(pattern.encode()), time.monotonic() + 30
        while not wanted.search(text := _COLOUR.sub(b"", self._output)):
            if not self._read(deadline - time.monotonic()):
                raise TimeoutError(f"{pattern!r} was never painted; last came {text[-2000:]!r}")
        return self._read_at

    def _read(self, timeout: float) -> bool:
        if timeout <= 0 or not select.select([self._child.child_fd], [], [], timeout)[0]:
            return False
        self._output += os.read(self._child.child_fd, 1 << 16)
        self._read_at = time.perf_counter()
        return True

    def rest(self) -> None:
        """Several frames of silence; of uneven length, so as not to lock on to the frame timer."""
        while self._read(random.uniform(0.08, 0.1)):
            pass
        self._output = b""

    def key_to_paint(self) -> float:
        key = random.choice(string.ascii_lowercase)
        self._typed += key
        re.compile(self._typed.encode())  # Into the cache, before the clock starts.
        self.rest()
        start = time.perf_counter()
        os.write(self._child.child_fd, key.encode())
        return self.painted(self._typed) - start

    def close(self) -> None:
        self._child.close(force=True)


class Hooks:
    """Sends what Claude Code's hooks would, to the socket that the stand-in was given."""

    def __init__(self, root: Path) -> None:
        arguments = (Path.home() / "arguments").read_text().splitlines()
        settings = json.loads(Path(arguments[arguments.index("--settings") + 1]).read_text())
        words = shlex.split(settings["hooks"]["PostToolUse"][0]["hooks"][0]["command"])
        self._socket = words[words.index("run") - 1]
        session = Path.home() / "session.jsonl"
        session.touch()
        self._common = {"transcript_path": str(session), "cwd": str(root)}

    def send(self, event: str, **details: object) -> tuple[float, socket.socket]:
        payload = json.dumps({"hook_event_name": event, **self._common, **details}).encode()
        link = socket.socket(socket.AF_UNIX)
        link.settimeout(30)
        link.connect(self._socket)
        start = time.perf_counter()
        link.sendall(wire.frame(wire.HOOK, b"run\n" + payload))
        return start, link

    def ask(self, event: str, **details: object) -> None:
        with self.send(event, **details)[1] as link:
            link.recv(4096)


def _step_to_paint(ui: Terminal, hooks: Hooks, file: Path, number: int) -> tuple[float, float]:
    """The times until the row says "ok", and until the diff shows the line that was removed."""
    text = file.read_text().replace(f"before_{number}_", f"after_{number}_")
    call = {
        "tool_name": "Write",
        "tool_input": {"file_path": str(file), "content": text},
        "tool_use_id": f"call_{number}",
    }
    row, removed = rf"write {re.escape(file.name)} +ok", f"before_{number}_"
    for pattern in (row, removed):
        re.compile(pattern.encode())  # Into the cache, before the clock starts.
    hooks.ask("PreToolUse", **call)
    ui.painted(rf"write {re.escape(file.name)} +running")
    ui.rest()
    file.write_text(text)
    start, link = hooks.send("PostToolUse", **call, tool_response="Written.")
    with link:
        times = ui.painted(row) - start, ui.painted(removed) - start
        link.recv(4096)
    hooks.ask("PostToolBatch", tool_calls=[call | {"tool_response": "Written."}])
    return times


def run(folder: Path) -> list[Result]:
    root, stand_in = folder / "project", folder / "bin/claude"
    sources = generate(root, 1000)
    files = [root / f"file{number}.py" for number in range(WARM_UP + ROUNDS)]
    for number, file in enumerate(files):
        file.write_text(f"before_{number}_ = True\n{sources[number].read_text()}")
    stand_in.parent.mkdir()
    stand_in.write_text(_STAND_IN)
    stand_in.chmod(0o755)
    env = {name: value for name, value in os.environ.items() if name not in ("COLUMNS", "LINES")}
    env |= {"TERM": "xterm-256color", "COLORTERM": "truecolor"}
    env["PATH"] = f"{stand_in.parent}{os.pathsep}{env['PATH']}"
    with ExitStack() as stack:
        argv = [sys.executable, "-P", str(Path(__file__).with_name("empty_app.py"))]
        empty = stack.enter_context(closing(Terminal(argv, root, env)))
        # The supervisor outlives its terminal.
        stack.callback(subprocess.run, [*STEPWATCH, "stop"], cwd=root, capture_output=True)
        ui = stack.enter_context(closing(Terminal([*STEPWATCH, "run", "--", "claude"], root, env)))
        for terminal in (empty, ui):
            terminal.painted("typed:")
        hooks = Hooks(root)
        hooks.ask("SessionStart", source="startup")
        hooks.ask("UserPromptSubmit", prompt="Edit the files.")
        samples = []
        for number, file in enumerate(files):
            taken = {}
            for side in shuffled(("empty", "key", "step")):
                if side == "step":
                    taken["row"], taken["diff"] = _step_to_paint(ui, hooks, file, number)
                    ui.rest()
                else:
                    taken[side] = (ui if side == "key" else empty).key_to_paint()
            samples.append(taken)
    took = {side: median(taken[side] for taken in samples[WARM_UP:]) for side in samples[0]}
    return [
        Result("key to the agent's echo / empty app's key", took["key"], took["empty"], 2),
        Result("finished step to its row / empty app's key", took["row"], took["empty"], 5),
        Result("finished step to its diff / empty app's key", took["diff"], took["empty"]),
    ]
