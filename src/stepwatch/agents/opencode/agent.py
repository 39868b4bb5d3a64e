"""opencode as an `Agent`."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from stepwatch.agents.agent import Hooked, Launch, Setup, Stored
from stepwatch.agents.hook_command import RUN_VARIABLE
from stepwatch.agents.hooks import Answer, Hook
from stepwatch.agents.opencode import config, dialect, sessions
from stepwatch.agents.opencode.command import Command
from stepwatch.agents.opencode.conversation import OpencodeConversation
from stepwatch.agents.opencode.launch import launch
from stepwatch.model.calls import Call
from stepwatch.readers.opencode.database import Database
from stepwatch.readers.opencode.session import DatabaseReader, ExportReader
from stepwatch.readers.opencode.tools import TOOLS
from stepwatch.readers.reader import Reader
from stepwatch.store.project import Project


class Opencode(Hooked):
    name = title = format = "opencode"
    program = re.compile(r"\.?opencode(?:-ai)?(?:\.exe|@.+)?")
    tested = "1.19.5"

    def __init__(self) -> None:
        self.conversation = OpencodeConversation(self._command)

    def _command(self, argv: Sequence[str]) -> Command:
        return Command.of(argv, self.flags_start(argv))

    def is_interactive(self, argv: Sequence[str]) -> bool:
        return self._command(argv).subcommand in ("", "pr")

    def launch(self, argv: Sequence[str], setup: Setup) -> Launch:
        return launch(argv, self._command(argv), setup)

    def parse(self, payload: bytes, root: str) -> Hook:
        return dialect.parse(payload, root)

    def render(self, hook: Hook, answer: Answer) -> bytes:
        return dialect.render(answer)

    def has_hook_id(self, logged: Call) -> bool:
        return dialect.is_shared(logged.id)

    def fires_hook(self, logged: Call) -> bool:
        """A tool that is not known may be one that the provider runs."""
        is_hooked = logged.tool in TOOLS and logged.tool != "StructuredOutput"
        return is_hooked and not dialect.is_users_own(logged.id)

    def will_ask(self, hook: Hook, argv: Sequence[str], root: Path) -> bool:
        from stepwatch.agents.opencode import permissions

        argv = self.command_line(hook, argv, root)
        return permissions.will_ask(hook, self._command(argv) if argv else None, root)

    def reader(self, session: Path, root: str) -> Reader:
        if session.is_file():
            return ExportReader(session, root)
        return DatabaseReader(Database(session.parent), session.name, root)

    def sessions(self, root: Path | None) -> Iterator[Stored]:
        return sessions.stored(root)

    def folders(self, session: Path) -> Sequence[Path]:
        return [session.parent if session.is_file() else session.parent.parent]

    def starter(self, env: Mapping[str, str]) -> int | None:
        return int(pid) if (pid := env.get("OPENCODE_PID", "")).isdecimal() else None

    def is_helper(self, argv: Sequence[str], env: Mapping[str, str]) -> bool:
        """Its own `git` and `rg` get process groups too. Under `run` the plugin marks commands."""
        if RUN_VARIABLE in env:
            return "STEPWATCH_OPENCODE_COMMAND" not in env
        return any("/opencode/snapshot/" in word for word in argv)

    def install_hooks(self, project: Project) -> Path:
        return config.install(project)

    def remove_hooks(self, project: Project) -> Path | None:
        return config.remove(project)

    def hooks_file(self, project: Project) -> Path | None:
        return config.installed(project)
