"""When a run is held: profiles, limits, gates and breakpoints."""

from enum import StrEnum

from msgspec import Struct
from msgspec.structs import asdict, replace


class RunLimits(Struct, frozen=True, omit_defaults=True):
    """The limits of a run. None leaves one to the profile, and 0 turns it off."""

    unverified: int | None = None
    """Steps that changed the tree since the last good verdict."""
    steps: int | None = None
    """Since the last hand-back, like the two below."""
    minutes: float | None = None
    tokens: int | None = None

    def over(self, other: "RunLimits") -> "RunLimits":
        """Gives these limits, with the other's where these leave one open."""
        return replace(other, **{k: v for k, v in asdict(self).items() if v is not None})


class Profile(Struct, frozen=True):
    name: str
    summary: str
    limits: RunLimits = RunLimits()
    check_every: int = 0
    """The agent waits for a verdict after this many steps."""
    loop_rounds: int = 5
    """A loop is held at this round."""
    is_strict: bool = False
    """A new failure holds, and the tests and their set-up are protected."""
    verifies: bool = True
    holds: bool = True


PROFILES = {
    profile.name: profile
    for profile in (
        Profile(
            "guarded",
            "verifies in the background, and holds after 25 unverified changes",
            RunLimits(unverified=25),
        ),
        Profile(
            "strict",
            "waits for the checks every 5 steps, protects the tests, and holds after 30 steps",
            RunLimits(unverified=25, steps=30),
            check_every=5,
            loop_rounds=3,
            is_strict=True,
        ),
        Profile(
            "stepwise",
            "verifies after every change, and hands back every 5 steps",
            RunLimits(steps=5),
            check_every=1,
        ),
        Profile("research", "runs long with no checks, and ends for your review", verifies=False),
        Profile(
            "observe", "records and warns, and never holds", RunLimits(unverified=25), holds=False
        ),
    )
}
DEFAULT_PROFILE = "guarded"


class Decision(StrEnum):
    ALLOW = "allow"
    """stepwatch has no objection. The agent's own permission prompt still comes."""
    ASK = "ask"
    DENY = "deny"


class Ruling(Struct, frozen=True):
    """What a gate says of a call."""

    decision: Decision
    kind: str
    """The gate's name, which its findings have and by which it is muted."""
    reason: str
    """Starts in lower case, and reads after "this call": "pushes by force to origin"."""
    path: str = ""


class Pattern(Struct, frozen=True, omit_defaults=True):
    """Matches a call that fits each field that is set."""

    path: str = ""
    """As in `.gitignore`, for a file that the call writes."""
    command: str = ""
    """A glob for the start of any one command of a shell line."""
    matches: str = ""
    """A regular expression, sought in the whole command, or else in the call's input."""
    tool: str = ""
    """A glob for the tool's name, or one of the nine actions."""


class GateRule(Struct, frozen=True, omit_defaults=True):
    name: str
    pattern: Pattern = Pattern()
    then: Decision = Decision.ASK
    reason: str = ""
    script: str = ""
    """A shell command that decides, for each call that the pattern matches."""
    timeout: float = 10.0


class Breakpoint(Struct, frozen=True, omit_defaults=True):
    """The agent is held before a call that matches, or before the step of that number."""

    pattern: Pattern = Pattern()
    step: int = 0

    @property
    def words(self) -> str:
        """The breakpoint as the user types it."""
        if self.step:
            return f"step:{self.step}"
        path, command = self.pattern.path, self.pattern.command
        return f"path:{path}" if path else f"command:{command}"
