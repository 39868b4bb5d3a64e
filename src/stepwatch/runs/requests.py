"""What the UI and the command line can ask for, and what they get back."""

from msgspec import Struct

from stepwatch.model.checkpoints import Checkpoint, Kept, Point
from stepwatch.model.contract import Contract, Overrides
from stepwatch.model.policy import Breakpoint, RunLimits
from stepwatch.store.settings import StoreLimits

Where = str | Point
"""A point as the user typed it, or one that is resolved already."""


class _Request(Struct, frozen=True, tag=True, tag_field="do", omit_defaults=True):
    pass


class GetStatus(_Request, frozen=True):
    """Gives the document that `status` prints."""


class Follow(_Request, frozen=True):
    """Gives `Following`, and then every event."""


class Attach(_Request, frozen=True):
    """A UI is watching, with an agent pane of these columns and rows. It gets the terminal."""

    size: tuple[int, int]


class Leave(_Request, frozen=True):
    """A UI is closing on purpose."""


class PauseAgent(_Request, frozen=True):
    for_rollback: bool = False


class StepOnce(_Request, frozen=True):
    call: str | None = None
    """Which of the pending calls; by default the oldest."""


class Resume(_Request, frozen=True):
    note: str = ""
    account: bool = False
    """The agent also hears what went wrong in the steps that were rolled back."""
    mute: bool = False
    """The rule that holds the agent holds no more."""


class Deny(_Request, frozen=True):
    call: str | None
    reason: str


class Stop(_Request, frozen=True):
    release: bool = False
    """Sets a watched agent free, rather than refuse the call that it is held at."""


class SwitchHooks(_Request, frozen=True):
    """Installs or removes the hooks. Gives the file that was changed, if any."""

    on: bool
    agent: str = ""
    """By default the run's."""


class Resolve(_Request, frozen=True):
    """Gives a `Point`."""

    where: str


class NameCheckpoint(_Request, frozen=True):
    """Gives `Saved`."""

    name: str | None = None


class RollBack(_Request, frozen=True):
    """Gives a `Preview`. With no `where`, it undoes the last rollback."""

    where: Where | None
    paths: tuple[bytes, ...] = ()
    dry_run: bool = False
    seen: Checkpoint | None = None
    """The tree that the user's preview started from. If the files have moved on, it is refused."""
    only: bool = False
    """Takes out that one step, and keeps the later ones."""
    force: bool = False
    """The user has confirmed the preview's hazards."""
    files_only: bool = False
    then: Resume | None = None
    """Hands back at once."""


class CollectGarbage(_Request, frozen=True):
    """Gives `Collected`."""

    limits: StoreLimits


class PrepareVerify(_Request, frozen=True):
    """Gives the `VerifyRequest`: a tree with its baseline and its contract."""

    where: Where = "now"
    against: str | None = None
    overrides: Overrides = Overrides()
    """They apply to this one request."""
    in_run: bool = False
    """By the run's baseline and contract, even if the files have changed since it ended."""
    all_stages: bool = False
    """With no agent, also by the stages that the run never reached, and by newer hidden tests."""


class Verify(_Request, frozen=True):
    """Gives the verification's id, once it has started."""

    what: PrepareVerify = PrepareVerify()
    fail_fast: bool = False


class Bisect(_Request, frozen=True):
    """Gives the search's id; "" if the files as they are have no verdict with a new failure."""

    stale: bool = False
    """If they have none, the last files that had one will do."""


class Accept(_Request, frozen=True):
    checkpoint: Checkpoint
    """The tree that the user has reviewed."""
    paths: tuple[str, ...] = ()
    """With any, only these files are accepted."""


class SendEvidence(_Request, frozen=True):
    """Hands back with what the last verification found. Gives a line for the user."""


class SwitchChecks(_Request, frozen=True):
    """Stops the running checks and the automatic ones, or lets those run again."""

    on: bool


class SetLimits(_Request, frozen=True):
    limits: RunLimits
    breakpoints: tuple[Breakpoint, ...]


class Tag(_Request, frozen=True):
    step: int
    tag: str


class SetContract(_Request, frozen=True):
    contract: Contract


Request = (
    GetStatus
    | Follow
    | Attach
    | Leave
    | PauseAgent
    | StepOnce
    | Resume
    | Deny
    | Stop
    | SwitchHooks
    | Resolve
    | NameCheckpoint
    | RollBack
    | CollectGarbage
    | PrepareVerify
    | Verify
    | Bisect
    | Accept
    | SendEvidence
    | SwitchChecks
    | SetLimits
    | Tag
    | SetContract
)


class Following(Struct, frozen=True):
    run: str
    journal_size: int
    """The events up to here are on disk. All later ones come over the socket."""
    has_terminal: bool
    owned: bool
    """The run belongs to its UI, rather than to a script."""
    is_new: bool = False
    """Its agent starts once a UI has attached."""


class Saved(Struct, frozen=True):
    name: str
    step: int | None
    not_covered: tuple[Kept, ...]
