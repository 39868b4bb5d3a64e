"""One real project: its tests in place, stepwatch on it, and defects to plant in it."""

import json
import os
import random
import subprocess
import sys
import time
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from stepwatch.ecosystems.defects import defects
from stepwatch.ecosystems.patches import DefectKind


class Ran(NamedTuple):
    seconds: float
    exit_code: int | None
    """None if it ran out of time."""
    output: str


@dataclass
class RealProject:
    root: Path
    scratch: Path
    tests: str
    source: str
    commits: int = 0
    lcov: str = ""
    since: str = ""
    slow: bool = False
    testmon: str = ""
    culprit: bool = False

    @property
    def name(self) -> str:
        return self.root.name

    def sh(self, command: str, timeout: float = 900) -> Ran:
        env = os.environ | {"STEPWATCH_HOME": str(self.scratch / "state")}
        words = ["timeout", "-k", "5", str(timeout), "sh", "-c", command]
        began = time.monotonic()
        done = subprocess.run(
            words, cwd=self.root, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True
        )
        exit_code = None if done.returncode == 124 else done.returncode
        return Ran(time.monotonic() - began, exit_code, done.stdout)

    def git(self, words: str) -> str:
        done = self.sh(f"git {words}")
        assert done.exit_code == 0, f"git {words} failed in {self.name}"
        return done.output.strip()

    def verify(self, flags: str = "", timeout: float = 900) -> tuple[float, dict[str, Any]]:
        """Gives the time of `stepwatch verify` with no config, and its document."""
        done = self.sh(
            f"{Path(sys.executable).with_name('stepwatch')} verify --json {flags}", timeout
        )
        return done.seconds, json.loads(done.output or "{}")

    @contextmanager
    def edited(self, files: dict[Path, str]) -> Iterator[None]:
        """Gives some files other texts for a while."""
        before = {file: file.read_bytes() if file.exists() else None for file in files}
        try:
            for file, text in files.items():
                file.write_bytes(text.encode())
            yield
        finally:
            for file, data in before.items():
                file.unlink() if data is None else file.write_bytes(data)

    def planted(self, seed: int = 0) -> Iterator[tuple[str, dict[Path, str]]]:
        """Yields defects in functions, each with its place, at seeded lines of the source."""
        chance = random.Random(seed)
        files = [file for file in sorted(self.root.glob(self.source)) if "test" not in file.name]
        texts = {file: file.read_bytes().decode() for file in files}
        for _ in range(200):
            file = chance.choices(files, [len(texts[file]) for file in files])[0]
            line = chance.randrange(texts[file].count("\n")) + 1
            found = defects(file.name, texts[file], [line])
            for defect in [one for one in found if one.kind != DefectKind.BROKEN_IMPORT][:1]:
                yield f"{file.name}:{defect.line}", {file: defect.text}


def projects_in(folder: Path, names: list[str], scratch: Path) -> list[RealProject]:
    tables = tomllib.loads((folder / "projects.toml").read_text())
    return [RealProject(folder / name, scratch, **tables[name]) for name in names or tables]
