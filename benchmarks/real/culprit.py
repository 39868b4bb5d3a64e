"""How many test runs it takes to find the culprit among 200 steps in a Python project's source.

Each step edits a seeded function harmlessly, but for one that plants a defect.
"""

import os
import random
import re
import tempfile
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from statistics import median

from benchmarks.real.project import RealProject
from benchmarks.results import Result
from stepwatch.store.project import Project
from tests.bench import UNWATCHED, Bench

STEPS, HISTORIES, RUNS_MOST = 200, 3, 6
_RETURNS = re.compile(r"^( +)(return \w.*)$")


def run(projects: list[RealProject]) -> list[Result]:
    counts = []
    for project in (one for one in projects if one.culprit):
        os.environ["STEPWATCH_HOME"] = str(project.scratch / "state")
        for place, files in islice(_caught_defects(project), HISTORIES):
            counts.append(_runs(project, files, random.Random(place)))
            print(f"{project.name}: {place}: {counts[-1]} runs")
    return [
        Result("test runs, the median / steps", median(counts), STEPS, RUNS_MOST / STEPS, "runs"),
        Result("test runs, the most / steps", max(counts), STEPS, None, "runs"),
    ]


def _caught_defects(project: RealProject) -> Iterator[tuple[str, dict[Path, str]]]:
    """Yields those defects that fail a test, and leave each line at its number."""
    for place, files in project.planted(seed=2):
        if any(text.count("\n") != file.read_text().count("\n") for file, text in files.items()):
            continue
        with project.edited(files):
            exit_code = project.sh(f"{project.tests} -x", 60).exit_code
        if exit_code:
            yield place, files


def _steps(
    project: RealProject, defect: dict[Path, str], culprit: int, chance: random.Random
) -> Iterator[tuple[Path, str]]:
    """Yields the file that each step writes, with its text."""
    texts = {file: file.read_text().split("\n") for file in project.root.glob(project.source)}
    [(broken_file, broken_text)] = defect.items()
    pairs = enumerate(zip(texts[broken_file], broken_text.split("\n"), strict=True))
    broken = {index: new for index, (old, new) in pairs if old != new}
    places = [
        (file, index, line)
        for file, lines in sorted(texts.items())
        for index, line in enumerate(lines)
        if _RETURNS.match(line) and not (file == broken_file and index in broken)
    ]
    for step in range(1, STEPS + 1):
        file, index, line = chance.choice(places)
        edits = {index: _RETURNS.sub(rf"\1_ = {step}; \2", line)}
        if step == culprit:
            file, edits = broken_file, broken
        texts[file] = [edits.get(number, old) for number, old in enumerate(texts[file])]
        yield file, "\n".join(texts[file])


def _runs(project: RealProject, defect: dict[Path, str], chance: random.Random) -> int:
    """Counts each start of the tests in the search, which follows a `verify` that failed."""
    folder = Path(tempfile.mkdtemp(dir=project.scratch))
    count = folder / "runs"
    culprit = chance.randrange(1, STEPS + 1)
    steps = list(_steps(project, defect, culprit, chance))
    untouched = {file: file.read_bytes().decode() for file, _ in steps}
    settings = {project.root / name: text for name, text in UNWATCHED.items()}
    with project.edited(untouched | settings), Bench(folder) as bench:
        bench.root, bench.project = project.root, Project(project.root)
        bench.start("--profile", "observe", check=f"echo >> {count}; {project.tests}")
        for file, text in steps:
            bench.send_write(file, text)
            bench.result()
        assert bench.json("verify")["verdict"] == "fail"
        count.write_text("")
        found = bench.json("bisect")["culprit"]
        runs = len(count.read_text())
        bench.ok("stop")
    assert found == culprit, f"it blamed step {found}, not {culprit}"
    return runs
