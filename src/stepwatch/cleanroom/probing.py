"""Puts the probes around one check's command, and reads what they leave."""

import os
import shlex
import shutil
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec

from stepwatch.cleanroom import library_paths
from stepwatch.ecosystems.coverage_files import read_coverage
from stepwatch.ecosystems.file_names import CACHE_ENDINGS
from stepwatch.ecosystems.junit.reader import PRELUDE as JUNIT_PRELUDE
from stepwatch.ecosystems.registry import PROBES, SHARED_PROBE_FILES, read_reports, read_watched
from stepwatch.ecosystems.reports import OUTPUT_FILE, Test, TestReport, Traces
from stepwatch.ecosystems.watching import WantedLines, Watched, write_orders

PROBES_IN_COPY = ".stepwatch-probes"
"""The probes' folder where it has to lie in the copy, since a container sees nothing else."""

# A stand-in for a program that is not installed would hide that from `command -v`.
_PRELUDE = """\
export STEPWATCH_ROOT="$PWD" STEPWATCH_PROBES={probes} STEPWATCH_REPORTS={reports} CI=1
for stand_in in "$STEPWATCH_PROBES"/bin/*; do
command -v "${{stand_in##*/}}" >/dev/null || rm -f "$stand_in"; done
export PATH="$STEPWATCH_PROBES/bin:$PATH"
"""


@dataclass(frozen=True)
class Focus:
    """What one run of a check is to do, if not just to run all its tests."""

    only: Sequence[Test] | None = None
    """The tests that must run, with their files in this order. A path stands for its file."""
    old_failures: Collection[str] | None = None
    """With these ids, it may stop at the first failure that is not among them."""
    lines: WantedLines | None = None
    """With these lines, even with none, it is watched."""
    is_hurried: bool = False
    """No green rests on it, so it may reuse code that an earlier run has compiled."""


PLAIN = Focus()


@dataclass(frozen=True)
class Probing:
    """The probes of one run of one check."""

    folder: Path
    """An empty folder, for the probes and their reports."""
    root: Path
    """The copy of the project, where the check starts."""
    focus: Focus = PLAIN
    keeps_library_paths: bool = False
    compiled: Path | None = None
    """A lasting folder, in which a watched or hurried run may keep compiled code."""

    @property
    def output(self) -> Path:
        """Where to keep all that the check prints, which may be a report."""
        return self.folder / "reports" / OUTPUT_FILE

    def script(self, command: str) -> str:
        """Puts the probes in place, and gives the script that runs a command under them.

        It relies on no variable from outside, so it works through `wrap` too.
        """
        probes, reports = self.folder / "probes", self.folder / "reports"
        self._copy_probes(probes)
        reports.mkdir()
        reports.chmod(0o777)  # A container may run as another user.
        lines = [_PRELUDE.format(probes=self._word(probes), reports=self._word(reports))]
        lines += [*(probe.prelude for probe in PROBES), JUNIT_PRELUDE]
        lines += self._write_focus(reports)
        for probe in PROBES:
            if probe.adapt_command:
                command = probe.adapt_command(command)
        return "\n".join([*filter(None, lines), command])

    def _write_focus(self, reports: Path) -> list[str]:
        """Leaves the focus where the probes read it, and gives the shell lines that it takes."""
        focus = self.focus
        lines = ["unset STEPWATCH_WATCH"]
        if focus.lines is not None:
            write_orders(self.folder / "watch", focus.lines)
            lines = [f"export STEPWATCH_WATCH={self._word(self.folder / 'watch')}"]
        lines.append("unset STEPWATCH_COMPILED")
        if self.compiled and (focus.is_hurried or focus.lines is not None):
            lines.append(f"export STEPWATCH_COMPILED={self._word(self.compiled)}")
        if focus.old_failures is not None:
            (reports / "old-failures.json").write_bytes(msgspec.json.encode([*focus.old_failures]))
        if focus.only is not None:
            (reports / "only.json").write_bytes(msgspec.json.encode(focus.only))
            lines += [probe.select(focus.only) for probe in PROBES if probe.select]
        return lines

    def _copy_probes(self, target: Path) -> None:
        """Merges the folders of all probes into one."""
        caches = shutil.ignore_patterns(*(f"*{os.fsdecode(end)}" for end in CACHE_ENDINGS))
        for folder in (SHARED_PROBE_FILES, *(probe.folder for probe in PROBES)):
            shutil.copytree(folder, target, ignore=caches, dirs_exist_ok=True)
            for made in (target, *filter(Path.is_dir, target.iterdir())):
                made.chmod(0o755)  # stepwatch may be installed in read-only folders.
        stand_ins = target / "bin"
        for probe in PROBES:
            for alias, name in probe.aliases.items():
                shutil.copy(stand_ins / name, stand_ins / alias)
        for program in (target / "real", *stand_ins.iterdir()):
            program.chmod(0o755)
        if self.keeps_library_paths:
            library_paths.pass_through(stand_ins)
        (stand_ins / ".stepwatch-stand-ins").touch()

    def _word(self, path: Path) -> str:
        """Gives a path as a shell word, which holds wherever the copy is mounted."""
        if path.is_relative_to(self.root):
            return f'"$PWD"/{shlex.quote(os.path.relpath(path, self.root))}'
        return shlex.quote(str(path))

    def reports(self, command: str, started: float, junit: str = "") -> list[TestReport]:
        """Reads what the runners have reported. May raise `GarbledReport`."""
        return read_reports(Traces(self.folder / "reports", self.root, command, started, junit))

    def watched(self, started: float, coverage: str = "") -> Watched | None:
        """Reads what the tests ran and read, and any `coverage` file. None if none was wanted."""
        wanted = self.focus.lines
        if wanted is None:
            return None
        traces = Traces(self.folder / "reports", self.root, "", started)
        watched = read_watched(traces, self.folder / "watch", wanted)
        if coverage and wanted:
            watched.add(read_coverage(traces, coverage, wanted))
        return watched
