"""The calls that the agent's own permission prompt has asked about in this run.

The user may have answered "allow for this session", which no hook or file tells. The agent then
runs calls like that one unasked, so its prompt is not relied on for them.
"""

from collections.abc import Iterable

from stepwatch.model.calls import Call
from stepwatch.rules.gates.commands import commands_of
from stepwatch.rules.gates.places import Places, absolute
from stepwatch.rules.gates.wrappers import READERS
from stepwatch.rules.gates.writes import may_write

_OUTSIDE = "/"
"""Stands for any folder outside the project. No program has this name."""


class Prompted:
    def __init__(self) -> None:
        self._unread: list[Call] = []
        self._granted: set[str] = set()

    def note(self, calls: Iterable[Call]) -> None:
        """Takes the calls that are under way as the agent asks. They are read only when needed."""
        self._unread += calls

    def may_be_granted(self, call: Call, places: Places) -> bool:
        """Whether an earlier call ran one of the same programs, or wrote outside as this does."""
        while self._unread:
            self._granted |= _grants(self._unread.pop(), places)
        return not self._granted.isdisjoint(_grants(call, places))


def _grants(call: Call, places: Places) -> set[str]:
    """Gives what a lasting approval of the call may cover."""
    as_in_a_log = Places(places.root, places.home, places.cwd, places.inside, places.worktrees)
    commands = commands_of(call, as_in_a_log)
    grants = {each.name for each in commands if each.wrapped and not each.wrapper} - READERS
    paths = (*call.paths, *may_write(call, as_in_a_log))
    if any(places.is_outside(absolute(places.root, path)) for path in paths):
        grants.add(_OUTSIDE)
    return grants
