"""A second `stats` over 1,000 unchanged sessions, against the first."""

import json
import os
import shutil
import subprocess
import time
from pathlib import Path
from statistics import median

from benchmarks.installed import install
from benchmarks.results import Result

_SESSIONS, _ROUNDS = 1000, 5
_SAMPLES = Path(__file__).parents[1] / "sample_sessions"


def _timed(stepwatch: Path, sessions: Path) -> tuple[float, dict]:
    start = time.perf_counter()
    argv = [stepwatch, "stats", "--json", sessions]
    printed = subprocess.run(argv, check=True, capture_output=True).stdout
    return time.perf_counter() - start, json.loads(printed)


def run(folder: Path) -> list[Result]:
    """The sessions are the samples in turn. They are short, which is the hard case."""
    stepwatch = install(folder) / "stepwatch"
    (sessions := folder / "sessions").mkdir()
    samples = sorted(_SAMPLES.glob("*.jsonl"))
    for number in range(_SESSIONS):
        shutil.copy(samples[number % len(samples)], sessions / f"{number}.jsonl")
    first, second = [], []
    for _ in range(_ROUNDS):
        shutil.rmtree(os.environ["STEPWATCH_HOME"], ignore_errors=True)
        (cold, found), (warm, again) = (_timed(stepwatch, sessions) for _ in range(2))
        if found != again or found["runs"] != _SESSIONS:
            raise RuntimeError(f"stats counted {found['runs']} runs, or its cache changed a figure")
        first.append(cold)
        second.append(warm)
    return [
        Result("a second stats of 1,000 sessions / the first", median(second), median(first), 0.1)
    ]
