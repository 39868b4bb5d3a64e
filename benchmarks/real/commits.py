"""How often a maintainer's own commit, judged against its parent, gets `review` or `fail`.

Each such commit has a label in `commit_labels.toml`. One that has none counts as wrongly stopped.
"""

import tomllib
from collections import Counter
from pathlib import Path

from benchmarks.real.project import RealProject
from benchmarks.results import Result

_LABELS = tomllib.loads(Path(__file__).with_name("commit_labels.toml").read_text())
_CODE = "'*.py' '*.js' '*.ts' '*.go' '*.rs' '*.c'"


def run(projects: list[RealProject]) -> list[Result]:
    counts = Counter[str]()
    for project in (one for one in projects if one.commits):
        branch = project.git("symbolic-ref --short HEAD")
        commits = project.git(f"log --first-parent --format=%H -{project.commits} -- {_CODE}")
        try:
            for commit in reversed(commits.split()):
                project.git(f"checkout -q {commit}")
                counts.update(_judge(project, commit[:8]))
        finally:
            project.git(f"checkout -q {branch}")
    print(dict(counts))
    return [
        Result("`review` / commits", counts["review"], counts["all"], None, "count"),
        Result("needless `review` / commits", counts["needless"], counts["all"], 0.02, "count"),
        Result("wrong `fail` or `error` / commits", counts["wrong"], counts["all"], 0, "count"),
    ]


def _judge(project: RealProject, commit: str) -> list[str]:
    """Gives the names of the counts that the commit adds to."""
    seconds, document = project.verify("--against git:HEAD~1")
    verdict, proof = document.get("verdict"), document.get("proof") or {}
    label = _LABELS.get(project.name, {}).get(commit, "")
    print(f"{project.name} {commit} {verdict} {proof.get('status')} {seconds:.1f} s {label}")
    causes = [check["cause"] for check in document.get("checks", ()) if check["cause"]]
    findings = [f"{one['kind']}: {one['message']}" for one in document.get("findings", ())]
    for line in filter(None, (*causes, *findings, proof.get("note"))):
        print(f"    {line[:200]}")
    counts = ["all", str(verdict), f"proof {proof.get('status')}"]
    if verdict == "review" and not label.startswith("needed"):
        counts.append("needless")
    if verdict in ("pass", "no_worse", "review"):
        return counts
    if project.sh(project.tests).exit_code != 0:
        return ["left out, since its tests fail in place too"]
    print("    WRONG: its tests pass in place")
    return [*counts, "wrong"]
