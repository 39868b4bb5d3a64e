"""Whether the verdict with no config agrees with the tests in place, and catches a planted bug."""

from itertools import islice

from benchmarks.real.project import RealProject
from benchmarks.results import Result

_MAX_TRIES = 6


def run(projects: list[RealProject]) -> list[Result]:
    disagreeing = missed = 0
    for project in projects:
        in_place = project.sh(project.tests)
        _, document = project.verify()
        expected = "pass" if in_place.exit_code == 0 else "no_worse"
        disagreeing += document.get("verdict") != expected
        place, verdict = _with_a_bug(project, in_place.seconds)
        missed += verdict != "fail"
        checks = "; ".join(f"{one['run']} ({one['runner']})" for one in document.get("checks", ()))
        print(
            f"{project.name}: in place exit {in_place.exit_code} in {in_place.seconds:.1f} s,",
            end=" ",
        )
        print(f"{document.get('verdict')} by {checks}; with a bug at {place}: {verdict}")
        for note in document.get("notes", ()):
            print(f"    note: {note}")
    return [
        Result("verdicts that disagree / projects", disagreeing, len(projects), 0, "count"),
        Result("planted bugs that are not `fail` / projects", missed, len(projects), 0, "count"),
    ]


def _with_a_bug(project: RealProject, seconds: float) -> tuple[str, str | None]:
    """Plants defects until one is `fail`. One that is not must not fail in place either."""
    usual = project.sh(project.tests).exit_code if seconds < 5 else 0
    for place, files in islice(project.planted(), _MAX_TRIES):
        with project.edited(files):
            _, document = project.verify("--fail-fast", timeout=30 + 6 * seconds)
            verdict = document.get("verdict")
            if verdict == "fail":
                return place, verdict
            if verdict and project.sh(project.tests, 10 + 3 * seconds).exit_code != usual:
                return place, verdict
    return "no place", None
