"""Everything that can happen in a run.

A class's name is its tag in the journal, and its fields are the journal's format: a new field
needs a default, and no name may change.
"""

from msgspec import Struct

from stepwatch.model.audits import PlantedDefect
from stepwatch.model.bisection import Culprit, Symptom
from stepwatch.model.calls import MAIN, Call, Outcome
from stepwatch.model.checkpoints import Author, Carried, Checkpoint, Point
from stepwatch.model.contract import Check, Contract
from stepwatch.model.diffs import FileDiff
from stepwatch.model.findings import Finding
from stepwatch.model.proof import Proof
from stepwatch.model.states import Mode, StageState, Status
from stepwatch.model.verdicts import CheckResult


class _Event(Struct, frozen=True, tag=True, tag_field="event", omit_defaults=True):
    at: float
    """Seconds since the epoch; 0 where a session gives no time."""


class RunStarted(_Event, frozen=True):
    mode: Mode
    format: str
    project: str = ""
    agent: str = ""
    id: str = ""
    label: str = ""
    scripted: bool = False
    rewinds: bool = False
    """Its agent can go on from a copy of a session."""
    bundled: bool = False
    """It came in a bundle, and its verdicts with it."""


class RunEnded(_Event, frozen=True):
    reason: str
    failed: bool = False
    """The agent did not finish by itself with success."""
    held: bool = False
    """A rule held it, and nobody was there to hand back."""


class RunResumed(_Event, frozen=True):
    """A run that had ended is taken up again."""

    mode: Mode = Mode.RUN


class SessionFound(_Event, frozen=True):
    path: str


class StatusChanged(_Event, frozen=True):
    status: Status


class Prompted(_Event, frozen=True):
    text: str
    id: str | None = None
    """Lets the fold count a prompt once when a hook and the session both report it."""


class Said(_Event, frozen=True):
    text: str
    agent: str = MAIN


class TurnEnded(_Event, frozen=True):
    message: str = ""
    interrupted: bool = False
    has_rows: bool = False
    """Its message was said in parts, between its calls."""


class Compacted(_Event, frozen=True):
    pass


class TokensUsed(_Event, frozen=True):
    """The totals of one model reply. A later event with the same id replaces this one."""

    id: str
    input: int
    output: int
    model: str = ""
    """Only for the main agent. The totals are 0 where a session names it and counts no tokens."""


class Skipped(_Event, frozen=True):
    """A record that could not be read."""


class CallStarted(_Event, frozen=True):
    call: Call
    batch: str = ""
    """The same for the calls of one model reply, where that is known."""


class CallEnded(_Event, frozen=True):
    id: str
    outcome: Outcome
    output: str = ""
    logged: tuple[FileDiff, ...] = ()
    """The diff as the session tells it. It is shown only where no checkpoint knows better."""


class Checkpointed(_Event, frozen=True):
    """The work tree is now at this checkpoint. A run's first one is point 0."""

    checkpoint: Checkpoint
    author: Author
    files: tuple[str, ...] = ()
    put_back: tuple[str, ...] = ()
    """Those of them that are again as before the last row's edits, such as an editor's own."""
    may_bring_commits: bool = False
    """HEAD has moved by more than a plain commit, so the baseline may have moved too."""


class StepSaved(_Event, frozen=True):
    """The latest checkpoint is the tree after this step."""

    id: str
    before: Checkpoint | None = None
    """The checkpoint before it, if it changed anything."""
    files: tuple[str, ...] = ()
    shared: bool = False
    """Something else may have written at the same time."""
    approximate: bool = False
    """No hook timed the checkpoint."""
    after: Checkpoint | None = None
    """The tree after it, if other steps have followed since."""


class DeniedCallRan(_Event, frozen=True):
    """A refused call ran all the same. Its real end and its files follow."""

    id: str
    before: Checkpoint | None = None
    until: Checkpoint | None = None
    """The changes that were saved between these two may be its own."""


class StepExtended(_Event, frozen=True):
    """The latest checkpoint found these changed while the step's background process lived."""

    id: str
    files: tuple[str, ...]


class Pruned(_Event, frozen=True):
    """`gc` has dropped the checkpoints so far, but for the latest and those with a name."""


class Noticed(_Event, frozen=True):
    text: str


class ControlLost(_Event, frozen=True):
    """The agent was at work while its hooks were silent."""

    text: str


class StepUnsaved(_Event, frozen=True):
    id: str
    cause: str


class Named(_Event, frozen=True):
    """The latest checkpoint got a name."""

    name: str


class RollbackStarted(_Event, frozen=True):
    """On disk before any file is touched, so that the next writer can finish the rollback."""

    target: Point
    saved: Checkpoint
    saved_as: str
    paths: tuple[bytes, ...] = ()
    undo: bool = False


class RollbackEnded(_Event, frozen=True):
    checkpoint: Checkpoint
    files: tuple[str, ...]
    partly: bool = False


class RollbackDropped(_Event, frozen=True):
    """A rollback could not begin, or the user has moved on since it was cut short."""


