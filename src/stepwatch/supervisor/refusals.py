"""Remembers the calls that were refused, to notice one that ran all the same."""

from msgspec import Struct

from stepwatch.agents.hooks import CallResult
from stepwatch.model.calls import Outcome
from stepwatch.model.checkpoints import Checkpoint
from stepwatch.model.words import PREFIX


class Refusal(Struct):
    before: Checkpoint | None
    """The tree when the call was refused."""
    until: Checkpoint | None = None
    """The tree when the agent's next call started, if one has."""


def shows_run(result: CallResult, *, logged: bool) -> bool:
    """Whether what is reported of a refused call shows that it ran.

    An agent may report a refusal as a failure, but then with our words. A hook after a call means
    that it ran even where it tells no outcome; an entry in the session does not.
    """
    if result.outcome == Outcome.DENIED or PREFIX in result.output:
        return False
    return not (logged and result.outcome == Outcome.UNKNOWN)


class Refusals:
    def __init__(self) -> None:
        self._by_call: dict[str, Refusal] = {}
        self._latest: list[Refusal] = []
        """Those that no call has followed."""

    def add(self, id: str, tree: Checkpoint | None) -> None:
        self._by_call[id] = Refusal(tree)
        self._latest.append(self._by_call[id])

    def call_starts(self, tree: Checkpoint | None) -> None:
        """Notes that later changes are no longer the work of the calls refused so far."""
        for refusal in self._latest:
            refusal.until = tree
        self._latest.clear()

    def take_if_ignored(self, result: CallResult, *, logged: bool) -> Refusal | None:
        """Gives a call's refusal, once, if this result shows that the agent ignored it."""
        if result.call.id in self._by_call and shows_run(result, logged=logged):
            return self._by_call.pop(result.call.id)
        return None
