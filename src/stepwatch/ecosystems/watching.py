"""What a check's tests were seen to run and to read, and the log in which the probes tell that.

All processes of a check add lines to one file, so its order shows which test was under way. A line
has fields that tabs part: its kind, the process, and then what `_LogReader` says of that kind.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from msgspec import Struct

from stepwatch.ecosystems.outline import CodeLine

WantedLines = Mapping[str, Sequence[CodeLine]]
"""By path, the lines to watch. With none, the probes still note what each test reaches."""
LinesByPath = dict[str, set[int]]
ANY_LANGUAGE = ""
INDIRECTLY = ""
"""It stands in place of a file of code, where a library or a runner opened a file."""


class TimedTest(Struct, array_like=True, gc=False):
    """A test with all its cases, or a file of tests where a runner can only select those."""

    id: str
    file: str
    seconds: float


class Watched(Struct, omit_defaults=True):
    """What one run of one check ran and read. All paths start at the project's root."""

    languages: set[str] = set()
    """Those whose runner was watched."""
    ran: LinesByPath = {}
    """The wanted lines that a passing test ran."""
    ran_by_loading: LinesByPath = {}
    ran_unattributed: LinesByPath = {}
    """Those that ran outside any test, or among tests of which only some passed."""
    listed: LinesByPath = {}
    """The lines that a coverage file speaks of, run or not."""
    loaded: set[str] = set()
    programs: set[str] = set()
    """The files that were started as programs, and not imported."""
    gaps: dict[str, str] = {}
    """By a path or a language: why it may have run more than was seen."""
    setup: set[str] = set()
    """The files that a runner loaded as its set-up."""
    opened: dict[str, set[str]] = {}
    """By a file of data: the files of code that opened it."""
    tests: list[TimedTest] = []
    reached: dict[str, set[int]] = {}
    """By a place, which is `path` or `path::function`: the tests that entered it, by index."""

    def add(self, other: "Watched") -> None:
        """Takes in what another runner or another check saw."""
        self.languages |= other.languages
        self.loaded |= other.loaded
        self.programs |= other.programs
        self.setup |= other.setup
        self.gaps = other.gaps | self.gaps
        for name in ("ran", "ran_by_loading", "ran_unattributed", "listed", "opened"):
            for path, found in getattr(other, name).items():
                getattr(self, name).setdefault(path, set()).update(found)
        for place, indices in other.reached.items():
            self.reached.setdefault(place, set()).update(n + len(self.tests) for n in indices)
        self.tests += other.tests

    def tests_that_reach(self, path: str, function: str = "") -> list[TimedTest]:
        """Gives the tests that entered a function. With no name, any of the file's will do."""
        if function:
            places = [path, place_of(path, function)]
        else:
            places = [place for place in self.reached if file_of(place) == path]
        indices = {n for place in places for n in self.reached.get(place, ())}
        return [self.tests[n] for n in sorted(indices)]


def place_of(path: str, function: str) -> str:
    return f"{path}::{function}"


def file_of(place: str) -> str:
    return place.partition("::")[0]


def write_orders(folder: Path, wanted: WantedLines) -> None:
    """Makes the folder that a check knows as `$STEPWATCH_WATCH`, with the wanted lines."""
    folder.mkdir()
    folder.chmod(0o777)  # A container may run as another user.
    rows = (
        "\t".join(map(str, (path, *line[:5]))) + "\n"
        for path, lines in wanted.items()
        for line in lines
    )
    (folder / "lines").write_text("".join(rows), "utf-8", "surrogateescape")
    (folder / "log").touch()
    (folder / "log").chmod(0o666)


def read_log(folder: Path) -> Watched:
    """Reads what the probes have written. A line that a dying process left damaged is skipped."""
    reader = _LogReader()
    with suppress(OSError), (folder / "log").open(encoding="utf-8", errors="replace") as log:
        for line in log:
            with suppress(ValueError, TypeError, LookupError):
                kind, *fields = line.removesuffix("\n").split("\t")
                reader.kinds[kind](*fields)
    return reader.finish()


