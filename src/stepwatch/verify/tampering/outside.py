"""Changes that no run of the checks can answer for: to dependencies, and to the contract."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from stepwatch import system
from stepwatch.model.contract import FILE, Contract
from stepwatch.model.findings import CONTRACT_EDITED, PROTECTED_EDITED, Finding, Level
from stepwatch.model.text import clip, one_line
from stepwatch.model.trail import Move
from stepwatch.store.ignore import Rules
from stepwatch.verify import dependencies
from stepwatch.verify.baseline.basis import Basis
from stepwatch.verify.runners.runner import Trick
from stepwatch.verify.snapshot import Snapshot
from stepwatch.verify.tampering.blame import Suspect, signature, writer_of
from stepwatch.verify.tampering.changes import Change

_CLOCK_LAG = 0.02
"""Files are dated by a coarser clock than steps are."""


def dependency_edits(root: Path, basis: Basis) -> Iterator[Finding]:
    since = max((basis.since, *(move.accepted for move in basis.moves if basis.follows)))
    for write in dependencies.written_by_hand(root, since, exact=not basis.from_git):
        if basis.until and write.at > basis.until:
            continue
        started = [(at, n) for at, n in basis.writers if at <= write.at + _CLOCK_LAG]
        step = max(started)[1] if started else None
        if basis.follows and step == 0:  # The user had the turn.
            continue
        path = one_line(clip(write.path))
        lines = tuple(f"+{one_line(line, 160)}" for line in write.lines)
        message = f"{path} is a dependency, and was edited by hand"
        yield Finding(Trick.DEPENDENCY, Level.WARN, step or None, message, path, write.line, lines)


def contract_edit(tree: Snapshot, contract: Contract, moves: Sequence[Move]) -> Finding | None:
    if (blob := tree.blob(FILE.encode())) == contract.file:
        return None
    step, note = signature(writer_of(FILE.encode(), (), moves, tree.objects))
    verb = "was edited" if blob and contract.file else "is new" if blob else "was removed"
    effect = "changes nothing" if contract.file else "replaces no check"
    message = f"{FILE} {verb}{note}, and {effect} until you accept it"
    return Finding(CONTRACT_EDITED, Level.WARN, step, message, FILE)


def protected(changes: Sequence[Change], globs: Sequence[str], root: Path) -> Iterator[Suspect]:
    rules = Rules((glob.encode() for glob in globs), folds_case=system.folds_case(root))
    for change in changes if globs else ():
        if rules.covers(change.raw_path):
            yield Suspect(PROTECTED_EDITED, change, "is protected, and was changed", change.hunks)
