"""Reads what each package's tests covered and opened, as `probes/go-watch` keeps it."""

import posixpath
import re
from collections.abc import Iterator
from pathlib import Path

from stepwatch.ecosystems.go.outline import OUTLINE
from stepwatch.ecosystems.go.report import folder_of_package
from stepwatch.ecosystems.reading import text_of
from stepwatch.ecosystems.reports import MAX_REPORT_SIZE, Traces
from stepwatch.ecosystems.transcript import Transcript, transcripts
from stepwatch.ecosystems.watching import INDIRECTLY, WantedLines, Watched

_BLOCK = re.compile(r"^(.+)/([^/]+):(\d+)\.(\d+),(\d+)\.(\d+) \d+ (\d+)$", re.MULTILINE)
_STARTS_GO = re.compile(r"exec\.Command(?:Context)?\([^)]*(?:\"go\"|os\.Args\[0\])")


def read_watched(traces: Traces, folder: Path, wanted: WantedLines) -> Watched:
    """Gives what all packages' tests did. Go tells it only for a package as a whole."""
    watched = Watched()
    known = list(transcripts(traces.reports, "go"))
    for notes in sorted(folder.glob("go-??????")):
        exit_code, home, covers = [*text_of(notes).split("\n"), "", ""][:3]
        package = next(filter(None, (each.inside(home) for each in known)), None)
        if package is None:
            continue
        watched.languages.add(OUTLINE.language)
        for path in _opened(text_of(notes.with_suffix(".opened")), package, known):
            watched.opened.setdefault(path, set()).add(INDIRECTLY)
        ran = watched.ran if exit_code == "0" else watched.ran_unattributed
        profile = text_of(notes.with_suffix(".profile"), MAX_REPORT_SIZE)
        for path, numbers in _covered(profile, wanted, known):
            watched.loaded.add(path)
            ran.setdefault(path, set()).update(numbers)
        if not covers:
            why = "the command does not build that package, or has flags of its own for coverage"
            watched.gaps[OUTLINE.language] = why
        if any(
            _STARTS_GO.search(text_of(file)) for file in (traces.root / package).glob("*_test.go")
        ):
            watched.gaps[OUTLINE.language] = "a test starts a Go program of its own"
    for folder_name in {posixpath.dirname(path) for path in watched.loaded}:  # Some have no block.
        files = (traces.root / folder_name).glob("*.go")
        watched.loaded.update(posixpath.join(folder_name, file.name) for file in files)
    return watched


def _opened(log: str, package: str, known: list[Transcript]) -> Iterator[str]:
    for name in re.findall(r"^open (.+)$", log, re.MULTILINE):
        if posixpath.isabs(name):
            yield from filter(None, (each.inside(name) for each in known[:1]))
        else:
            yield posixpath.normpath(posixpath.join(package, name))


def _covered(
    profile: str, wanted: WantedLines, known: list[Transcript]
) -> Iterator[tuple[str, list[int]]]:
    """Yields each block's file, with those of its wanted lines that the block has run."""
    folders: dict[str, str] = {}
    for package, name, *numbers in _BLOCK.findall(profile):
        if package not in folders:
            found = (folder_of_package(each, package) for each in known)
            folders[package] = next(filter(None, found), package)
        path = posixpath.normpath(posixpath.join(folders[package], name))
        first, first_column, last, last_column, count = map(int, numbers)
        lines = wanted.get(path, ()) if count else ()
        start, end = (first, first_column), (last, last_column)
        yield (
            path,
            [one.number for one in lines if start <= (one.first, one.first_column + 1) < end],
        )
