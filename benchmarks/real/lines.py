"""How far the proof's changed lines agree with coverage.py, c8 and Go's own cover.

It compares each changed line that the other tool speaks of, in the files that `source` names.
"""

import re
from collections.abc import Iterator

from benchmarks.real.project import RealProject
from benchmarks.results import Result

_GO_BLOCK = re.compile(r"^\S*?([^/\s]+\.go):(\d+)\.\d+,(\d+)\.\d+ \d+ (\d+)$", re.MULTILINE)
_HAS_NO_CODE = re.compile(r"\W*(?:else\W*)?$|\s*(?://|/\*|\*|#|func |case |default:)")
"""Go's blocks begin at the end of a `func` or `case` line, which is itself no statement."""


def run(projects: list[RealProject]) -> list[Result]:
    compared = differing = 0
    for project in (one for one in projects if one.lcov):
        theirs = _their_lines(project)
        proof = project.verify(f"--against git:{project.since}")[1]["proof"]
        assert proof, f"{project.name} has no proof"
        untested = {(one["path"], line) for one in proof["untested"] for line in one["lines"]}
        lines = [line for line in _changed_lines(project) if line in theirs]
        others = [line for line in lines if theirs[line] == (line in untested)]
        missed = sum(not theirs[line] for line in lines)
        print(f"{project.name}: {len(lines)} lines, {missed} not run, {len(others)} differ")
        print(f"    {proof['status']}, {proof['ran']} of {proof['lines']}; {proof['note']}")
        for path, number in others[:20]:
            print(f"    {path}:{number} {'ran' if theirs[path, number] else 'did not run'}")
        compared, differing = compared + len(lines), differing + len(others)
    return [Result("lines that differ / lines compared", differing, compared, 0.02, "count")]


def _changed_lines(project: RealProject) -> Iterator[tuple[str, int]]:
    for file in sorted(project.root.glob(project.source)):
        path = str(file.relative_to(project.root))
        text = file.read_text().split("\n")
        diff = project.git(f"diff -U0 {project.since} -- {path}") if "test" not in file.name else ""
        for start, count in re.findall(r"^@@ \S+ \+(\d+)(?:,(\d+))?", diff, re.MULTILINE):
            numbers = range(int(start), int(start) + int(count or 1))
            yield from ((path, n) for n in numbers if not _HAS_NO_CODE.match(text[n - 1]))


def _their_lines(project: RealProject) -> dict[tuple[str, int], bool]:
    """Gives, by a path and a line, whether the other tool saw it run."""
    report = project.scratch / f"{project.name}.lcov"
    project.sh(project.lcov.replace("{}", str(report)))
    text = report.read_text()
    ran: dict[tuple[str, int], bool] = {}
    for name, first, last, count in _GO_BLOCK.findall(text):
        for number in range(int(first), int(last) + 1):
            ran[name, number] = ran.get((name, number), False) or count != "0"
    path = ""
    for row in text.split("\n"):
        if row.startswith("SF:"):
            path = row[3:].removeprefix(f"{project.root}/")
        elif row.startswith("DA:"):
            number, count = row[3:].split(",")[:2]
            ran[path, int(number)] = count != "0"
    return ran
