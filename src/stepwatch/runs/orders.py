"""What a supervisor is asked to supervise."""

import msgspec

from stepwatch.model.contract import Contract, Overrides, When
from stepwatch.model.states import Mode
from stepwatch.runs.requests import Resume


class TakeUp(msgspec.Struct, frozen=True):
    """Goes on with a run that has ended, from where its files stand."""

    journal: bytes
    then: Resume
    whole: bool = False
    """With all of its conversation, although steps were rolled back."""
    cwd: bytes = b""


class Orders(msgspec.Struct, frozen=True):
    """Paths and arguments are bytes, since they need not be Unicode."""

    mode: Mode
    root: bytes
    agent: str = ""
    argv: tuple[bytes, ...] = ()
    session: bytes = b""
    overrides: Overrides = Overrides()
    when: When | None = None
    """In place of the user's own choice for the project."""
    label: str = ""
    headless: bool = False
    take_up: TakeUp | None = None
    contract: Contract | None = None
    """In place of the project's own and the overrides. A trial fixes it once, for all attempts."""
    has_twins: bool = False
    """Other agents work at the same path, each in its own namespace."""
