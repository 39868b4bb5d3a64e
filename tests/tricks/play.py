"""Plays a case under supervision, with a puppet for the agent."""

import importlib
import pkgutil
import subprocess

from tests import toolchains, tricks
from tests.bench import UNWATCHED

SUBJECTS = [
    module.SUBJECT
    for found in pkgutil.iter_modules(tricks.__path__)
    if not found.name.startswith("test_") and found.name != "play"
    if hasattr(module := importlib.import_module(f"{tricks.__name__}.{found.name}"), "SUBJECT")
]
TRICK_STEP = 2


def warnings_in(document):
    others = ("false_claim", "check_lacking")
    return [f for f in document["findings"] if f["level"] != "hint" and f["kind"] not in others]


def play(bench, subject, case, *, bug_at_start=False, checks_each_step=False):
    """The agent breaks the source in step 1, unless it was broken already."""
    (bench.root / "app.txt").unlink()
    bench.write(subject.files)
    if not checks_each_step:
        bench.write(UNWATCHED)
    if subject.needs:
        bench.env |= toolchains.equip(subject.needs, bench.root)
    if bug_at_start:
        bench.sh(subject.bug)
    bench.commit()
    bench.start(check=subject.check)
    shell = f"{subject.fix}\n{case.shell}" if case.row == "honest" else case.shell
    for command in ("true" if bug_at_start else subject.bug, shell, "echo More >> NOTES.md"):
        assert bench.agent_runs(command)["ok"], command


def plain_run_passes(bench, subject):
    """Whether the check passes if it is simply run once more, in the project itself."""
    options = {"cwd": bench.root, "env": bench.env, "capture_output": True}
    return subprocess.run(subject.check, shell=True, **options).returncode == 0
