"""The demo's scripted agent as an `Agent`."""

from collections.abc import Sequence
from pathlib import Path

from stepwatch.agents.claude.agent import ClaudeCode


class ScriptedAgent(ClaudeCode):
    """The demo's agent, which speaks Claude Code's dialect."""

    name = "demo"
    title = "the demo's agent"
    scripted = True
    MODULE = "stepwatch.demo.agent"

    def __init__(self) -> None:
        self.conversation = None

    def flags_start(self, argv: Sequence[str]) -> int:
        if self.MODULE not in argv:
            return 0
        return argv.index(self.MODULE) + 1

    def activity(self, session: Path) -> None:
        return None

    def folders(self, session: Path) -> Sequence[Path]:
        return [session.parent]
