"""mini-swe-agent as an `Agent`."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from stepwatch.agents import flags
from stepwatch.agents.agent import HookedAgent, Launch, RunSetup, StoredSession
from stepwatch.agents.hooks import Answer, Hook
from stepwatch.agents.mini import dialect, install, launch, sessions
from stepwatch.agents.mini.readers import MessageLog, OwnTrajectory
from stepwatch.agents.mini.sessions import RunningMini
from stepwatch.formats.mini.session import MiniReader
from stepwatch.formats.reader import Reader
from stepwatch.model.calls import Call
from stepwatch.store.project import Project

_JAVASCRIPT_RUNNERS = ("bun", "bunx", "node", "npm", "npx", "pnpm", "pnpx", "yarn")


class Mini(HookedAgent):
    name = "mini"
    title = "mini-swe-agent"
    format = MiniReader.format
    program_pattern = re.compile(
        r"mini|mini-swe-agent(?:[@=<>~\[].+)?|minisweagent(?:\.run\.mini)?"
    )
    version_flag = "--help"
    tested_version = "2.4.6"
    headless_words = "--exit-immediately"

    def __init__(self) -> None:
        self._has_reported = False

    def flags_start(self, argv: Sequence[str]) -> int:
        if argv and os.path.basename(argv[0]) in _JAVASCRIPT_RUNNERS:
            return 0  # `npm run mini` is some project's own script.
        return super().flags_start(argv)

    def is_interactive(self, argv: Sequence[str]) -> bool:
        given = flags.split(argv[self.flags_start(argv) :], sessions.SWITCHES)
        return all(argument.flag != "--exit-immediately" for argument in given)

    def launch(self, argv: Sequence[str], setup: RunSetup) -> Launch:
        return launch.hooked(argv, self.flags_start(argv), setup)

    def parse(self, payload: bytes, root: str) -> Hook:
        self._has_reported = True
        return dialect.parse(payload)

    def fires_hook(self, logged: Call) -> bool:
        """Whether no hook has come yet. Those inside its process cannot fall silent later.

        After the first hook, a call with none is another agent's.
        """
        return not self._has_reported

    def render(self, hook: Hook, answer: Answer) -> bytes:
        return dialect.render(answer)

    def reader(self, session: Path, root: str) -> Reader:
        if session.name == launch.LOG:
            return MessageLog(session)
        writer = self._writer(session, Path(root))
        if writer:
            return OwnTrajectory(session, Path(root), writer.started)
        return MiniReader(session)

    def sessions(self, root: Path | None) -> Iterator[StoredSession]:
        return sessions.stored(root, sessions.live(self.flags_start))

    def find_session(self, root: Path) -> Path | None:
        live = next(self._live_in(root), None)
        return live.session if live else super().find_session(root)

    def pid_of(self, session: Path, root: Path) -> int | None:
        writer = self._writer(session, root)
        return writer.pid if writer else None

    def _live_in(self, root: Path) -> Iterator[RunningMini]:
        return (one for one in sessions.live(self.flags_start) if one.cwd.is_relative_to(root))

    def _writer(self, session: Path, root: Path) -> RunningMini | None:
        """Finds the live agent in a project that writes this session."""
        return next((one for one in self._live_in(root) if one.session == session.resolve()), None)

    def install_hooks(self, project: Project) -> Path:
        return install.install(project, (one.python for one in self._live_in(project.root)))

    def remove_hooks(self, project: Project) -> Path | None:
        return install.remove(project)

    def hooks_file(self, project: Project) -> Path | None:
        return install.installed(project)


AGENT = Mini