class Rewound(_Event, frozen=True):
    """The agent goes on with a copy of a session, which ends at or before this step."""

    step: int
    session: str
    forgotten: tuple[int, ...] = ()
    """Steps that stand in the files, and that the copy lacks."""
    with_rollback: bool = False
    """It belongs to the last rollback, whose undo will reverse it too."""
    at_rest: bool = False
    """The copy ends with the end of a turn."""


class HandedBack(_Event, frozen=True):
    note: str


class Alarmed(_Event, frozen=True):
    """A finding that the steps alone would not give again, or one that has held the agent."""

    finding: Finding
    holds: bool = False


class Overruled(_Event, frozen=True):
    """The user went on past a rule's hold or question, with no rollback."""

    kind: str


class Muted(_Event, frozen=True):
    """This rule holds no more in this run."""

    kind: str


class Tagged(_Event, frozen=True):
    """The user's word for what went wrong at a step. An empty one takes it away."""

    step: int
    tag: str


class StageChanged(_Event, frozen=True):
    place: int
    state: StageState
    again: bool = False
    """It had begun before, and the user has come back to it."""


class ContractSet(_Event, frozen=True):
    contract: Contract


class RefsNoted(_Event, frozen=True):
    """The tips of git's branches at the start. What they hold is not the agent's work."""

    commits: tuple[str, ...]


class ChangesCarried(_Event, frozen=True):
    """The run begins with unreviewed changes from earlier runs."""

    carried: Carried


class Accepted(_Event, frozen=True):
    """The user has taken this checkpoint's tests and set-up into the baseline."""

    checkpoint: Checkpoint
    paths: tuple[str, ...] = ()
    """With any, only these files are taken."""


class DependenciesChanged(_Event, frozen=True):
    """A step has changed dependencies or an ignored database, so the tree needs a new verdict."""


class SentBack(_Event, frozen=True):
    """The agent was given the evidence."""

    text: str
    attempt: int = 0
    """Which of the retries; 0 if the user sent it."""


class VerifyStarted(_Event, frozen=True):
    id: str
    tree: str
    label: str
    checks: tuple[Check, ...]
    automatic: bool = False
    baseline: str = ""
    aside: bool = False
    notes: tuple[str, ...] = ()


class RoomReady(_Event, frozen=True):
    id: str
    isolation: str
    notes: tuple[str, ...] = ()


class CheckPrinted(_Event, frozen=True):
    """Output as it comes; empty when the check starts. Only `CheckEnded` is journalled."""

    id: str
    name: str
    text: str = ""


class CheckEnded(_Event, frozen=True):
    id: str
    result: CheckResult


class PhaseReached(_Event, frozen=True):
    """What a verification does next, once the checks have run on the tree. Not journalled."""

    id: str
    words: str


class FindingsMade(_Event, frozen=True):
    id: str
    findings: tuple[Finding, ...]
    to_accept: tuple[str, ...] = ()


class ProofWeighed(_Event, frozen=True):
    id: str
    proof: Proof


class VerifyEnded(_Event, frozen=True):
    id: str


class BisectStarted(_Event, frozen=True):
    id: str
    tree: str
    symptom: Symptom
    arrival: float = 0.0


class CallLinked(_Event, frozen=True):
    """The session tells which call spawned the subagent that made this one. Hooks do not."""

    id: str
    parent: str


class CallPaired(_Event, frozen=True):
    """The session knows this call by another id than the hooks do."""

    id: str
    logged_as: str


class TreeProbed(_Event, frozen=True):
    id: str
    tree: str
    red: bool


class BisectEnded(_Event, frozen=True):
    id: str
    culprit: Culprit | None = None
    cause: str = ""


class DefectTried(_Event, frozen=True):
    """An audit has tried one more defect. Only the command that began the audit is told."""

    id: str
    planted: PlantedDefect
    of: int


VerifyEvent = (
    VerifyStarted
    | RoomReady
    | CheckPrinted
    | PhaseReached
    | CheckEnded
    | FindingsMade
    | ProofWeighed
    | VerifyEnded
    | BisectStarted
    | TreeProbed
    | BisectEnded
    | DefectTried
)
UnjournalledEvent = CheckPrinted | PhaseReached | DefectTried
"""Events that are not journalled."""

Event = (
    RunStarted
    | RunEnded
    | RunResumed
    | SessionFound
    | StatusChanged
    | Prompted
    | Said
    | TurnEnded
    | Compacted
    | TokensUsed
    | Skipped
    | CallStarted
    | CallLinked
    | CallPaired
    | CallEnded
    | Checkpointed
    | StepSaved
    | DeniedCallRan
    | StepExtended
    | StepUnsaved
    | Pruned
    | Noticed
    | ControlLost
    | Named
    | RollbackStarted
    | RollbackEnded
    | RollbackDropped
    | Rewound
    | HandedBack
    | Alarmed
    | Overruled
    | Muted
    | Tagged
    | StageChanged
    | ContractSet
    | RefsNoted
    | ChangesCarried
    | Accepted
    | DependenciesChanged
    | SentBack
    | VerifyEvent
)
