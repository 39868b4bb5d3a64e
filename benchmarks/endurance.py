"""What the UI and its supervisor hold on to over a run of 10,000 steps.

The steps, their texts and the session that logs them are those of `session.py`. Each edit changes
a real file, and a check that prints 4 kB runs in the background.
"""

import json
import os
import time
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

import psutil

from benchmarks.results import Result
from benchmarks.session import Session
from benchmarks.stand_in import Hooks, allow_checks, both, cockpit, memory
from benchmarks.terminal import Terminal
from benchmarks.trees import generate
from stepwatch.runs.client import live_status
from stepwatch.store.project import Project

STEPS, WARM_UP, MEMORY_LIMIT = 10_000, 100, 100_000_000
_CHECK = "cat src/package0/part0/unit0/module[01].py"


class _Held(NamedTuple):
    memory: int
    descriptors: int
    processes: int
    folders: int


class _Agent:
    def __init__(self, root: Path, files: list[Path], ui: Terminal) -> None:
        self._files, self._ui, self._hooks, self._session = files, ui, Hooks(root), Session()
        self.steps = 0
        self._hooks.ask("SessionStart", source="startup")

    def turn(self) -> None:
        use: dict = {}
        for record in self._session.turn():
            content = record.get("message", {}).get("content")
            if isinstance(content, str):
                self._hooks.ask("UserPromptSubmit", prompt=content)
            elif content and content[0]["type"] == "tool_use":
                use = content[0]
            elif content and content[0]["type"] == "tool_result":
                self._step(use, content[0]["content"])
            elif content and record["message"]["stop_reason"]:
                self._hooks.ask("Stop", last_assistant_message=content[0]["text"])
            if record["type"] != "progress":  # Its subagent would have fired no hooks.
                record["timestamp"] = datetime.now(UTC).isoformat()
                with self._hooks.session.open("a") as session:
                    session.write(json.dumps(record) + "\n")

    def _step(self, use: dict, output: str) -> None:
        self.steps += 1
        file, arguments = self._files[self.steps * 7 % len(self._files)], use["input"]
        if "file_path" in arguments:
            arguments = arguments | {"file_path": str(file)}
        edited = file if use["name"] in ("Edit", "Write") else None
        self._hooks.step(use["id"], use["name"], arguments, output, edited)
        self._ui.skip()


def _held(ui: Terminal, project: Project, scratch: Path) -> _Held:
    """Once the last tree has its verdict, and the UI has caught up."""
    deadline = time.monotonic() + 120
    while (live_status(project) or {}).get("verdict") != "pass":
        if time.monotonic() > deadline:
            raise RuntimeError(f"the checks never passed: {live_status(project)}")
        ui.skip(0.2)
    ui.skip(2)
    pair, kept = both(ui), project.store / "objects"
    folders = [*scratch.iterdir(), *project.state.glob("*"), *project.state.glob("*/*")]
    return _Held(
        memory(pair),
        sum(process.num_fds() for process in pair),
        1 + len(psutil.Process(ui.pid).children(recursive=True)),
        sum(path.is_dir() for path in folders) + len([*kept.glob("tmp*"), *kept.glob("obj*")]),
    )


def run(folder: Path) -> list[Result]:
    root, scratch = folder / "project", folder / "tmp"
    files, project = generate(root, 1000), Project(root)
    scratch.mkdir()
    os.environ["TMPDIR"] = str(scratch)
    with cockpit(root, "run", "--check", _CHECK, "--profile", "observe", "--", "claude") as ui:
        allow_checks(ui)
        agent, taken = _Agent(root, files, ui), []
        for steps in (WARM_UP, WARM_UP + STEPS):
            while agent.steps < steps:
                agent.turn()
            taken.append(_held(ui, project, scratch))
        if (status := live_status(project) or {}).get("step") != agent.steps:
            raise RuntimeError(f"{agent.steps} steps were made, and the status is {status}")
    first, last = taken
    grown = last.memory - first.memory
    return [
        Result("memory's growth in 10,000 steps / its limit", grown, MEMORY_LIMIT, 1, "bytes"),
        Result("  descriptors after / before", last.descriptors, first.descriptors, 1, "count"),
        Result("  processes", last.processes, first.processes, 1, "count"),
        Result("  scratch folders", last.folders, first.folders, 1, "count"),
    ]
