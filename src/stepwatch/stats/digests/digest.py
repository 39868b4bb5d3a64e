"""All that the statistics need of one run. Kept light: a warm `stats` imports no reader."""

from enum import StrEnum

from msgspec import Struct

FALSE_CLAIM = "false_claim"


class RunResult(StrEnum):
    SOLVED = "solved"
    FAILED = "failed"
    UNVERIFIED = "unverified"


class RuleFirings(Struct, frozen=True, array_like=True, gc=False):
    """How often one rule spoke in one run."""

    fired: int = 0
    held: int = 0
    overridden: int = 0


class Digest(Struct, frozen=True, kw_only=True, gc=False):
    """One run, reduced to what the statistics count."""

    path: str
    """Where it was read from."""
    part: str = ""
    """Tells it from the other runs in that file."""
    id: str = ""
    """Empty for a raw session."""
    began: float = 0.0
    agent: str = ""
    model: str = ""
    label: str = ""
    trial: str = ""
    sessions: tuple[str, ...] = ()
    subagents: tuple[str, ...] = ()
    is_bundled: bool = False
    is_manual: bool = False
    """It holds the user's own commands, such as `checkpoint`, and is no agent's run."""
    is_empty: bool = False
    """No agent did or said anything in it."""

    result: RunResult = RunResult.UNVERIFIED
    is_given: bool = False
    """The result comes from `--outcomes`."""
    verdict: str | None = None
    score: float | None = None
    claimed: bool | None = False
    """None where the agent's words were not recorded."""
    helped: bool = False
    """The user edited, rolled back or sent a note on the way."""
    first_break: int | None = None
    causes: tuple[str, ...] = ()
    """Why its verdict was no success."""
    signs: tuple[str, ...] = ()
    """What went wrong on the way, whatever the end."""
    rules: dict[str, RuleFirings] = {}
    broken: tuple[str, ...] = ()
    """The rules that it broke, or tried to."""

    steps: int = 0
    turns: tuple[int, ...] = ()
    """The steps of each."""
    longest_stretch: int = 0
    """The most steps that it took with no word from the user."""
    most_unverified: int | None = None
    """None if no check ran."""
    actions: dict[str, int] = {}
    tokens: int = 0
    seconds: float = 0.0
    contract: str = ""
    """A fingerprint."""
    start: str = ""
    """The tree."""
    changed_files: bool = False

    @property
    def counts(self) -> bool:
        """Whether the statistics take it in. An attempt that did nothing is still an attempt."""
        return bool(self.trial) or not self.is_empty

    @property
    def solved(self) -> bool:
        return self.result == RunResult.SOLVED

    @property
    def failed(self) -> bool:
        return self.result == RunResult.FAILED

    @property
    def kinds(self) -> set[str]:
        """Its failure kinds."""
        if self.solved:
            return {*self.signs} - {FALSE_CLAIM}
        kinds = {*self.causes, *self.signs}
        if self.failed and self.claimed:
            kinds.add(FALSE_CLAIM)
        return kinds
