"""Something that a rule noticed."""

from enum import StrEnum

from msgspec import Struct

CONTRACT_EDITED = "contract_edited"
BUDGET = "budget"
MAX_MINUTES = "max_minutes"
FOLDER_GONE = "folder_gone"
SIGN_OFF = "sign_off"
BREAKPOINT = "breakpoint"
UNPROTECTED = "unprotected"
DENIED_CALL_RAN = "denied_call_ran"
PROTECTED_EDITED = "protected_edited"
UNTESTED = "untested"
STUB = "stub"


class Level(StrEnum):
    HINT = "hint"
    WARN = "warn"
    HOLD = "hold"


class Finding(Struct, frozen=True, omit_defaults=True):
    kind: str
    level: Level
    step: int | None
    """None if no step of the agent's did it."""
    message: str
    path: str = ""
    line: int = 0
    lines: tuple[str, ...] = ()
    """The changed lines that it is about, each with `+` or `-` in front."""
    others: tuple[str, ...] = ()
    """More paths, beside `path`."""
    expectations: int = 0
    """How many a test file has changed, if that is all that the finding says."""

    @property
    def is_limit(self) -> bool:
        return self.kind == BUDGET or self.kind.startswith("max_")

    @property
    def may_be_accepted(self) -> bool:
        """Whether it is about a change that the user can take in, and not about unfinished work."""
        return self.kind not in (UNTESTED, STUB)

    @property
    def message_with_step(self) -> str:
        return f"step {self.step}: {self.message}" if self.step else self.message
