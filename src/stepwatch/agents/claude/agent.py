"""Claude Code as an `Agent`."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from stepwatch.agents.agent import Activity, HookedAgent, Launch, RunSetup, StoredSession, pid_in
from stepwatch.agents.claude import dialect, flags, mod, refusals, sessions, settings
from stepwatch.agents.claude.conversation import ClaudeConversation
from stepwatch.agents.claude.layers import SettingsLayer, SettingsLayers, find_layers, setting
from stepwatch.agents.environment import environment
from stepwatch.agents.hooks import Answer, Hook, TextLimits
from stepwatch.formats.claude.session import ClaudeReader
from stepwatch.formats.reader import Reader
from stepwatch.store.project import Project
from stepwatch.store.project_lookup import current_folder

_MAX_SEND_BACKS = 8
"""By default it ends a turn by itself once hooks have refused that so often in a row."""


class ClaudeCode(HookedAgent):
    name = "claude"
    title = "Claude Code"
    format = "claude-code"
    program_pattern = re.compile(r"claude(?:-code)?(?:\.exe|@.+)?")
    tested_version = "2.1.358"
    headless_words = "-p"
    session_glob = "*.jsonl"
    reloads_hooks = True
    resumes_elsewhere = True
    text_limits = TextLimits(context=10_000, refusal=50_000, send_back=50_000)

    def __init__(self) -> None:
        self.conversation = ClaudeConversation(self.flags_start)

    def is_interactive(self, argv: Sequence[str]) -> bool:
        return not {"-p", "--print"} & set(argv[self.flags_start(argv) :])

    def check_flags(self, words: Sequence[str]) -> None:
        refusals.check_arguments(flags.arguments(words))

    def check_program(self, program: Sequence[str], env: Mapping[str, str]) -> None:
        refusals.check_variables([SettingsLayer("the command", dict(env))])

    def launch(self, argv: Sequence[str], setup: RunSetup) -> Launch:
        start = self.flags_start(argv)
        arguments = flags.arguments(argv[start:])
        refusals.check_arguments(arguments)
        given, rest = settings.take_given(argv[start:])
        env = environment(argv[:start], os.environ)
        layers = find_layers(arguments, given, env, current_folder(), setup.root)
        if not self.scripted:  # The demo's agent reads none of the user's settings.
            refusals.check_settings(layers, env)
        settings.write_for_run(given, setup.socket, setup.folder / "settings.json")
        added = [*self._add_mod(layers, setup), "--settings", str(setup.folder / "settings.json")]
        variables = {}
        if setup.retries >= _MAX_SEND_BACKS:
            variables["CLAUDE_CODE_STOP_HOOK_BLOCK_CAP"] = str(setup.retries + _MAX_SEND_BACKS)
        return Launch([*argv[:start], *added, *rest], variables)

    def _add_mod(self, layers: SettingsLayers, setup: RunSetup) -> list[str]:
        """Writes the mod, and gives the flags that load it unless a policy forbids them."""
        if setting(layers.managed, "disableSideloadFlags")[0]:
            return []
        return ["--plugin-dir", str(mod.write_for_run(setup))]

    def after_run(self, setup: RunSetup) -> None:
        settings.after_run(setup.folder / "settings.json")
        mod.after_run(setup)

    def parse(self, payload: bytes, root: str) -> Hook:
        return dialect.parse(payload, root)

    def render(self, hook: Hook, answer: Answer) -> bytes:
        return dialect.render(hook, answer)

    def reader(self, session: Path, root: str) -> Reader:
        return ClaudeReader(session, root)

    def sessions(self, root: Path | None) -> Iterator[StoredSession]:
        return sessions.stored(root)

    def folders(self, session: Path) -> Sequence[Path]:
        subagents = session.with_suffix("") / "subagents"
        return [session.parent, subagents, sessions.registry_folder()]

    def find_session(self, root: Path) -> Path | None:
        return sessions.live_in(root) or super().find_session(root)

    def pid_of(self, session: Path, root: Path) -> int | None:
        live = sessions.live(session)
        return live.pid if live else None

    def session_of(self, pid: int) -> Path | None:
        return sessions.session_of(pid)

    def activity(self, session: Path) -> Activity | None:
        live = sessions.live(session)
        return live.activity if live else None

    def background_sessions(self, root: Path, since: float) -> list[str]:
        return sessions.in_background(root, since)

    def parent_agent_pid(self, env: Mapping[str, str]) -> int | None:
        return pid_in(env, "CLAUDE_PID")

    def is_helper(self, argv: Sequence[str], env: Mapping[str, str]) -> bool:
        return env.get("CLAUDE_PROJECT_DIR") not in (None, os.environ.get("CLAUDE_PROJECT_DIR"))

    def install_hooks(self, project: Project) -> Path:
        file = settings.local(project).install()
        mod.install(project)
        return file

    def remove_hooks(self, project: Project) -> Path | None:
        mod.remove(project)
        return settings.local(project).remove()

    def hooks_file(self, project: Project) -> Path | None:
        return settings.local(project).installed()


AGENT = ClaudeCode
