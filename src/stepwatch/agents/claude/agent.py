"""Claude Code as an `Agent`."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from stepwatch.agents.agent import Activity, Hooked, Launch, Setup, Stored
from stepwatch.agents.claude import dialect, sessions, settings
from stepwatch.agents.claude.conversation import ClaudeConversation
from stepwatch.agents.hooks import Answer, Hook
from stepwatch.readers.claude.session import ClaudeReader
from stepwatch.readers.reader import Reader
from stepwatch.store.project import Project


class ClaudeCode(Hooked):
    name = "claude"
    title = "Claude Code"
    format = "claude-code"
    program = re.compile(r"claude(?:-code)?(?:\.exe|@.+)?")
    tested = "2.1.358"
    reloads_hooks = True

    def __init__(self) -> None:
        self.conversation = ClaudeConversation(self.flags_start)

    def is_interactive(self, argv: Sequence[str]) -> bool:
        return not {"-p", "--print"} & set(argv[self.flags_start(argv) :])

    def launch(self, argv: Sequence[str], setup: Setup) -> Launch:
        start = self.flags_start(argv)
        flags = settings.for_one_run(argv[start:], setup.socket, setup.folder / "settings.json")
        # It ends a turn by itself once hooks have refused that 8 times in a row.
        cap = {"CLAUDE_CODE_STOP_HOOK_BLOCK_CAP": str(setup.retries + 8)}
        return Launch([*argv[:start], *flags], cap if setup.retries >= 8 else {})

    def after_run(self, setup: Setup) -> None:
        settings.after_run(setup.folder / "settings.json")

    def parse(self, payload: bytes, root: str) -> Hook:
        return dialect.parse(payload, root)

    def render(self, hook: Hook, answer: Answer) -> bytes:
        return dialect.render(hook, answer)

    def will_ask(self, hook: Hook, argv: Sequence[str], root: Path) -> bool:
        from stepwatch.agents.claude import permissions

        argv = self.command_line(hook, argv, root)
        return permissions.will_ask(hook, argv[self.flags_start(argv) :], root)

    def reader(self, session: Path, root: str) -> Reader:
        return ClaudeReader(session, root)

    def sessions(self, root: Path | None) -> Iterator[Stored]:
        return sessions.stored(root)

    def folders(self, session: Path) -> Sequence[Path]:
        subagents = session.with_suffix("") / "subagents"
        return [session.parent, subagents, sessions.registry_folder()]

    def find_session(self, root: Path) -> Path | None:
        return sessions.live_in(root) or super().find_session(root)

    def pid_of(self, session: Path, root: Path) -> int | None:
        return live.pid if (live := sessions.live(session)) else None

    def session_of(self, pid: int) -> Path | None:
        return sessions.session_of(pid)

    def activity(self, session: Path) -> Activity | None:
        return live.activity if (live := sessions.live(session)) else None

    def starter(self, env: Mapping[str, str]) -> int | None:
        return int(pid) if (pid := env.get("CLAUDE_PID", "")).isdecimal() else None

    def is_helper(self, argv: Sequence[str], env: Mapping[str, str]) -> bool:
        return env.get("CLAUDE_PROJECT_DIR") not in (None, os.environ.get("CLAUDE_PROJECT_DIR"))

    def install_hooks(self, project: Project) -> Path:
        return settings.local(project).install()

    def remove_hooks(self, project: Project) -> Path | None:
        return settings.local(project).remove()

    def hooks_file(self, project: Project) -> Path | None:
        return settings.local(project).installed()


class ScriptedAgent(ClaudeCode):
    """The demo's agent, which speaks Claude Code's dialect."""

    name = "demo"
    title = "the demo's agent"
    scripted = True
    MODULE = "stepwatch.demo.agent"

    def __init__(self) -> None:
        self.conversation = None

    def flags_start(self, argv: Sequence[str]) -> int:
        return argv.index(self.MODULE) + 1 if self.MODULE in argv else 0

    def will_ask(self, hook: Hook, argv: Sequence[str], root: Path) -> bool:
        return False

    def activity(self, session: Path) -> None:
        return None

    def folders(self, session: Path) -> Sequence[Path]:
        return [session.parent]
