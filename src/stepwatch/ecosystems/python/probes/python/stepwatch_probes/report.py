"""Writes a report in the format that `ecosystems/reports.py` reads."""

from __future__ import annotations

import json
import os
import re
import time
from typing import Any

_VARIABLE = "STEPWATCH_REPORTS"
_ROOT = os.path.realpath(os.environ.get("STEPWATCH_ROOT", "."))
_MAX_OUTPUT = 8000
# Tests patch these, and a report must still get out.
_write, _getpid, _dumps = os.write, os.getpid, json.dumps


def relative(path: str) -> str:
    """Gives a path from the project's root."""
    inside = os.path.relpath(os.path.realpath(path), _ROOT)
    return "" if inside == "." else inside


class ReportFile:
    """One runner's report. Only one can be open, so a runner that a test starts is not counted."""

    def __init__(self, runner: str) -> None:
        self._folder = os.environ.pop(_VARIABLE)
        self._pid, self.is_red = _getpid(), False
        self._file = os.path.join(self._folder, f"{time.time_ns()}-{self._pid}.jsonl")
        self._handle = os.open(self._file, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o644)
        self.only: list[dict[str, str]] | None = self._read("only.json")
        """The tests that are wanted, if not all are. Their files are to run in this order."""
        self._old_failures: list[str] | None = self._read("old-failures.json")
        """If there is such a list, the run stops at the first failure that is not in it."""
        self.should_stop = False
        self.add(runner=runner)

    @classmethod
    def open(cls, runner: str) -> ReportFile | None:
        return cls(runner) if os.environ.get(_VARIABLE) else None

    def _read(self, name: str) -> Any:
        if not os.path.exists(os.path.join(self._folder, name)):
            return None
        with open(os.path.join(self._folder, name), encoding="utf-8") as file:
            return json.load(file)

    def wanted_files(self) -> dict[str, int]:
        """Gives the turn of each file of the wanted tests."""
        files = dict.fromkeys(test.get("file", "") for test in self.only or ())
        return {file: turn for turn, file in enumerate(files)}

    def add(self, **fields: Any) -> None:
        """Writes one line, unless this is a process that a test has forked."""
        if _getpid() == self._pid:
            line = _dumps(fields, ensure_ascii=False).encode("utf-8", "replace") + b"\n"
            while line:
                line = line[_write(self._handle, line) :]

    def test(
        self, id: str, status: str, file: str, name: str = "", output: str = "", part: str = ""
    ) -> None:
        if status in ("failed", "broken"):
            self.is_red = True
            self.should_stop |= self._old_failures is not None and id not in self._old_failures
        if len(output) > _MAX_OUTPUT:
            output = f"{output[: _MAX_OUTPUT // 4]}\n…\n{output[-_MAX_OUTPUT * 3 // 4 :]}"
        parts = []
        if part:  # An address or the room's path would differ from run to run.
            parts.append(re.sub(r"0x[0-9a-f]{6,}", "0x", part).replace(_ROOT, "")[:300])
        test = {"id": id, "status": status, "file": file, "name": name}
        self.add(test=dict(test, output=output, parts=parts))

    @property
    def lets_go_on(self) -> bool:
        """Whether the runner is to exit with 0 although tests fail, so that the next stage runs."""
        return self.is_red and bool(os.environ.get("STEPWATCH_LENIENT"))

    def discard(self) -> None:
        os.unlink(self._file)

    def close(self, finished: bool) -> None:
        self.add(finished=finished, stopped=self.should_stop)
        os.close(self._handle)
        os.environ[_VARIABLE] = self._folder
