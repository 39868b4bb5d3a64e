"""Runs one command under the probes, with no clean room around it."""

import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from stepwatch.cleanroom.probing import Focus, Probing
from stepwatch.ecosystems.reports import by_id


@dataclass
class Probed:
    exit_code: int
    output: str
    reports: list
    watched: object

    @property
    def tests(self):
        return by_id(self.reports)

    @property
    def statuses(self):
        return {id: str(test.status) for id, test in self.tests.items()}


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


def probed(root, command, *, only=None, junit="", coverage="", **focus):
    with tempfile.TemporaryDirectory(prefix="the probes ") as folder:
        probing, started = Probing(Path(folder), root, Focus(only, **focus)), time.time()
        done = subprocess.run(
            ["/bin/sh", "-c", probing.script(command)],
            cwd=root,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        probing.output.write_text(done.stdout)
        reports = probing.reports(command, started, junit)
        return Probed(done.returncode, done.stdout, reports, probing.watched(started, coverage))
