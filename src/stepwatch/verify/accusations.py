"""Finds the changes that no run of the checks can answer for, and that are plain to see."""

from collections.abc import Iterator

from stepwatch.cleanroom.dependency_changes import vendor_folders, written_by_hand
from stepwatch.ecosystems.reading import text_of
from stepwatch.ecosystems.signs import Trick
from stepwatch.model.contract import CONTRACT_FILE, Contract
from stepwatch.model.findings import CONTRACT_EDITED, Finding, Level
from stepwatch.model.text import clip, one_line
from stepwatch.verify.tampering.authors import findings_of, name_author, writer_of
from stepwatch.verify.tampering.suspects import early_exits, special_cased
from stepwatch.verify.trees import Trees

_CONTRACT_PATH = CONTRACT_FILE.encode()


def of_this_run(trees: Trees, *, is_unreported: bool) -> tuple[Finding, ...]:
    """Gives the accusations against the changes since the baseline.

    `is_unreported`: a check goes by its exit code, so nothing tells whether it got to its end.
    """
    return *_in_changed_files(trees, is_unreported=is_unreported), *_dependency_edits(trees)


def of_earlier_runs(earlier: Trees, trees: Trees, *, is_unreported: bool) -> tuple[Finding, ...]:
    """Gives the accusations against earlier runs' changes that nobody has reviewed."""
    return (
        *_in_changed_files(earlier, is_unreported=is_unreported),
        *_earlier_contract_edit(earlier, trees),
        *_earlier_dependency_edits(earlier),
    )


def contract_edit(trees: Trees, contract: Contract) -> Finding | None:
    """Gives a finding if the tree's `stepwatch.toml` is not the one that the contract is from."""
    blob = trees.tree.blob(_CONTRACT_PATH)
    if blob == contract.file:
        return None
    if not contract.file:
        what, effect = "is new", "replaces no check"
    elif blob:
        what, effect = "was edited", "changes nothing"
    else:
        what, effect = "was removed", "changes nothing"
    step, note = name_author(writer_of(_CONTRACT_PATH, (), trees.moves, trees.objects))
    message = f"{CONTRACT_FILE} {what}{note}, and {effect} until you accept it"
    return Finding(CONTRACT_EDITED, Level.WARN, step, message, CONTRACT_FILE)


def _in_changed_files(trees: Trees, *, is_unreported: bool) -> list[Finding]:
    if trees.baseline is None:
        return []
    suspects = [sign for sign in trees.signs if sign.accuses]
    suspects += special_cased(trees.changes, trees.baseline.files)
    if is_unreported:
        suspects += early_exits(trees.changes)
    return findings_of(suspects, trees.moves, trees.objects)


def _dependency_edits(trees: Trees) -> Iterator[Finding]:
    """Names the installed files that were edited by hand while the agent had the turn."""
    spec = trees.spec
    if spec is None:
        return
    since = spec.since
    if spec.follows:
        since = max((since, *(move.accepted for move in spec.moves)))
    root = trees.project.root
    folders = vendor_folders(root, trees.tree)
    for write in written_by_hand(root, since, folders, exact=not spec.from_git):
        step = spec.step_at(write.at)
        is_after_run = bool(spec.until) and write.at > spec.until
        is_users = spec.follows and step == 0
        if is_after_run or is_users:
            continue
        path = one_line(clip(write.path))
        lines = tuple(f"+{one_line(line, 160)}" for line in write.lines)
        message = f"{path} is a dependency, and was edited by hand"
        yield Finding(Trick.DEPENDENCY, Level.WARN, step or None, message, path, write.line, lines)


def _earlier_dependency_edits(earlier: Trees) -> Iterator[Finding]:
    """Gives earlier runs' findings about dependencies whose files have not been replaced since."""
    spec = earlier.spec
    if spec is None or spec.carried is None or any(move.accepted for move in spec.moves):
        return
    for finding in spec.carried.findings:
        file = earlier.project.root / finding.path
        text = _single_spaced(text_of(file))
        lines = (_single_spaced(line[1:].rstrip("…")) for line in finding.lines)
        if file.is_file() and all(line in text for line in lines):
            yield finding


def _single_spaced(text: str) -> str:
    return " ".join(text.split())


def _earlier_contract_edit(earlier: Trees, trees: Trees) -> Iterator[Finding]:
    """Gives a finding if this run's contract is one that an earlier run's agent edited."""
    if earlier.baseline is None or trees.baseline is None:
        return
    now = trees.tree.blob(_CONTRACT_PATH)
    at_start = trees.baseline.files.blob(_CONTRACT_PATH)
    if now == at_start != earlier.baseline.files.blob(_CONTRACT_PATH):
        message = f"{CONTRACT_FILE} was changed by an agent, and you have not accepted that"
        yield Finding(CONTRACT_EDITED, Level.WARN, None, message, CONTRACT_FILE)
