"""What the worker can be asked to do."""

from enum import StrEnum

from msgspec import Struct

from stepwatch.model.bisection import Symptom
from stepwatch.model.checkpoints import Checkpoint
from stepwatch.model.contract import Contract
from stepwatch.verify.baseline.spec import BaselineSpec


class VerifyRequest(Struct, frozen=True):
    """A tree, and all that its verdict depends on."""

    checkpoint: Checkpoint
    label: str
    contract: Contract
    baseline: BaselineSpec | None
    """None if there is nothing to compare with."""
    aside: bool = False
    """Its baseline is not the run's."""


class Haste(StrEnum):
    """What a verification does about a red that a few tests can show."""

    NONE = "none"
    """It only runs the whole checks."""
    SHOW_RED = "show_red"
    """It tells of the red at once, and goes on."""
    END_AT_RED = "end_at_red"
    FAIL_FAST = "fail_fast"
    """It ends there too, and looks harder, also in a check that is quick or has never run."""


class VerifyTask(Struct, frozen=True, tag=True):
    """Finds each check's result."""

    confirmed: tuple[tuple[str, str], ...] = ()
    """Checks and tests that have failed twice already."""
    haste: Haste = Haste.SHOW_RED


class BisectTask(Struct, frozen=True, tag=True):
    """Finds the change that brought a symptom about."""

    symptom: Symptom
    known: dict[str, bool]
    """By tree: whether it is red."""


class AuditTask(Struct, frozen=True, tag=True):
    """Plants defects, and finds those that no check notices."""

    max_defects: int


class DetectTask(Struct, frozen=True, tag=True):
    """Finds the checks that the tree offers."""


WorkerTask = VerifyTask | BisectTask | AuditTask | DetectTask


class WorkerOrder(Struct, frozen=True):
    """All that a worker is told."""

    id: str
    root: bytes
    state: bytes
    request: VerifyRequest
    task: WorkerTask
