"""An action: its keys, its help, its place in the key bar, when it is disabled, and its body."""

import inspect
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from enum import Enum, auto

from stepwatch.ui.cockpit import Cockpit
from stepwatch.ui.keys.names import KeyName

Body = Callable[[Cockpit], Awaitable[None] | None]
DisabledReason = Callable[[Cockpit], str | None]


class BarMode(Enum):
    """A situation for which the key bar has a choice of keys of its own."""

    LIVE = auto()
    HELD = auto()
    ENDED = auto()
    REPLAY = auto()
    IN_DIFF = auto()
    IN_VERIFY = auto()
    SEARCHING = auto()
    """Its keys are offered as well as those of one of the above."""
    CORNER = auto()
    """Its keys always stand at the right end."""


LIVE, HELD, ENDED, REPLAY, IN_DIFF, IN_VERIFY, SEARCHING, CORNER = BarMode


def in_every_mode(rank: int) -> dict[BarMode, int]:
    return dict.fromkeys((LIVE, HELD, ENDED, REPLAY, IN_DIFF, IN_VERIFY), rank)


@dataclass(frozen=True)
class KeyAction:
    name: str
    """What users call it in their config and in the command palette."""
    keys: tuple[KeyName, ...]
    help: str
    body: Body
    """A coroutine function runs as a job, so it may wait and open dialogs."""
    disabled: DisabledReason | None
    bar: Mapping[BarMode, int]
    """Its rank in the key bar, in each mode that offers it. The lowest comes first."""
    label: str | Callable[[Cockpit], str]
    """Its words in the key bar. While they are empty, it is not offered."""

    def disabled_reason(self, cockpit: Cockpit) -> str | None:
        """Why it can do nothing in this kind of run."""
        return self.disabled(cockpit) if self.disabled else None

    def bar_label(self, cockpit: Cockpit) -> str:
        """Its words in the key bar; empty if it is of no use now."""
        if self.disabled_reason(cockpit) or not cockpit.keymap[self.name].keys:
            return ""
        return self.label(cockpit) if callable(self.label) else self.label

    def perform(self, cockpit: Cockpit) -> None:
        """Runs it, or says why it cannot run."""
        reason = self.disabled_reason(cockpit)
        if reason:
            cockpit.notices.show(reason, is_problem=True)
            return
        with cockpit.notices.showing_errors():
            work = self.body(cockpit)
            if inspect.isawaitable(work):
                cockpit.notices.clear()
                cockpit.jobs.start(work)


def action(
    name: str,
    keys: str,
    help: str,
    *,
    disabled: DisabledReason | None = None,
    bar: Mapping[BarMode, int] | None = None,
    label: str | Callable[[Cockpit], str] = "",
) -> Callable[[Body], KeyAction]:
    """Makes a function an action. `keys` are its usual ones, with spaces between them."""
    usual_keys = tuple(map(KeyName.parse, keys.split()))

    def define(body: Body) -> KeyAction:
        words = label or name.replace("_", " ")
        return KeyAction(name, usual_keys, help, body, disabled, bar or {}, words)

    return define
