"""Writes a report in the format that `ecosystems/reports.py` reads."""

from __future__ import annotations

import json
import os
import re
import time
from typing import Any

_VARIABLE = "STEPWATCH_REPORTS"
_MAX_OUTPUT = 8000
# Tests patch these, and a report must still get out.
_write, _getpid, _dumps = os.write, os.getpid, json.dumps


class ReportFile:
    """One runner's report. Only one can be open, so a runner that a test starts is not counted."""

    def __init__(self, runner: str) -> None:
        self._folder = os.environ.pop(_VARIABLE)
        self._root = os.path.realpath(os.environ.get("STEPWATCH_ROOT", "."))
        self._pid, self.is_red = _getpid(), False
        self._file = os.path.join(self._folder, f"{time.time_ns()}-{self._pid}.jsonl")
        self._handle = os.open(self._file, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o644)
        self.only: list[dict[str, str]] | None = None
        """The tests that are wanted, if not all are."""
        if os.path.exists(os.path.join(self._folder, "only.json")):
            with open(os.path.join(self._folder, "only.json"), encoding="utf-8") as wanted:
                self.only = json.load(wanted)
        self.add(runner=runner)

    @classmethod
    def open(cls, runner: str) -> ReportFile | None:
        return cls(runner) if os.environ.get(_VARIABLE) else None

    def relative(self, path: str) -> str:
        """Gives a path from the project's root."""
        inside = os.path.relpath(os.path.realpath(path), self._root)
        return "" if inside == "." else inside

    def add(self, **fields: Any) -> None:
        """Writes one line, unless this is a process that a test has forked."""
        if _getpid() == self._pid:
            line = _dumps(fields, ensure_ascii=False).encode("utf-8", "replace") + b"\n"
            while line:
                line = line[_write(self._handle, line) :]

    def test(
        self, id: str, status: str, file: str, name: str = "", output: str = "", part: str = ""
    ) -> None:
        self.is_red = self.is_red or status in ("failed", "broken")
        if len(output) > _MAX_OUTPUT:
            output = f"{output[: _MAX_OUTPUT // 4]}\n…\n{output[-_MAX_OUTPUT * 3 // 4 :]}"
        parts = []
        if part:  # An address or the room's path would differ from run to run.
            parts.append(re.sub(r"0x[0-9a-f]{6,}", "0x", part).replace(self._root, "")[:300])
        test = {"id": id, "status": status, "file": file, "name": name}
        self.add(test=dict(test, output=output, parts=parts))

    @property
    def lets_go_on(self) -> bool:
        """Whether the runner is to exit with 0 although tests fail, so that the next stage runs."""
        return self.is_red and bool(os.environ.get("STEPWATCH_LENIENT"))

    def discard(self) -> None:
        os.unlink(self._file)

    def close(self, finished: bool) -> None:
        self.add(finished=finished)
        os.close(self._handle)
        os.environ[_VARIABLE] = self._folder
