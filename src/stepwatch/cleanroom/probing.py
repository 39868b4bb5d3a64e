"""Puts the probes around one check's command, and reads what they leave."""

import os
import re
import shlex
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec

from stepwatch.cleanroom import library_paths
from stepwatch.ecosystems.reports import Test, TestReport, read_lines
from stepwatch.ecosystems.runners import RUNNERS
from stepwatch.ecosystems.runners.runner import Traces

INSIDE = ".stepwatch-probes"
"""The probes' folder where it has to lie in the copy, since a container sees nothing else."""

_PROBES = Path(__file__).parents[1] / "ecosystems/probes"
_ALSO_NAMED = {"python": ("python3", "pytest")}
# A stand-in for a program that is not installed would hide that from `command -v`.
_PRELUDE = """\
export STEPWATCH_ROOT="$PWD" STEPWATCH_PROBES={probes} STEPWATCH_REPORTS={reports} CI=1
for stand_in in "$STEPWATCH_PROBES"/bin/*; do
command -v "${{stand_in##*/}}" >/dev/null || rm -f "$stand_in"; done
export PATH="$STEPWATCH_PROBES/bin:$PATH"
"""


@dataclass(frozen=True)
class Probing:
    folder: Path
    """A new one, for one run of one check."""
    root: Path
    """The copy of the project, where the check starts."""
    keeps_library_paths: bool = False

    def script(self, command: str, only: Sequence[Test] | None = None) -> str:
        """For `sh -c`. It relies on no variable from outside, so it works through `wrap` too."""
        probes, reports = self.folder / "probes", self.folder / "reports"
        shutil.copytree(_PROBES, probes, ignore=shutil.ignore_patterns("__pycache__"))
        for name, others in _ALSO_NAMED.items():
            for other in others:
                shutil.copy(probes / "bin" / name, probes / "bin" / other)
        for program in (probes / "real", *(probes / "bin").iterdir()):
            program.chmod(0o755)
        if self.keeps_library_paths:
            library_paths.pass_through(probes / "bin")
        (probes / "bin/.stepwatch-stand-ins").touch()
        reports.mkdir()
        reports.chmod(0o777)  # A container may run as another user.
        lines = [_PRELUDE.format(probes=self._word(probes), reports=self._word(reports))]
        lines += [runner.prelude for runner in RUNNERS]
        if only is not None:
            (reports / "only.json").write_bytes(msgspec.json.encode(only))
            lines += [runner.select(only) for runner in RUNNERS if runner.select]
        command = re.sub(r"(?<![\w$])PYTHONPATH=", r'\g<0>"$STEPWATCH_PROBES"/python:', command)
        return "\n".join([*filter(None, lines), command])

    def _word(self, path: Path) -> str:
        if path.is_relative_to(self.root):
            return f'"$PWD"/{shlex.quote(os.path.relpath(path, self.root))}'
        return shlex.quote(str(path))

    def reports(self, command: str, started: float, junit: str = "") -> list[TestReport]:
        """May raise `Garbled`."""
        traces = Traces(self.folder / "reports", self.root, command, started, junit)
        found = [read_lines(file) for file in sorted(traces.reports.glob("*.jsonl"))]
        return found + [r for runner in RUNNERS if runner.read for r in runner.read(traces)]
