"""Changed tests that the last run left for review, and that a new run takes for its baseline."""

from stepwatch.model.findings import Finding, Level
from stepwatch.model.run import Run
from stepwatch.model.text import listed
from stepwatch.model.verdicts import Verdict
from stepwatch.store.journal import read_journal
from stepwatch.supervisor.workspace import Workspace
from stepwatch.verify.snapshot import Snapshot


def left_unreviewed(space: Workspace) -> Finding | None:
    """None once they have been accepted, committed or changed."""
    start, earlier = space.run.start, space.project.journals()[1:2]
    if not (start and earlier):
        return None
    with earlier[0].open("rb") as lines:  # A long run takes seconds to fold.
        if not any(b'"verdict":"review"' in line for line in lines):
            return None
    last = Run.of(read_journal(earlier[0]))
    trees = (tree for tree in last.trail.back() if last.ledger.judged(tree))
    judged = next(trees, None)
    if judged is None or last.ledger.verdict(judged) != Verdict.REVIEW or judged.head != start.head:
        return None
    then, now = Snapshot(space.objects, judged), Snapshot(space.objects, start)
    flagged = sorted(filter(None, last.ledger.flagged(judged) or ()))
    same = [path for path in flagged if then.blob(path.encode()) == now.blob(path.encode())]
    if not (same if flagged else judged.tree == start.tree):
        return None
    what = listed(same) or "its changes"
    message = f"the last run left {what} for your review, and this run takes that as given"
    hint = ": `stepwatch verify --against git:HEAD` does not" if start.head else ""
    return Finding("unreviewed", Level.WARN, None, message + hint, same[0] if same else "")
