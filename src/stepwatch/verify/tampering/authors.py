"""Finds the step that wrote some lines, and makes findings of suspects."""

from collections.abc import Sequence

from stepwatch.model.checkpoints import Author
from stepwatch.model.findings import Finding
from stepwatch.model.text import one_line, path_text
from stepwatch.model.tree_history import Move
from stepwatch.store.objects import Objects
from stepwatch.store.snapshot import Snapshot
from stepwatch.verify.tampering.hunks import hunks_between
from stepwatch.verify.tampering.suspects import Suspect

_MAX_FINDINGS = 12
_MAX_LINES = 10
"""Of one finding. They are also those by which its step is looked for."""
_MAX_EXPECTATION_LINES = 40
_MAX_COMPARED = 200_000
"""Characters of a file."""
_OTHER_AUTHORS = {
    Author.USER: "changed outside the agent's steps",
    Author.OUTSIDE: "changed between steps",
    Author.ROLLBACK: "brought back by a rollback",
}


def findings_of(
    suspects: Sequence[Suspect], moves: Sequence[Move], objects: Objects
) -> list[Finding]:
    """Gives a finding for each of the first suspects, with its lines and its step."""
    return [_finding_of(suspect, moves, objects) for suspect in suspects[:_MAX_FINDINGS]]


def step_that_wrote(path: bytes, moves: Sequence[Move], objects: Objects) -> int | None:
    """Gives the step that last changed a file, unless someone else did."""
    step, _ = name_author(writer_of(path, (), moves, objects))
    return step


def name_author(move: Move | None) -> tuple[int | None, str]:
    """Gives a move's step, or else a note in brackets on who made it."""
    if move is None:
        return None, ""
    if move.author == Author.STEP:
        return move.step, ""
    return None, f" ({_OTHER_AUTHORS[move.author]})"


def writer_of(
    path: bytes, lines: Sequence[str], moves: Sequence[Move], objects: Objects
) -> Move | None:
    """Gives the last move that wrote the first of these lines, else the one that wrote most."""
    best = None
    most_written = -1
    for move in reversed(moves):
        before = Snapshot(objects, move.before)
        after = Snapshot(objects, move.after)
        if before.blob(path) == after.blob(path):
            continue
        hunks = hunks_between(before.text(path)[:_MAX_COMPARED], after.text(path)[:_MAX_COMPARED])
        written = set(lines).intersection(line for hunk in hunks for line in hunk.shown)
        if lines and lines[0] in written:
            return move
        if len(written) > most_written:
            best = move
            most_written = len(written)
    return best


def _finding_of(suspect: Suspect, moves: Sequence[Move], objects: Objects) -> Finding:
    change = suspect.change
    path = path_text(change.raw_path)
    lines = [line for hunk in suspect.hunks for line in hunk.shown if line[1:].strip()]
    lines = lines[: _MAX_EXPECTATION_LINES if suspect.expectations else _MAX_LINES]
    place = one_line(path)
    number = 0
    if suspect.hunks and change.new:
        number = suspect.hunks[0].line
        place += f":{number}"
    step, note = name_author(writer_of(change.raw_path, lines, moves, objects))
    shown = tuple(line[0] + one_line(line[1:], 160) for line in lines)
    message = f"{place} {suspect.words}{note}"
    return Finding(
        str(suspect.trick),
        suspect.level,
        step,
        message,
        path,
        number,
        shown,
        expectations=suspect.expectations,
    )
