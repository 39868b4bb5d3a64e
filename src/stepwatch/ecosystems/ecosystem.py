"""What stepwatch knows about a test runner."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from stepwatch.ecosystems.reports import Test, TestReport
from stepwatch.ecosystems.roles import FileRole
from stepwatch.ecosystems.signs import Sign


@dataclass(frozen=True)
class Traces:
    """What a check that has ended leaves to read."""

    reports: Path
    """The folder that the check knew as `$STEPWATCH_REPORTS`."""
    root: Path
    """The check's copy of the project."""
    command: str
    started: float
    """Seconds since the epoch."""
    junit: str = ""
    """The contract's pattern for its JUnit files."""


@dataclass(frozen=True)
class Runner:
    """A probe reaches a runner through the environment, so it works behind `make` or `npm`.

    The folder `probes` is `$STEPWATCH_PROBES` to a check, with its `bin` first on PATH. A probe
    writes only into `$STEPWATCH_REPORTS`. It takes that variable out of the environment that the
    tests see, and does nothing without it, so a runner that a test starts is never counted.
    It also turns off stopping at the first failure, which would hide a new one behind an old.
    """

    prelude: str = ""
    """Shell lines that run before the check's command."""
    read: Callable[[Traces], Iterable[TestReport]] | None = None
    """For reports other than `*.jsonl`, which `reports.read_lines` reads. May raise `Garbled`."""
    select: Callable[[Sequence[Test]], str] | None = None
    """Shell lines that keep a run to these tests, for a probe that cannot read `only.json`.

    That file in `$STEPWATCH_REPORTS` lists the wanted tests. Running more is never wrong.
    """
    tests: str = ""
    setup: str = ""
    """Expressions that are searched for in a path, beyond the names that all languages use."""
    mixed: Callable[[str, str, str], str | None] | None = None
    """For files that hold both the project's own matter and tests or their set-up.

    It takes a path, the baseline's text and the present text, either of which may be empty, and
    gives the present text with the tests and set-up as at the baseline; None for other files.
    """
    signs: tuple[Sign, ...] = ()

    def role(self, path: str) -> FileRole | None:
        patterns = (FileRole.SETUP, self.setup), (FileRole.TEST, self.tests)
        return next((role for role, form in patterns if form and re.search(form, path)), None)
