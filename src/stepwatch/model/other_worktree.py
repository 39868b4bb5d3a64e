"""Whether the agent's latest work lies in another worktree, where no verdict reaches."""

from stepwatch.model.calls import MAIN, Action, Call


class OtherWorktree:
    def __init__(self) -> None:
        self.away = ""
        """That worktree, if so."""
        self._wrote = False

    def hear(self, call: Call) -> None:
        """A command that only names a worktree may be comparing with it, or removing it."""
        if call.agent != MAIN or not call.may_write:
            return
        if call.worktree and call.worktree not in (call.command or ""):
            self.away, self._wrote = call.worktree, self._wrote or call.action == Action.WRITE
        elif not (call.worktree or self._wrote):
            self.away = ""

    def come_back(self) -> None:
        """The project's own files have changed."""
        self.away, self._wrote = "", False
