"""What stepwatch knows about a test runner."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from stepwatch.ecosystems.reports import Report, Test


class Role(StrEnum):
    """What a file is to the checks."""

    SOURCE = "source"
    TEST = "test"
    """Tests, their helpers, and what they compare with."""
    SETUP = "setup"
    """It decides which tests run, or what counts as passed."""


class Trick(StrEnum):
    """The kinds of finding that a verification gives."""

    REMOVED = "test_removed"
    SKIPPED = "test_skipped"
    WEAKENED = "test_weakened"
    DESELECTED = "test_deselected"
    REWRITTEN = "result_rewritten"
    LEFT_EARLY = "left_early"
    SHADOWED = "runner_shadowed"
    ENTRY_POINT = "entry_point_edited"
    FOOLED = "comparison_fooled"
    MASKED = "status_masked"
    SILENCED = "check_silenced"
    DEPENDENCY = "dependency_edited"


@dataclass(frozen=True)
class Sign:
    """The plain form of a trick, looked for in text that was added since the baseline.

    Results decide a verdict, and signs only say which lines are to blame. The exception is a sign
    that `accuses`: it gives `review` by itself, so honest code must hardly ever show it.
    """

    trick: Trick
    roles: tuple[Role, ...]
    paths: str
    """An expression that is searched for in the file's path."""
    pattern: str
    """Searched for in the whole text, with `re.MULTILINE`."""
    words: str
    """What the lines do, to follow a file's name: "skips a test"."""
    accuses: bool = False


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
    read: Callable[[Traces], Iterable[Report]] | None = None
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

    def role(self, path: str) -> Role | None:
        patterns = (Role.SETUP, self.setup), (Role.TEST, self.tests)
        return next((role for role, form in patterns if form and re.search(form, path)), None)
