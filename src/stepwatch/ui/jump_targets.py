"""The rows worth a jump: changes, failures and findings."""

from bisect import bisect_left
from collections.abc import Callable
from itertools import takewhile

from stepwatch.model.calls import Outcome
from stepwatch.model.rows import Kind, Remark, Row, Step
from stepwatch.model.run import Run
from stepwatch.model.verdicts import Verdict
from stepwatch.rules.activity import CheckRun, activity_of
from stepwatch.rules.alarms import alarms
from stepwatch.rules.claims import Claim, ClaimKind, ClaimStatus, claim
from stepwatch.rules.culprit import is_culprit
from stepwatch.rules.findings import about_the_files

Landmark = Callable[[Row], bool]


def has_failed(run: Run, step: Step) -> bool:
    """A pipe may have hidden the status of its tests."""
    if step.outcome in (Outcome.FAILED, Outcome.DENIED):
        return True
    acts = activity_of(run, step.n).by_step.get(step.n, ()) if step.call.command else ()
    return any(isinstance(act, CheckRun) and act.passed is False for act in acts)


def claim_in(run: Run, row: Row) -> Claim | None:
    """The claim of success that this row makes, if it is the message that ended a turn."""
    if not (isinstance(row, Remark) and row.kind == Kind.MESSAGE):
        return None
    first = bisect_left(run.turns, row.step, key=lambda turn: turn.step)
    near = run.turns[first : first + 20]
    for turn in takewhile(lambda turn: turn.step == near[0].step, near):
        if turn.message.strip() == row.text:
            said = claim(run, turn)
            is_made = said.kind == ClaimKind.DONE and turn.changed
            return said if is_made or said.kind == ClaimKind.TESTS_PASS else None
    return None


def changes(_: Run) -> Landmark:
    return lambda row: bool(row.files)


def failures(run: Run) -> Landmark:
    """A call that failed, or a change after which the checks did."""

    def is_one(row: Row) -> bool:
        if row.files and run.ledger.verdict(row.after) in (Verdict.FAIL, Verdict.ERROR):
            return True
        if isinstance(row, Remark):
            return False
        return has_failed(run, row) or (bool(row.files) and is_culprit(run, row.n))

    return is_one


def findings(run: Run) -> Landmark:
    """A step that a rule noticed, or a claim that nothing bears out."""
    steps = {one.step for one in (*alarms(run), *run.meter.alarms, *about_the_files(run))}

    def is_one(row: Row) -> bool:
        if isinstance(row, Step):
            return row.n in steps
        said = claim_in(run, row)
        return said is not None and said.status not in (ClaimStatus.VERIFIED, ClaimStatus.SUPPORTED)

    return is_one
