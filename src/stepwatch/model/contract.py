"""What "done" means for a run."""

from enum import StrEnum

from msgspec import Struct


class Check(Struct, frozen=True, omit_defaults=True):
    name: str
    run: str
    """A shell command, run at the root of a clean copy."""
    timeout: float = 600.0
    weight: float = 1.0


class When(StrEnum):
    """When the checks may run unasked."""

    BACKGROUND = "background"
    TURN_END = "turn_end"
    ON_REQUEST = "on_request"


class Contract(Struct, frozen=True):
    checks: tuple[Check, ...] = ()
    when: When | None = None
    """None until the user has been asked. No check runs unasked before that."""

    @property
    def runs_unasked(self) -> bool:
        return self.when in (When.BACKGROUND, When.TURN_END)
