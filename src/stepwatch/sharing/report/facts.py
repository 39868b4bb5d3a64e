"""What a report says. These are also its JSON, so fields may be added and none may change."""

from enum import StrEnum

from msgspec import Struct

from stepwatch.model.calls import Action, Outcome
from stepwatch.model.checkpoints import Author
from stepwatch.model.findings import Level
from stepwatch.model.proof import Proof
from stepwatch.model.states import StageState
from stepwatch.model.verdicts import Verdict
from stepwatch.rules.claims import ClaimKind, ClaimStatus
from stepwatch.sharing.redaction import Redaction


class Standing(StrEnum):
    """How far the report's verdict can be relied on."""

    CURRENT = "current"
    STALE = "stale"
    """The files have changed since the last verdict."""
    NONE = "none"
    SESSION = "session"
    """A raw session, on which no check can run."""
    FOREIGN = "foreign"
    """It was recorded elsewhere, and only the file says so."""


class Claimed(Struct, frozen=True):
    """What the agent said at the end of a turn, and what became of that."""

    step: int
    kind: ClaimKind
    status: ClaimStatus
    words: str
    message: str


class StepFacts(Struct, frozen=True):
    n: int
    action: Action
    summary: str
    outcome: Outcome
    changed: bool
    undone: bool
    subagent: bool


class Score(Struct, frozen=True):
    """The verdict and the score of the files after a step."""

    step: int | None
    """0 is the start. None is the end, where the files changed after the last step."""
    score: float
    verdict: Verdict


class FileFacts(Struct, frozen=True):
    path: str
    change: str
    old_path: str | None
    added: int
    removed: int
    note: str | None
    diff: tuple[str, ...] = ()
    """The lines of a unified diff, from the first `@@`."""
    diff_cut: int = 0


class Break(Struct, frozen=True):
    """The change that made the checks fail."""

    step: int
    """For another author than a step, the last step before the change."""
    author: Author
    words: str
    summary: str | None
    stands: bool
    """False if the verdict that it explains is not the last one."""
    files: tuple[FileFacts, ...] | None
    """None if the store no longer has them."""
    files_cut: int = 0


class FailingTest(Struct, frozen=True):
    mark: str
    """How it compares with the baseline, such as `new` or `flaky`."""
    test: str


class CheckFacts(Struct, frozen=True):
    name: str
    run: str
    verdict: Verdict | None
    tally: str = ""
    hidden: bool = False
    cause: str | None = None
    tests: tuple[FailingTest, ...] = ()
    output: str = ""


class FindingFacts(Struct, frozen=True):
    kind: str
    level: Level
    step: int | None
    message: str
    path: str | None
    lines: tuple[str, ...]


class StageFacts(Struct, frozen=True):
    name: str
    state: StageState
    attempts: int


class Intervention(Struct, frozen=True):
    """One time that the user, or a rule on their behalf, stepped in."""

    step: int
    """The last step that had begun."""
    kind: str
    words: str
    """stepwatch's own, with nothing of the run's in them."""
    text: str = ""


class Report(Struct, frozen=True, kw_only=True):
    title: str
    verdict: Verdict | None
    """On the files as the run left them."""
    standing: Standing
    green: bool
    """It passes, here and now, and nothing is left open."""
    headline: str | None
    caveats: tuple[str, ...]
    score: float | None
    proof: Proof | None
    claim: Claimed | None
    culprit: int | None
    broke: Break | None
    prompts: tuple[str, ...]
    run: str | None
    label: str | None
    agent: str
    model: str | None
    started: str | None
    seconds: int | None
    tokens: dict[str, int]
    ended: str | None
    checked: str | None
    """Which files the checks below ran on, and how."""
    checks: tuple[CheckFacts, ...]
    scores: tuple[Score, ...]
    findings: tuple[FindingFacts, ...]
    stages: tuple[StageFacts, ...]
    interventions: tuple[Intervention, ...]
    changes: tuple[FileFacts, ...] | None
    steps: tuple[StepFacts, ...]
    redacted: tuple[Redaction, ...] | None = None
    """None if secrets were left in."""

    @property
    def is_trusted(self) -> bool:
        """Whether a check that passed may be shown as green."""
        return self.standing == Standing.CURRENT

    @property
    def is_red(self) -> bool:
        """Whether the checks fail, here and on the final files."""
        return self.is_trusted and self.verdict == Verdict.FAIL
