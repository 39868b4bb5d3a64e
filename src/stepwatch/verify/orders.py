"""What the worker can be asked to do."""

from msgspec import Struct

from stepwatch.model.bisection import Symptom
from stepwatch.model.checkpoints import Checkpoint
from stepwatch.model.contract import Contract
from stepwatch.verify.baseline.basis import Basis


class Subject(Struct, frozen=True):
    """A tree, and all that its verdict depends on."""

    checkpoint: Checkpoint
    label: str
    contract: Contract
    basis: Basis | None
    """None if there is nothing to compare with."""
    aside: bool = False
    """Its baseline is not the run's."""


class Verify(Struct, frozen=True, tag=True):
    known: tuple[tuple[str, str], ...] = ()
    """Checks and tests that have failed twice already."""


class Bisect(Struct, frozen=True, tag=True):
    symptom: Symptom
    known: dict[str, bool]
    """By tree: whether it is red."""


class Audit(Struct, frozen=True, tag=True):
    most: int


class Detect(Struct, frozen=True, tag=True):
    """Prints the checks that the tree offers."""


Task = Verify | Bisect | Audit | Detect


class Order(Struct, frozen=True):
    id: str
    root: bytes
    state: bytes
    subject: Subject
    task: Task
