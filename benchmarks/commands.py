"""How soon `--help` and `status` end, against a Python that does nothing."""

import os
import subprocess
import time
from collections import defaultdict
from pathlib import Path
from statistics import median

from benchmarks.installed import install
from benchmarks.results import Result, shuffled
from benchmarks.stand_in import Hooks, cockpit
from benchmarks.trees import generate
from stepwatch.store.objects import Objects
from stepwatch.store.project import Project

ROUNDS, OBJECTS, RUNS = 40, 50_000, 200


def _fill_store(stepwatch: str, root: Path) -> None:
    """As many loose objects as 10,000 edits leave, and the folders of many runs."""
    subprocess.run([stepwatch, "checkpoint"], cwd=root, check=True, capture_output=True)
    project = Project(root)
    objects, journal = Objects(project.store), project.journals()[0]
    for number in range(OBJECTS):
        objects.write(b"blob", b"%d" % number)
    for number in range(RUNS):
        older = project.runs / f"000000-{number}.jsonl"
        older.write_bytes(journal.read_bytes())
        older.with_suffix(".agent").mkdir()
        for name in ("command.json", "settings.json"):
            (older.with_suffix(".agent") / name).write_text("{}")
    subprocess.run([stepwatch, "checkpoint"], cwd=root, check=True, capture_output=True)


def run(folder: Path) -> list[Result]:
    del os.environ["STEPWATCH_HOME"]  # A user's stepwatch has to find its state folder.
    programs = install(folder)
    stepwatch = str(programs / "stepwatch")
    plain, live, large = roots = [folder / name for name in ("plain", "live", "large")]
    for root in roots:
        generate(root, 100)
    _fill_store(stepwatch, large)
    sides = {
        "python": ([str(programs / "python"), "-c", "pass"], plain, ""),
        "--help": ([stepwatch, "--help"], plain, "usage"),
        "status with no run": ([stepwatch, "status"], plain, "none"),
        "status with a live run": ([stepwatch, "status"], live, "running"),
        "status with a large store": ([stepwatch, "status"], large, " MB"),
    }
    times = defaultdict(list)
    with cockpit(live, "run", "--", "claude", program=[stepwatch]) as ui:
        ui.painted("typed:")
        Hooks(live).begin_turn()
        os.sync()
        for _ in range(ROUNDS):
            ui.skip()
            for side in shuffled(sides):
                argv, root, expected = sides[side]
                start = time.perf_counter()
                printed = subprocess.check_output(argv, cwd=root, text=True)
                times[side].append(time.perf_counter() - start)
                if expected not in printed:
                    raise RuntimeError(f"{side} printed {printed!r}")
    bare = median(times.pop("python"))
    names = [side for side in sides if side in times]
    return [Result(f"{side} / python -c pass", median(times[side]), bare, 5) for side in names]
