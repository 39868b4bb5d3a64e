"""How soon the steps of a 100 MB session are on the screen, against an empty Textual app."""

import subprocess
from collections import defaultdict
from contextlib import closing
from pathlib import Path
from statistics import median

from benchmarks.installed import install
from benchmarks.results import Result, shuffled
from benchmarks.session import write_session
from benchmarks.stand_in import cockpit
from benchmarks.terminal import EMPTY_APP, Terminal
from benchmarks.trees import generate
from stepwatch.store.project import Project

SIZE, ROUNDS, KEYS = 100_000_000, 9, 6
_STEP = r"(?:read|write|run|find|plan) .*? ok"
_CURSOR = "▸"


def _keys_while_reading(ui: Terminal) -> float:
    """The slowest of a few, each timed until the cursor is painted in its new row."""
    times = []
    for _ in range(KEYS):
        ui.skip(0.1)
        start = ui.press("j")
        times.append(ui.painted(_CURSOR) - start)
    return max(times)


def run(folder: Path) -> list[Result]:
    programs, root, session = install(folder), folder / "project", folder / "session/long.jsonl"
    stepwatch = str(programs / "stepwatch")
    generate(root, 100)
    session.parent.mkdir()
    write_session(session, SIZE)
    times = defaultdict(list)

    def watch() -> None:
        with cockpit(root, "watch", str(session), program=[stepwatch]) as ui:
            times["watch"].append(ui.painted(_STEP) - ui.started_at)
            subprocess.run([stepwatch, "stop"], cwd=root, capture_output=True)

    watch()
    sources = {"session": session, "journal": Project(root).journals()[0]}
    for number in range(ROUNDS):
        for side in shuffled(("empty", *sources)):
            if side == "empty":
                with closing(Terminal([str(programs / "python"), *EMPTY_APP], root)) as empty:
                    times[side].append(empty.painted("typed:") - empty.started_at)
                continue
            with closing(Terminal([stepwatch, "replay", str(sources[side])], root)) as ui:
                times[side].append(ui.painted(_STEP) - ui.started_at)
                if side == "session":
                    times["keys"].append(_keys_while_reading(ui))
        if number % 4 == 3:
            watch()
    took = {side: median(samples) for side, samples in times.items()}
    return [
        Result("first screen of 100 MB / empty app's", took["session"], took["empty"], 2),
        Result("  of a journal of its steps", took["journal"], took["empty"], 2),
        Result("  under watch", took["watch"], took["empty"]),
        Result("  slowest key meanwhile / its limit", took["keys"], 0.1, 1),
    ]
