"""How soon the cockpit paints a key's echo and a finished step, against an empty Textual app."""

import re
import sys
from contextlib import closing
from pathlib import Path
from statistics import median

from benchmarks.results import Result, shuffled
from benchmarks.stand_in import Hooks, cockpit
from benchmarks.terminal import EMPTY_APP, Terminal
from benchmarks.trees import generate

ROUNDS, WARM_UP = 60, 5


def _step_to_paint(ui: Terminal, hooks: Hooks, file: Path, number: int) -> tuple[float, float]:
    """The times until the row says "ok", and until the diff shows the line that was removed."""
    text = file.read_text().replace(f"before_{number}_", f"after_{number}_")
    call = {
        "tool_name": "Write",
        "tool_input": {"file_path": str(file), "content": text},
        "tool_use_id": f"call_{number}",
    }
    mark = r"(?:\S+ )?"  # The warning about unverified changes may be painted along with the row.
    row, removed = rf"write {re.escape(file.name)} +{mark}ok", f"before_{number}_"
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
    root = folder / "project"
    sources = generate(root, 1000)
    files = [root / f"file{number}.py" for number in range(WARM_UP + ROUNDS)]
    for number, file in enumerate(files):
        file.write_text(f"before_{number}_ = True\n{sources[number].read_text()}")
    with (
        closing(Terminal([sys.executable, *EMPTY_APP], root)) as empty,
        cockpit(root, "run", "--", "claude") as ui,
    ):
        for terminal in (empty, ui):
            terminal.painted("typed:")
        hooks = Hooks(root)
        hooks.begin_turn()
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
