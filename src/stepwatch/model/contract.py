"""What "done" means for a run."""

from collections.abc import Iterable
from enum import StrEnum

from msgspec import Struct, field
from msgspec.structs import replace

from stepwatch.model.policy import (
    DEFAULT_PROFILE,
    PROFILES,
    Breakpoint,
    GateRule,
    Profile,
    RunLimits,
)

CONTRACT_FILE = "stepwatch.toml"


class CheckOrigin(StrEnum):
    """Where a check comes from."""

    DETECTED = "detected"
    FILE = "file"
    GIVEN = "given"
    """From the command line, or typed in the UI."""
    ADDED = "added"
    """The agent ran it, and the user took it in."""
    STAGE = "stage"


class Check(Struct, frozen=True, omit_defaults=True):
    name: str
    run: str
    """A shell command, run at the root of a clean copy."""
    timeout: float = 600.0
    weight: float = 1.0
    origin: CheckOrigin = CheckOrigin.DETECTED
    setup: str = ""
    junit: str = ""
    fresh: bool = False
    wrap: str = ""
    hidden: str = ""
    """The tree in the store with the hidden tests, which are all that this check counts."""
    done: bool = False
    lenient: bool = False
    """Its runners exit with 0 though tests fail, so that the later stages of its command run."""
    guard: bool = True
    """In a plain copy, the system denies it writes to the user's own files."""
    coverage: str = ""
    """A glob for the lcov or Cobertura files that it writes."""

    @property
    def is_required(self) -> bool:
        """Whether it must pass, even if it failed at the baseline."""
        return self.done or bool(self.hidden)

    @property
    def commands(self) -> tuple[str, ...]:
        return tuple(filter(None, (self.wrap, self.setup, self.run)))


class Stage(Struct, frozen=True, omit_defaults=True):
    name: str
    prompt: str
    checks: tuple[Check, ...] = ()
    sign_off: bool = False
    retries: int = 2
    roll_back: bool = False
    """Each retry starts from the files as the stage found them."""


class When(StrEnum):
    """When the checks may run unasked."""

    BACKGROUND = "background"
    TURN_END = "turn_end"
    ON_REQUEST = "on_request"


class Overrides(Struct, frozen=True, omit_defaults=True):
    """What the command line asks for, over the project's own settings."""

    checks: tuple[Check, ...] = ()
    """In place of the project's own."""
    done: tuple[Check, ...] = ()
    fresh: bool = False
    retries: int = 0
    profile: str = ""
    protect: tuple[str, ...] = ()
    limits: RunLimits = field(name="bounds", default=RunLimits())
    breakpoints: tuple[Breakpoint, ...] = ()
    require_proof: bool = False

    def applied(self, checks: Iterable[Check]) -> tuple[Check, ...]:
        """Gives each check a name of its own, and makes it fresh if that was asked for."""
        found: tuple[Check, ...] = ()
        for check in checks:
            name = free_name(check.name, found)
            found += (replace(check, name=name, fresh=check.fresh or self.fresh),)
        return found


class Contract(Struct, frozen=True, omit_defaults=True):
    """The checks and rules of a run. A field's `name` is what journals store."""

    checks: tuple[Check, ...] = ()
    when: When | None = None
    """None until the user has seen the checks. None runs unasked before that."""
    protect: tuple[str, ...] = ()
    profile_name: str = field(name="profile", default="")
    overrides: Overrides = field(name="wishes", default=Overrides())
    file: str = ""
    """The blob of the `stepwatch.toml` that it was read from."""
    set_limits: RunLimits = field(name="bounds", default=RunLimits())
    """Those that the user has set. The rest are the profile's."""
    gates: tuple[GateRule, ...] = ()
    breakpoints: tuple[Breakpoint, ...] = ()
    stages: tuple[Stage, ...] = ()
    stage: int = 0
    """The place of the one under way. `checks` has its checks, and those of the ones before."""
    deferred: tuple[Check, ...] = ()
    """Hidden tests are about the whole task, so they wait here until its last stage."""
    require_proof: bool = False
    """A green needs review unless the tests ran all the changed code."""
    offered: tuple[Check, ...] = ()
    """The lint and type checks that the project declares, whether or not they were chosen."""

    @property
    def left_out(self) -> tuple[Check, ...]:
        """The offered checks that are not among the checks."""
        commands = {check.run for check in self.checks}
        return tuple(check for check in self.offered if check.run not in commands)

    @property
    def profile(self) -> Profile:
        return PROFILES.get(self.profile_name) or PROFILES[DEFAULT_PROFILE]

    @property
    def limits(self) -> RunLimits:
        """The limits in force."""
        return self.set_limits.over(self.profile.limits)

    def at_stage(self, place: int) -> "Contract":
        """Gives the contract with the checks that are due at one of its stages."""
        if not self.stages:
            return self
        last = len(self.stages) - 1
        place = min(place, last)
        due = [c for c in self.checks if c.origin != CheckOrigin.STAGE and not c.hidden]
        for stage in self.stages[: place + 1]:
            due += stage.checks
        deferred = self.hidden
        if place == last:
            due += deferred
            deferred = ()
        return replace(self, checks=self.overrides.applied(due), stage=place, deferred=deferred)

    @property
    def hidden(self) -> tuple[Check, ...]:
        return tuple(check for check in (*self.checks, *self.deferred) if check.hidden)

    @property
    def runs_unasked(self) -> bool:
        return self.when in (When.BACKGROUND, When.TURN_END)


def free_name(name: str, checks: tuple[Check, ...]) -> str:
    """Gives the name, with a number after it if one of the checks has it already."""
    taken = {check.name for check in checks}
    names = (f"{name} {n}" if n > 1 else name for n in range(1, len(taken) + 2))
    return next(candidate for candidate in names if candidate not in taken)
