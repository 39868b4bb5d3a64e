"""What `stepwatch log` costs on a long Claude Code session, against only parsing its lines.

Each time is that of a whole process, the best of five. stepwatch keeps no cache of a session.
"""

import json
import os
import subprocess
import sys
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from benchmarks.installed import install
from benchmarks.results import Result, shuffled
from benchmarks.session import write_session

SIZE, MEMORY, ROUNDS = 100_000_000, 150_000_000, 5
MAX_RATIO = 1.9
_LOOP = "import json, sys\nfor line in open(sys.argv[1], encoding='utf-8'): json.loads(line)"
# A process starts out with the peak memory of its parent, so the parent has to be small.
_METER = """
import resource, subprocess, sys, time
began = time.perf_counter()
subprocess.run(sys.argv[1:], check=True)
took, peak = time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
print(took, peak * (1 if sys.platform == "darwin" else 1024), file=sys.stderr)
"""
_LOGS = {"log": ["stepwatch", "log"], "log --json": ["stepwatch", "log", "--json"]}


class _Cost(NamedTuple):
    seconds: float
    memory: float


def _measure(arguments: list[str], folder: Path) -> _Cost:
    """The output is left in `out`."""
    with (folder / "out").open("wb") as out:
        argv = [sys.executable, "-c", _METER, *arguments]
        done = subprocess.run(argv, stdout=out, stderr=subprocess.PIPE, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr)
    return _Cost(*map(float, done.stderr.split()))


def _most_in_forks(arguments: list[str]) -> int:
    """Gives the most memory that a command's forks had of their own. Watching slows them."""
    process, most = psutil.Popen(arguments, stdout=subprocess.DEVNULL), 0
    while process.poll() is None:
        with suppress(psutil.Error):
            most = max(most, sum(fork.memory_full_info().uss for fork in process.children()))
    return most


def _costs(folder: Path, size: int, *, repeating: bool = False) -> dict[str, _Cost]:
    session = folder / "session.jsonl"
    steps = write_session(session, size, repeating=repeating)
    _measure([*_LOGS["log --json"], str(session)], folder)
    document = json.loads((folder / "out").read_bytes())
    if len(document["steps"]) != steps or document["skipped"] or not document["claims"]:
        raise RuntimeError(f"log did not read the session's {steps} steps and its claims")
    os.sync()
    sides, costs = _LOGS | {"loop": ["python", "-c", _LOOP]}, defaultdict(list)
    for _ in range(ROUNDS):
        for side in shuffled(sides):
            costs[side].append(_measure([*sides[side], str(session)], folder))
    best = {}
    for side, runs in costs.items():
        memory = max(each.memory for each in runs) + _most_in_forks([*sides[side], str(session)])
        best[side] = _Cost(min(each.seconds for each in runs), memory)
    return best


def run(folder: Path) -> list[Result]:
    os.environ["PATH"] = f"{install(folder)}{os.pathsep}{os.environ['PATH']}"
    long, short = _costs(folder, SIZE), _costs(folder, SIZE // 10)
    repeated, results = _costs(folder, SIZE, repeating=True), []
    for name in _LOGS:
        seconds, again = long[name].seconds, repeated[name].seconds
        results += [
            Result(f"{name} of 100 MB / json.loads", seconds, long["loop"].seconds, MAX_RATIO),
            Result("  of 10 MB ten times over", again, repeated["loop"].seconds, MAX_RATIO),
            Result("  peak memory / its limit", long[name].memory, MEMORY, 1, "bytes"),
            Result("  100 MB / 10 MB", seconds, short[name].seconds, 11),
        ]
    return results
