"""The processor time of the UI and its supervisor while nothing happens."""

import time
from contextlib import ExitStack, closing
from pathlib import Path

import psutil

from benchmarks.results import Result
from benchmarks.session import write_session
from benchmarks.stand_in import Hooks, allow_checks, both, cockpit
from benchmarks.terminal import Terminal
from benchmarks.trees import generate

SECONDS, SETTLING, STEPS = 30, 8, 50


def _after_some_steps(stack: ExitStack, root: Path) -> tuple[Terminal, Hooks]:
    files = generate(root, 1000)
    ui = stack.enter_context(cockpit(root, "run", "--check", "true", "--", "claude"))
    allow_checks(ui)
    hooks = Hooks(root)
    hooks.begin_turn()
    for n, file in enumerate(files[:STEPS]):
        hooks.step(f"call_{n}", "Edit", {"file_path": str(file)}, "Done.", file)
        ui.skip()
    return ui, hooks


def _idle(stack: ExitStack, root: Path) -> Terminal:
    ui, hooks = _after_some_steps(stack, root)
    hooks.ask("Stop", last_assistant_message="Done. All tests pass.")
    return ui


def _held(stack: ExitStack, root: Path) -> Terminal:
    ui, hooks = _after_some_steps(stack, root)
    ui.press("\x1d ")
    ui.painted("(?i)pausing")
    call = {"tool_name": "Bash", "tool_input": {"command": "ls"}, "tool_use_id": "held"}
    stack.enter_context(closing(hooks.send("PreToolUse", **call)[1]))
    ui.painted("pending")
    return ui


def _watched(stack: ExitStack, root: Path) -> Terminal:
    generate(root, 1000)
    session = root.with_suffix(".sessions") / "session.jsonl"
    session.parent.mkdir()
    write_session(session, 2_000_000)
    ui = stack.enter_context(cockpit(root, "watch", str(session)))
    ui.painted(" ok")
    return ui


def _hookless(stack: ExitStack, root: Path) -> Terminal:
    generate(root, 1000)
    ui = stack.enter_context(cockpit(root, "run", "--", "hookless"))
    ui.painted("typed:")
    return ui


_SCENES = {"agent idle": _idle, "agent held": _held, "watch": _watched, "no hooks": _hookless}


def _used(processes: list[psutil.Process]) -> float:
    """With that of the children that they have waited for."""
    return sum(sum(process.cpu_times()[:4]) for process in processes)


def _wait(screens: list[Terminal], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        for screen in screens:
            screen.skip(0.05)


def run(folder: Path) -> list[Result]:
    with ExitStack() as stack:
        screens = [start(stack, folder / start.__name__) for start in _SCENES.values()]
        pairs = [*map(both, screens)]
        _wait(screens, SETTLING)
        start, before = time.monotonic(), [*map(_used, pairs)]
        _wait(screens, SECONDS)
        took = time.monotonic() - start
        return [
            Result(f"processor time / time, {name}", _used(pair) - used, took, 0.01)
            for name, pair, used in zip(_SCENES, pairs, before, strict=True)
        ]
