"""opencode as an `Agent`."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from stepwatch.agents.agent import HookedAgent, Launch, RunSetup, StoredSession, pid_in
from stepwatch.agents.checkup import ask_version, is_unsupported
from stepwatch.agents.hook_command import RUN_VARIABLE
from stepwatch.agents.hooks import Answer, Hook
from stepwatch.agents.opencode import config, dialect, sessions
from stepwatch.agents.opencode.command_line import OpencodeCommand
from stepwatch.agents.opencode.conversation import OpencodeConversation
from stepwatch.agents.opencode.launch import check_start, launch
from stepwatch.errors import StepwatchError
from stepwatch.formats.opencode.database import Database
from stepwatch.formats.opencode.session import DatabaseReader, ExportReader
from stepwatch.formats.opencode.tools import TOOLS
from stepwatch.formats.reader import Reader
from stepwatch.model.calls import Call
from stepwatch.store.project import Project
from stepwatch.store.project_lookup import current_folder

_PACKAGE_2 = re.compile(r"^@opencode/cli(?=@|$)")


def _version_2_refused() -> StepwatchError:
    return StepwatchError(
        "opencode 2 (@opencode/cli) is not supported yet: it loads no plugin of version 1, "
        "so it could not be held",
        "use opencode 1, which is the package opencode-ai",
    )


class Opencode(HookedAgent):
    name = title = format = "opencode"
    program_pattern = re.compile(r"\.?opencode(?:-ai|2)?(?:\.exe|@.+)?")
    tested_version = "1.19.5"
    headless_words = "run"
    resumes_elsewhere = True
    first_unsupported_version = "2"

    def __init__(self) -> None:
        self.conversation = OpencodeConversation(self._command)
        self._is_version_known = False

    def flags_start(self, argv: Sequence[str]) -> int:
        return super().flags_start([_PACKAGE_2.sub("opencode", word) for word in argv])

    def _command(self, argv: Sequence[str]) -> OpencodeCommand:
        return OpencodeCommand.of(argv, self.flags_start(argv))

    def is_interactive(self, argv: Sequence[str]) -> bool:
        return self._command(argv).subcommand in ("", "pr")

    def check_flags(self, words: Sequence[str]) -> None:
        check_start(OpencodeCommand.of([self.name, *words], 1), {})

    def check_program(self, program: Sequence[str], env: Mapping[str, str]) -> None:
        check_start(OpencodeCommand.of([self.name], 1), env)
        if _PACKAGE_2.search(program[-1]) or Path(program[-1]).name == "opencode2":
            raise _version_2_refused()

    def launch(self, argv: Sequence[str], setup: RunSetup) -> Launch:
        command = self._command(argv)
        prepared = launch(argv, command, setup)
        if not self._is_version_known:
            self._check_version(command.program)
            self._is_version_known = True
        return prepared

    def _check_version(self, program: Sequence[str]) -> None:
        """Raises for opencode 2, which has the same command and would not load the plugin."""
        version: str | None = self.first_unsupported_version
        if not any(_PACKAGE_2.search(word) for word in program):
            _, version = ask_version(program, self.version_flag, current_folder())
        if version and is_unsupported(self, version):
            raise _version_2_refused()

    def parse(self, payload: bytes, root: str) -> Hook:
        return dialect.parse(payload, root)

    def render(self, hook: Hook, answer: Answer) -> bytes:
        return dialect.render(answer)

    def has_hook_id(self, logged: Call) -> bool:
        return dialect.is_shared(logged.id)

    def fires_hook(self, logged: Call) -> bool:
        """Whether the model called a known tool. Another may be one that the provider runs."""
        is_hooked = logged.tool in TOOLS and logged.tool != "StructuredOutput"
        return is_hooked and not dialect.is_users_own(logged.id)

    def reader(self, session: Path, root: str) -> Reader:
        if session.is_file():
            return ExportReader(session, root)
        return DatabaseReader(Database(session.parent), session.name, root)

    def sessions(self, root: Path | None) -> Iterator[StoredSession]:
        return sessions.stored(root)

    def folders(self, session: Path) -> Sequence[Path]:
        return [session.parent if session.is_file() else session.parent.parent]

    def parent_agent_pid(self, env: Mapping[str, str]) -> int | None:
        return pid_in(env, "OPENCODE_PID")

    def is_helper(self, argv: Sequence[str], env: Mapping[str, str]) -> bool:
        """Whether a process is its own `git` or `rg`. Under `run` the plugin marks commands."""
        if RUN_VARIABLE in env:
            return "STEPWATCH_OPENCODE_COMMAND" not in env
        return any("/opencode/snapshot/" in word for word in argv)

    def install_hooks(self, project: Project) -> Path:
        self._check_version([self.name])
        return config.install(project)

    def remove_hooks(self, project: Project) -> Path | None:
        return config.remove(project)

    def hooks_file(self, project: Project) -> Path | None:
        return config.installed(project)


AGENT = Opencode
