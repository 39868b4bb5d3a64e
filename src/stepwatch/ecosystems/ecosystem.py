"""The interface between a language and the rest of stepwatch. Every part of it is optional."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from stepwatch.ecosystems.names import Names
from stepwatch.ecosystems.outline import OutlineRules
from stepwatch.ecosystems.packages import Packages
from stepwatch.ecosystems.patches import Patch
from stepwatch.ecosystems.project_copy import RoomSupport
from stepwatch.ecosystems.reports import Test, TestReport, Traces
from stepwatch.ecosystems.signs import Sign, Silencer, Trick
from stepwatch.ecosystems.tasks import Detection
from stepwatch.ecosystems.watching import WantedLines, Watched


@dataclass(frozen=True)
class Probe:
    """Gets results test by test out of a runner, through its environment and so behind any script.

    The folders of all probes are merged into one, which a check knows as `$STEPWATCH_PROBES`, with
    its `bin` first on PATH. A probe writes only into `$STEPWATCH_REPORTS`. It takes that variable
    out of the environment that the tests see, and does nothing without it, so a runner that a test
    starts is never counted. It also turns off stopping at the first failure, which would hide a
    new one behind an old.
    """

    folder: Path
    runners: tuple[str, ...]
    """The runners that it reaches, as `shell` names them."""
    aliases: Mapping[str, str] = field(default_factory=dict)
    """By a program's name, the stand-in in `bin` that serves for it too."""
    prelude: str = ""
    """Shell lines that run before the check's command."""
    adapt_command: Callable[[str], str] | None = None
    """Rewrites a command that would otherwise lose the probe."""
    read: Callable[[Traces], Iterable[TestReport]] | None = None
    """Reads reports other than `*.jsonl`. It may raise `GarbledReport`."""
    read_watched: Callable[[Traces, Path, WantedLines], Watched] | None = None
    """Reads what was watched from `$STEPWATCH_WATCH`, if the probe does not write to its log."""
    select: Callable[[Sequence[Test]], str] | None = None
    """Gives shell lines that keep a run to these tests, if the probe cannot read `only.json`.

    That file in `$STEPWATCH_REPORTS` lists the wanted tests. Running more is never wrong.
    """


@dataclass(frozen=True)
class Messages:
    """Expressions for what a language's tools print. The first three match a whole line."""

    failed_test: str = ""
    """Its last group that matches is the test's name."""
    no_runner: str = ""
    no_tests: str = ""
    low_coverage: str = ""
    missing_package: str = ""


@dataclass(frozen=True)
class Keywords:
    """Expressions that are searched for in source code, whatever its language."""

    defines: str = ""
    """What stands before the name of a new function or class."""
    program: str = ""
    """Shows that a file is a program, and no library."""
    test: str = ""
    """What a line starts with where it begins a test."""
    testing: str = ""
    """Shows that a line is part of a test."""
    skipping: str = ""
    """Shows that a line keeps tests from running."""
    after_a_literal: str = ""
    """What may follow a literal that is returned, and leave it the same answer."""
    stub: str = ""
    """A statement which says that the code has yet to be written."""


@dataclass(frozen=True)
class TestFiles:
    """Reads a language's tests from their files. Each function takes a path first."""

    __test__ = False

    restore: Callable[[str, str, str], str | None] | None = None
    """For files that hold both the project's own matter and tests or their set-up.

    It takes the baseline's text and the present text, either of which may be empty, and gives the
    present text with the tests and set-up as at the baseline. For other files it gives None.
    """
    declared: Callable[[str, bytes], list[str]] | None = None
    """Gives the names of the tests in a file."""
    only_adds: Callable[[str, str, str], bool] | None = None
    """Takes two texts too. Whether the second only adds tests, which cannot sway any other."""
    always_reported: str = ""
    """Paths whose tests a runner reports under that very file, and never under another."""
    inline_marker: str = ""
    """What the tests inside a source file begin with."""
    setup_tricks: Mapping[str, Trick] = field(default_factory=dict)
    """By the ending of a set-up file's path, the trick that a harmful change to it counts as."""


@dataclass(frozen=True)
class Ecosystem:
    """All that is known of one language. Its folder's `ecosystem.py` has one as `ECOSYSTEM`."""

    names: Names
    detection: Detection | None = None
    probe: Probe | None = None
    outline: OutlineRules | None = None
    junit_folders: Callable[[Path], list[str]] | None = None
    """Gives a project's subfolders that may each write JUnit files of their own."""
    messages: Messages = field(default_factory=Messages)
    packages: Packages = field(default_factory=Packages)
    room: RoomSupport = field(default_factory=RoomSupport)
    test_files: TestFiles = field(default_factory=TestFiles)
    keywords: Keywords = field(default_factory=Keywords)
    signs: tuple[Sign, ...] = ()
    silencers: tuple[Silencer, ...] = ()
    defects: Mapping[str, Callable[[str], Iterable[Patch]]] = field(default_factory=dict)
    """By a file's suffix, what finds the defects that can be planted in its text."""
