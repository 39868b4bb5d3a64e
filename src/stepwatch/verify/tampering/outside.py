"""Changes that no run of the checks can answer for: to dependencies, and to the contract."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from stepwatch import system
from stepwatch.cleanroom.dependency_changes import vendor_folders, written_by_hand
from stepwatch.ecosystems.reading import text_of
from stepwatch.ecosystems.signs import Trick
from stepwatch.model.contract import FILE, Contract
from stepwatch.model.findings import CONTRACT_EDITED, PROTECTED_EDITED, Finding, Level
from stepwatch.model.text import clip, listed, one_line
from stepwatch.model.trail import Move
from stepwatch.store.ignore import Rules
from stepwatch.store.snapshot import Snapshot
from stepwatch.verify.baseline.basis import Basis
from stepwatch.verify.case import Case
from stepwatch.verify.tampering.blame import Suspect, signature, writer_of
from stepwatch.verify.tampering.changes import Change


def dependency_edits(tree: Snapshot, root: Path, basis: Basis) -> Iterator[Finding]:
    since = max((basis.since, *(move.accepted for move in basis.moves if basis.follows)))
    folders = vendor_folders(root, tree)
    for write in written_by_hand(root, since, folders, exact=not basis.from_git):
        if basis.until and write.at > basis.until:
            continue
        step = basis.step_at(write.at)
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


def earlier_dependency_edits(earlier: Case) -> list[Finding]:
    """Gives earlier runs' findings about dependencies whose files have not been replaced since."""
    basis, standing = earlier.basis, []
    if basis is None or basis.carried is None or any(move.accepted for move in basis.moves):
        return []
    for finding in basis.carried.findings:
        file = earlier.project.root / finding.path
        lines = (line[1:].rstrip("…") for line in finding.lines)
        text = " ".join(text_of(file).split())
        if file.is_file() and all(" ".join(line.split()) in text for line in lines):
            standing.append(finding)
    return standing


def earlier_contract_edit(earlier: Case, case: Case) -> list[Finding]:
    """Gives a finding if this run's contract is one that an earlier run's agent edited."""
    if earlier.baseline is None or case.baseline is None:
        return []
    blobs = [side.blob(FILE.encode()) for side in (case.tree, case.baseline.files)]
    if blobs[0] != blobs[1] or earlier.baseline.files.blob(FILE.encode()) == blobs[0]:
        return []
    message = f"{FILE} was changed by an agent, and you have not accepted that"
    return [Finding(CONTRACT_EDITED, Level.WARN, None, message, FILE)]


def unreviewed(findings: Sequence[Finding]) -> Finding:
    """Gives the finding that says why changes from before this run are in question."""
    paths = [*dict.fromkeys(finding.path for finding in findings if finding.path)]
    what = listed(paths) or "the tests"
    message = f"an earlier run changed {what}, and you have neither accepted nor committed that"
    return Finding("unreviewed", Level.WARN, None, message, paths[0] if paths else "")


def protected(changes: Sequence[Change], globs: Sequence[str], root: Path) -> Iterator[Suspect]:
    rules = Rules((glob.encode() for glob in globs), folds_case=system.folds_case(root))
    for change in changes if globs else ():
        if rules.covers(change.raw_path):
            yield Suspect(PROTECTED_EDITED, change, "is protected, and was changed", change.hunks)
