"""The line under the cursor, and the file that it leads to."""

import os
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from stepwatch.errors import StepwatchError
from stepwatch.model.diffs import FileDiff
from stepwatch.model.text import one_line
from stepwatch.model.verdicts import Failure
from stepwatch.ui.cockpit import Cockpit
from stepwatch.ui.connection import RunConnection
from stepwatch.ui.panes.area import Pane
from stepwatch.ui.panes.diff_pane import DiffPane
from stepwatch.ui.places import MAX_PLACES, FilePlace, locate, places_in, places_of_failure
from stepwatch.ui.text.lines import ScreenLine

FileAndLine = tuple[Path, int]


def line_under_cursor(cockpit: Cockpit) -> ScreenLine | None:
    """The line under the cursor; of a diff's two sides, the newer."""
    active = cockpit.panes.active
    view = cockpit.checks.view if active == Pane.VERIFY else cockpit.diff.view
    if active == Pane.STEPS and not view.is_placed:
        return None
    line = view.line
    if line is None:
        return None
    newer = line.halves[-1]
    return newer if newer.target else line


def project_root(connection: RunConnection) -> Path | None:
    """The project's folder. That of a raw session may still be on this machine."""
    if connection.project:
        return connection.project.root
    named = connection.run.info.project
    if os.path.isabs(named) and os.path.isdir(named):
        return Path(named)
    return None


def file_of_line(cockpit: Cockpit, line: ScreenLine) -> FileAndLine | None:
    """Where a line of a pane leads, if that file is here."""
    root = project_root(cockpit.connection)
    if root is None:
        return None
    return _first_found(cockpit, root, _places_of_line(line, cockpit.diff, root))


async def file_to_edit(cockpit: Cockpit) -> FileAndLine:
    """Where the cursor's line leads, else where its pane does, else the project's folder."""
    root = project_root(cockpit.connection)
    if root is None:
        name = one_line(cockpit.run.info.project, 60) or "its project"
        raise StepwatchError(f"There is no file to open: {name} is not on this machine")
    await cockpit.diff.catch_up()
    cockpit.checks.draw()
    line = line_under_cursor(cockpit)
    if line:
        found = file_of_line(cockpit, line)
        if found:
            return found
        if isinstance(line.target, FilePlace | FileDiff):
            hint = f"{cockpit.keymap.shown('roll_back')} takes the files back to this step"
            raise StepwatchError(f"{one_line(line.target.path, 60)} is no longer there", hint)
    return _first_found(cockpit, root, _places_of_pane(cockpit, root)) or (root, 0)


def _first_found(cockpit: Cockpit, root: Path, places: Iterator[FilePlace]) -> FileAndLine | None:
    folders: list[str] = []
    if cockpit.panes.active == Pane.VERIFY:
        files = (failure.file for failure in cockpit.checks.outputs if failure.file)
        folders = list(dict.fromkeys(map(os.path.dirname, files)))
    for place in islice(places, MAX_PLACES):
        found = locate(place, root, folders)
        if found:
            return found
    return None


def _places_of_line(line: ScreenLine, diff: DiffPane, root: Path) -> Iterator[FilePlace]:
    if isinstance(line.target, FilePlace):
        yield line.target
    elif isinstance(line.target, FileDiff):
        yield diff.drawn.first_change_of(line.target, after=diff.view.cursor)
    elif isinstance(line.target, Failure):
        yield from places_of_failure(line.target, root)
    else:
        yield from places_in(line.text)


def _places_of_pane(cockpit: Cockpit, root: Path) -> Iterator[FilePlace]:
    """Yields the places of the failing tests, or else of what the selected row touched."""
    if cockpit.panes.active == Pane.VERIFY:
        for failure in cockpit.checks.outputs:
            yield from places_of_failure(failure, root)
        return
    details = cockpit.diff.details
    yield from cockpit.diff.drawn.first_changes()
    if details.call:
        yield from map(FilePlace, details.call.paths)
    yield from places_of_failure(Failure("", output=details.text), root)
