"""How soon a planted defect is confirmed red, and what a green with proof costs, on slow suites."""

import os
import re
from dataclasses import replace
from itertools import islice
from statistics import mean, median

from benchmarks.real.project import RealProject
from benchmarks.results import Result
from tests.verify.test_early_red import HARD_TO_SELECT, HARD_TO_SELECT_START

DEFECTS = int(os.environ.get("DEFECTS", "7"))
_NEW_TEST = "\n\ndef test_added_for_the_benchmark():\n    assert 1 + 1 == 2\n"


def run(projects: list[RealProject]) -> list[Result]:
    results = []
    for project in (one for one in projects if one.slow):
        project.sh(project.tests)  # It fills the caches that a user's suite has.
        suite = project.sh(project.tests).seconds
        assert project.verify()[1]["verdict"] == "pass", f"{project.name} does not pass"
        results += _greens(project, suite) + _reds(project, suite)
    with_testmon = next((one for one in projects if one.testmon), None)
    return results + (_hard_cases(with_testmon) if with_testmon else [])


def _hard_cases(lender: RealProject) -> list[Result]:
    """Counts the failures that each tool misses, in a scratch project with another's pytest."""
    project = replace(lender, root=lender.scratch / "hard-cases")
    for name, text in HARD_TO_SELECT_START.items():
        (project.root / name).parent.mkdir(parents=True, exist_ok=True)
        (project.root / name).write_text(text)
    project.git("init -q && git add -A && git -c user.name=A -c user.email=a@b commit -qm Start")
    python = lender.root / lender.tests.split()[0]
    testmon = project.testmon.replace(lender.tests.split()[0], f"{python} -B")
    flags = f"--fail-fast --check '{python} -m pytest'"
    assert project.verify(flags)[1]["verdict"] == "pass"
    ours = theirs = 0
    for files in HARD_TO_SELECT.values():
        assert project.sh(f"rm -f .testmondata*; {testmon}").exit_code == 0
        with project.edited({project.root / name: text for name, text in files.items()}):
            theirs += project.sh(testmon).exit_code != 1
            ours += project.verify(flags)[1]["verdict"] != "fail"
    cases = len(HARD_TO_SELECT)
    return [
        Result("failures that stepwatch misses / hard cases", ours, cases, 0, "count"),
        Result("that pytest-testmon misses / hard cases", theirs, cases, None, "count"),
    ]


def _greens(project: RealProject, suite: float) -> list[Result]:
    """Times a harmless edit of one function: alone, with a new test, and with an edited test."""
    version = project.sh(f"{project.tests.split()[0]} -c 'import sys; print(sys.version_info[1])'")
    target = 1.4 if int(version.output) >= 12 else 2.0
    source = max(project.root.glob(project.source), key=lambda file: file.stat().st_size)
    edit = {
        source: re.sub(r"(?m)^( +)(return \w.*)$", r"\1_ = 0\n\1\2", source.read_text(), count=1)
    }
    test = min(project.root.glob("tests/test_*.py"), key=lambda file: file.stat().st_size)
    cases = {
        "a green with proof": (edit, target),
        "with a new test": (edit | {test: test.read_text() + _NEW_TEST}, target),
        "with an edited test": (
            edit | {test: f"{test.read_text()}\nprint(end='')\n"},
            target + 1.2,
        ),
    }
    results = []
    for name, (files, most) in cases.items():
        with project.edited(files):
            seconds, document = project.verify()
        assert document["verdict"] == "pass", document
        print(
            f"{project.name}: {name}: {seconds:.1f} s of {suite:.1f}, {document['proof']['status']}"
        )
        results.append(Result(f"{project.name}: {name} / the suite", seconds, suite, most))
    return results


def _reds(project: RealProject, suite: float) -> list[Result]:
    """Times the first seeded defects that `-x` catches."""
    project.verify()
    if project.testmon:
        project.sh(project.testmon)
        project.sh(f"cp .testmondata {project.scratch}/testmon")
    ours, stopping, selecting = [], [], []
    for place, files in islice(project.planted(seed=1), 4 * DEFECTS):
        with project.edited(files):
            first = project.sh(f"{project.tests} -x", 2 * suite)
            if not first.exit_code:
                continue
            seconds, document = project.verify("--fail-fast")
            assert document["verdict"] == "fail", f"{place} is {document['verdict']}"
            if project.testmon:
                selecting.append(project.sh(f"{project.testmon} -x").seconds)
                project.sh(f"cp {project.scratch}/testmon .testmondata")
        ours.append(seconds)
        stopping.append(first.seconds)
        print(
            f"{project.name}: {place}: {seconds:.1f} s, -x {first.seconds:.1f} s, {selecting[-1:]}"
        )
        if len(ours) == DEFECTS:
            break
    project.sh("rm -f .testmondata*")
    name = f"{project.name}: a confirmed red"
    results = [
        Result(f"{name}, median / the suite", median(ours), suite, 0.1),
        Result(f"{name}, mean / that of -x", mean(ours), mean(stopping), 0.5),
    ]
    if selecting:
        results.append(
            Result(f"{name}, mean / pytest-testmon's first", mean(ours), mean(selecting))
        )
    return results
