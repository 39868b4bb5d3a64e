"""Claude Code as an `Agent`."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from stepwatch.agents.claude import dialect, sessions, settings
from stepwatch.readers.claude import ClaudeReader
from stepwatch.readers.reader import Reader

_WRAPPERS = frozenset({
    "bunx", "caffeinate", "direnv", "doppler", "dotenv", "env", "mise", "nice", "npm", "npx", "op",
    "pnpm", "pnpx", "time", "timeout", "uv", "yarn",
})  # fmt: skip


class ClaudeCode:
    name = "claude"
    format = "claude-code"
    scripted = False
    _program = re.compile(r"claude(?:-code)?(?:\.exe|@.+)?")

    parse = staticmethod(dialect.parse)
    render = staticmethod(dialect.render)
    find_session = staticmethod(sessions.find_session)
    session_of = staticmethod(sessions.session_of)
    activity = staticmethod(sessions.activity)
    activity_folder = staticmethod(sessions.registry_folder)
    after_run = staticmethod(settings.after_run)
    install_hooks = staticmethod(settings.install)
    remove_hooks = staticmethod(settings.remove)
    has_hooks = staticmethod(settings.installed)

    def _flags_start(self, argv: Sequence[str]) -> int:
        """0 if the command line does not start this agent."""
        names = [os.path.basename(word) for word in argv]
        for place, name in enumerate(names if names[0] in _WRAPPERS else names[:1]):
            if self._program.fullmatch(name):
                return place + 1
        return 0

    def matches(self, argv: Sequence[str]) -> bool:
        return self._flags_start(argv) > 0

    def is_interactive(self, argv: Sequence[str]) -> bool:
        return not {"-p", "--print"} & set(argv[self._flags_start(argv) :])

    def with_hooks(self, argv: Sequence[str], socket: Path, file: Path) -> list[str]:
        start = self._flags_start(argv)
        return [*argv[:start], *settings.for_one_run(argv[start:], socket, file)]

    def variables(self, retries: int) -> dict[str, str]:
        """It ends a turn by itself once hooks have refused that 8 times in a row."""
        return {"CLAUDE_CODE_STOP_HOOK_BLOCK_CAP": str(retries + 8)} if retries >= 8 else {}

    def sessions(self, root: Path | None) -> Iterator[Path]:
        return sessions.stored(root)

    def starter(self, env: Mapping[str, str]) -> int | None:
        return int(pid) if (pid := env.get("CLAUDE_PID", "")).isdecimal() else None

    def is_helper(self, env: Mapping[str, str]) -> bool:
        return env.get("CLAUDE_PROJECT_DIR") not in (None, os.environ.get("CLAUDE_PROJECT_DIR"))

    def reader(self, session: Path, root: str) -> Reader:
        return ClaudeReader(session, root)


class ScriptedAgent(ClaudeCode):
    """The demo's agent, which speaks Claude Code's dialect."""

    name = "demo"
    scripted = True
    MODULE = "stepwatch.demo.agent"

    def _flags_start(self, argv: Sequence[str]) -> int:
        return argv.index(self.MODULE) + 1 if self.MODULE in argv else 0

    @staticmethod
    def activity(session: Path) -> None:
        return None

    @staticmethod
    def activity_folder() -> Path:
        return Path(os.devnull)
