"""The rows worth a jump: changes, failures and findings."""

from bisect import bisect_left
from collections.abc import Callable

from stepwatch.model.calls import Outcome
from stepwatch.model.rows import Remark, RemarkKind, Row, Step
from stepwatch.model.run import Run
from stepwatch.model.verdicts import Verdict
from stepwatch.rules.activity import CheckRun, activity_of
from stepwatch.rules.alarms import alarms
from stepwatch.rules.claims import Claim, ClaimStatus, claim
from stepwatch.rules.culprit import is_culprit
from stepwatch.rules.findings import about_the_files
from stepwatch.rules.headline import claims_success

RowTest = Callable[[Row], bool]
_MAX_TURNS_AT_A_STEP = 20


def has_failed(run: Run, step: Step) -> bool:
    """Whether a call failed or was denied, or ran failing tests whose status a pipe hid."""
    if step.outcome in (Outcome.FAILED, Outcome.DENIED):
        return True
    if not step.call.command:
        return False
    acts = activity_of(run, step.n).by_step.get(step.n, ())
    return any(isinstance(act, CheckRun) and act.passed is False for act in acts)


def claim_in(run: Run, row: Row) -> Claim | None:
    """The claim of success that this row makes, if it is the message that ended a turn."""
    if not isinstance(row, Remark) or row.kind != RemarkKind.MESSAGE:
        return None
    first = bisect_left(run.turns, row.step, key=lambda turn: turn.step)
    for turn in run.turns[first : first + _MAX_TURNS_AT_A_STEP]:
        if turn.step != run.turns[first].step:
            break
        if turn.message.strip() == row.text:
            said = claim(run, turn)
            return said if claims_success(said, turn) else None
    return None


def is_change(row: Row) -> bool:
    return bool(row.files)


def failure_test(run: Run) -> RowTest:
    """Makes the test for a call that failed, or a change after which the checks did."""

    def is_failure(row: Row) -> bool:
        if row.files and run.verdicts.verdict(row.after) in (Verdict.FAIL, Verdict.ERROR):
            return True
        if isinstance(row, Remark):
            return False
        if has_failed(run, row):
            return True
        return bool(row.files) and is_culprit(run, row.n)

    return is_failure


def finding_test(run: Run) -> RowTest:
    """Makes the test for a step that a rule noticed, or a claim that nothing bears out."""
    steps = {
        finding.step for finding in (*alarms(run), *run.alarms.findings, *about_the_files(run))
    }

    def is_finding(row: Row) -> bool:
        if isinstance(row, Step):
            return row.n in steps
        said = claim_in(run, row)
        return said is not None and said.status not in (ClaimStatus.VERIFIED, ClaimStatus.SUPPORTED)

    return is_finding
