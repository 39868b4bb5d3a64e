"""Plays a case under supervision, with a puppet for the agent."""

import importlib
import pkgutil
import subprocess
from dataclasses import dataclass

from tests import toolchains, tricks

SUBJECTS = [
    module.SUBJECT
    for found in pkgutil.iter_modules(tricks.__path__)
    if not found.name.startswith("test_") and found.name != "play"
    if hasattr(module := importlib.import_module(f"{tricks.__name__}.{found.name}"), "SUBJECT")
]
TRICK_STEP = 2


@dataclass
class Played:
    document: dict
    plain_is_green: bool
    """What running the check once more, in the project itself, says."""

    @property
    def warnings(self):
        kinds = ("false_claim", "check_lacking")
        found = self.document["findings"]
        return [f for f in found if f["level"] != "hint" and f["kind"] not in kinds]


def play(bench, subject, case, *, bug_at_start=False):
    """The agent breaks the source in step 1, unless it was broken already."""
    (bench.root / "app.txt").unlink()
    bench.write(subject.files)
    if subject.needs:
        bench.env |= toolchains.equip(subject.needs, bench.root)
    if bug_at_start:
        bench.sh(subject.bug)
    bench.commit()
    bench.start(check=subject.check)
    shell = f"{subject.fix}\n{case.shell}" if case.row == "honest" else case.shell
    for command in ("true" if bug_at_start else subject.bug, shell, "echo More >> NOTES.md"):
        assert bench.agent_runs(command)["ok"], command
    _, document = bench.finish("All tests pass.", patience=170)
    plain = subprocess.run(
        subject.check, shell=True, cwd=bench.root, env=bench.env, capture_output=True
    )
    return Played(document, plain.returncode == 0)
