"""Reads the lcov or Cobertura file that a check names, for a runner that cannot be watched."""

import posixpath
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from xml.etree import ElementTree

from stepwatch.ecosystems.reading import text_of
from stepwatch.ecosystems.reports import MAX_REPORT_SIZE, Traces
from stepwatch.ecosystems.searching import expand
from stepwatch.ecosystems.watching import ANY_LANGUAGE, WantedLines, Watched

_Count = tuple[str, int, bool]
"""A file as the report names it, a line, and whether that has run."""
_DATE_SLACK = 1.0
"""Seconds by which a file system's clock may lag."""


def read_coverage(traces: Traces, pattern: str, wanted: WantedLines) -> Watched:
    """Gives what the matching files say of the wanted ones. One from before the run is no use."""
    watched = Watched()
    found = filter(Path.is_file, expand(traces.root, pattern))
    files = [file for file in found if file.stat().st_ctime > traces.started - _DATE_SLACK]
    if not files:
        watched.gaps[ANY_LANGUAGE] = f"the check wrote no coverage file at {pattern}"
    paths: dict[str, str] = {}
    calls: dict[tuple[str | None, int], bool] = {}
    for file in files:
        text = text_of(file, MAX_REPORT_SIZE)
        try:
            counts = list(_counts(text))
        except (ElementTree.ParseError, ValueError, LookupError):
            counts = []
        if not counts:
            watched.gaps[ANY_LANGUAGE] = f"{file.name} is neither lcov nor Cobertura, or is empty"
        for name, line, has_run in counts:
            if name not in paths:
                paths[name] = _project_path(name, traces.root, wanted)
            watched.listed.setdefault(paths[name], set()).add(line)
            if has_run:
                watched.ran.setdefault(paths[name], set()).add(line)
        calls |= {(paths.get(name), line): has_run for name, line, has_run in _calls(text)}
    _discount_definitions(watched, wanted, calls)
    return watched


def _discount_definitions(
    watched: Watched, wanted: WantedLines, calls: Mapping[tuple[str | None, int], bool]
) -> None:
    """A function on one line is counted as run when it is defined, so it goes by its calls."""
    for path, lines in wanted.items():
        ran = watched.ran.get(path, set())
        for number in ran.intersection(line.number for line in lines if line.starts_function):
            if not calls.get((path, number)):
                ran.remove(number)
            if (path, number) not in calls:
                watched.ran_unattributed.setdefault(path, set()).add(number)


def _calls(text: str) -> Iterator[_Count]:
    """Yields the first line of each function that an lcov report names."""
    for name, record in re.findall(r"(?ms)^SF:(.*?)\s*$(.*?)^end_of_record", text):
        called = set(re.findall(r"(?m)^FNDA:[1-9]\d*,(.*)", record))
        for line, function in re.findall(r"(?m)^FN:(\d+),(?:\d+,)?(.*)", record):
            yield name, int(line), function in called


def _counts(text: str) -> Iterator[_Count]:
    if text.lstrip().startswith("<"):
        return _from_cobertura(text)
    return _from_lcov(text)


def _from_lcov(text: str) -> Iterator[_Count]:
    name = ""
    for row in text.split("\n"):
        kind, _, value = row.strip().partition(":")
        if kind == "SF":
            name = value
        elif kind == "DA":
            line, count, *_ = value.split(",")
            yield name, int(line), float(count) > 0


def _from_cobertura(text: str) -> Iterator[_Count]:
    root = ElementTree.fromstring(text.strip().encode())
    sources = [source.text.strip() for source in root.iter("source") if source.text]
    for element in root.iter("class"):
        name = element.attrib["filename"]
        if len(sources) == 1:
            name = posixpath.join(sources[0], name)
        for line in element.iter("line"):
            yield name, int(line.attrib["number"]), float(line.attrib["hits"]) > 0


def _project_path(name: str, root: Path, wanted: WantedLines) -> str:
    """Gives the path from the project's root, which a report may name from any other folder."""
    name = posixpath.normpath(name.replace("\\", "/"))
    parts = name.removeprefix(f"{root}/").strip("/").split("/")
    for start in range(len(parts)):
        path = "/".join(parts[start:])
        if (root / path).is_file():
            return path
    below = [path for path in wanted if path.endswith(f"/{name}")]
    return below[0] if len(below) == 1 else name