@dataclass
class _OpenTest:
    lines: list[tuple[str, Iterable[int]]] = field(default_factory=list)
    places: set[str] = field(default_factory=set)


class _LogReader:
    def __init__(self) -> None:
        self._watched = Watched()
        self._runners: set[str] = set()
        self._open: dict[str, _OpenTest] = {}
        """By the process of its runner."""
        self._indices: dict[str, int] = {}
        self._ended: defaultdict[str, list[int]] = defaultdict(list)
        """By a runner's process, the index of each test that it has ended."""
        self._unfinished: dict[str, str] = {}
        watched = self._watched
        self.kinds: dict[str, Callable[..., object]] = {
            "runner": self._runner,
            "begin": self._begin,
            "end": self._end,
            "ran": self._ran,
            "loading": self._loading,
            "shared": self._shared,
            "reached": self._reached,
            "gap": self._gap,
            "opened": self._opened,
            "started": self._started,
            "finished": self._finished,
            "loaded": lambda process, *paths: watched.loaded.update(paths),
            "program": lambda process, path: watched.programs.add(path),
            "setup": lambda process, *paths: watched.setup.update(paths),
        }

    def finish(self) -> Watched:
        for language in self._unfinished.values():
            self._watched.gaps.setdefault(
                language, "a test's process was killed before it could tell"
            )
        return self._watched

    def _tests_of(self, process: str) -> list[_OpenTest]:
        """Gives the test that a runner is at. Any other process is of all that are under way."""
        if process in self._open:
            return [self._open[process]]
        return [] if process in self._runners else list(self._open.values())

    def _runner(self, process: str, language: str) -> None:
        self._runners.add(process)
        self._unfinished.pop(process, None)
        self._watched.languages.add(language)
        self._ended.pop(process, None)

    def _begin(self, process: str) -> None:
        self._open[process] = _OpenTest()

    def _end(self, process: str, result: str, seconds: str, file: str, id: str) -> None:
        """`result` is `passed`, `failed`, or `mixed` for several tests that went both ways."""
        watched = self._watched
        test = self._open.pop(process, None) or _OpenTest()
        if id not in self._indices:
            self._indices[id] = len(watched.tests)
            watched.tests.append(TimedTest(id, file, 0.0))
        index = self._indices[id]
        self._ended[process].append(index)
        watched.tests[index].seconds += float(seconds)
        for place in test.places:
            watched.reached.setdefault(place, set()).add(index)
        if result == "failed":
            return
        for path, lines in test.lines:
            ran = watched.ran if result == "passed" else watched.ran_unattributed
            ran.setdefault(path, set()).update(lines)

    def _ran(self, process: str, path: str, *numbers: str) -> None:
        lines = set(map(int, numbers))
        tests = self._tests_of(process)
        for test in tests:
            test.lines.append((path, lines))
        if not tests:
            self._watched.ran_unattributed.setdefault(path, set()).update(lines)

    def _loading(self, process: str, path: str, *numbers: str) -> None:
        self._watched.ran_by_loading.setdefault(path, set()).update(map(int, numbers))

    def _shared(self, process: str, path: str, *numbers: str) -> None:
        """They ran for a fixture that later tests use too, however the first one goes."""
        self._watched.ran_unattributed.setdefault(path, set()).update(map(int, numbers))

    def _reached(self, process: str, place: str, *ordinals: str) -> None:
        """The ordinals count the runner's own tests. With none, it is of those under way."""
        if ordinals:
            ended = self._ended[process]
            self._watched.reached.setdefault(place, set()).update(ended[int(n)] for n in ordinals)
            return
        for test in self._tests_of(process):
            test.places.add(place)

    def _gap(self, process: str, subject: str, why: str) -> None:
        self._watched.gaps.setdefault(subject, why)

    def _opened(self, process: str, path: str, opener: str) -> None:
        self._watched.opened.setdefault(path, set()).add(opener)

    def _finished(self, process: str) -> None:
        self._unfinished.pop(process, None)
        self._open.pop(process, None)

    def _started(self, process: str, language: str) -> None:
        """A process that tells what it ran only at its end has begun."""
        if self._tests_of(process):
            self._unfinished[process] = language
