"""Whether the agent's latest work lies in another worktree, where no verdict reaches."""

from stepwatch.model.calls import MAIN, Action, Call


class OtherWorktree:
    def __init__(self) -> None:
        self.path = ""
        """The other worktree; empty while the work lies in the project's own."""
        self._was_written = False

    def call_started(self, call: Call) -> None:
        """Follows the main agent into another worktree, or back."""
        if call.agent != MAIN or not call.may_write:
            return
        if not call.worktree:
            if not self._was_written:
                self.path = ""
        # A command that names a worktree may only be comparing with it, or removing it.
        elif call.worktree not in (call.command or ""):
            self.path = call.worktree
            if call.action == Action.WRITE:
                self._was_written = True

    def own_files_changed(self) -> None:
        """Notes that the work is in the project's own files again."""
        self.path = ""
        self._was_written = False
