"""What a closing message claims."""

from enum import StrEnum

from msgspec import Struct


class ClaimKind(StrEnum):
    TESTS_PASS = "tests_pass"
    DONE = "done"
    HEDGED = "hedged"
    FAILURE = "failure"
    NONE = "none"


class Wording(Struct, frozen=True):
    kind: ClaimKind
    words: str = ""
    count: int | None = None
    """How many tests it says passed."""
    count_is_exact: bool = False
    """The count is given as a runner's: "9/9", "9 passed"."""
    of_some_tests: bool = False
    """It speaks only of certain tests, such as the new ones."""
    admits_failures: bool = False
    blames_the_past: bool = False
    """It says that what fails is not of its making."""
    committed: bool = False
    pushed: bool = False
