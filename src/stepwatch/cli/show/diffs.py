"""Prints the changes to files, as a unified diff."""

from collections.abc import Iterable

from stepwatch.cli.output import say
from stepwatch.model.diffs import Change, FileDiff
from stepwatch.model.text import one_line

_COLOURS = {"+": "green", "-": "red"}
_MAX_PATH = 4096


def show_diffs(files: Iterable[FileDiff]) -> None:
    for file in files:
        _show_header(file)
        for hunk in file.hunks:
            say(hunk.header, "cyan")
            for line in hunk.lines:
                say(line, _COLOURS.get(line[0]))


def _show_header(file: FileDiff) -> None:
    path = one_line(file.path, _MAX_PATH)
    old_path = one_line(file.old_path or file.path, _MAX_PATH)
    title = path
    if file.old_path:
        title = f"{old_path} → {path}"
    if file.note:
        title += f" ({file.note})"
    say(f"\n{file.change} {title}", "bold")
    if file.hunks:
        say("--- /dev/null" if file.change == Change.ADDED else f"--- a/{old_path}", "dim")
        say("+++ /dev/null" if file.change == Change.DELETED else f"+++ b/{path}", "dim")
