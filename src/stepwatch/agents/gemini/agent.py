"""Gemini CLI as an `Agent`."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from stepwatch.agents.agent import HookedAgent, Launch, RunSetup, StoredSession
from stepwatch.agents.environment import environment, require_passed_on
from stepwatch.agents.gemini import flags, sessions, settings
from stepwatch.agents.gemini.conversation import GeminiConversation
from stepwatch.agents.gemini.dialect import NAME, GeminiDialect, hook_settings
from stepwatch.agents.gemini.overlay import HomeOverlay
from stepwatch.agents.hooks import Answer, Hook
from stepwatch.formats.gemini.session import GeminiReader
from stepwatch.formats.reader import Reader
from stepwatch.model.calls import Call
from stepwatch.store.project import Project
from stepwatch.store.project_lookup import current_folder


class GeminiCli(HookedAgent):
    name = "gemini"
    title = "Gemini CLI"
    format = "gemini"
    program_pattern = re.compile(r"gemini(?:-cli)?(?:\.js|@.+)?")
    tested_version = "0.72.0"
    headless_words = "-p"
    session_glob = "session-*"
    reports_every_end = False
    starts_together = True

    def __init__(self) -> None:
        self.conversation = GeminiConversation(self.flags_start)
        self._dialect = GeminiDialect()
        self._overlay: HomeOverlay | None = None

    def is_interactive(self, argv: Sequence[str]) -> bool:
        words = argv[self.flags_start(argv) :]
        if flags.has(words, flags.FIRST_PROMPT):
            return True
        in_ci = "true" in (os.environ.get("CI"), os.environ.get("GITHUB_ACTIONS"))
        return not (in_ci or flags.has(words, flags.PROMPT))

    def check_flags(self, words: Sequence[str]) -> None:
        settings.refuse_sandbox(settings.sandbox_flag(words))

    def check_program(self, program: Sequence[str], env: Mapping[str, str]) -> None:
        if settings.turns_sandbox_on(env.get("GEMINI_SANDBOX", "")):
            settings.refuse_sandbox("GEMINI_SANDBOX")

    def launch(self, argv: Sequence[str], setup: RunSetup) -> Launch:
        start = self.flags_start(argv)
        require_passed_on(argv[:start], {sessions.HOME_VARIABLE: str(setup.folder)})
        settings.check_run(argv[start:], current_folder(), environment(argv[:start], os.environ))
        self.after_run(setup)
        given = flags.arguments(argv[start:])
        id = next((one.value for one in given if one.flag in flags.RESUME), "")
        hooks = hook_settings(setup.socket, installed=False, resuming=sessions.with_id(id))
        self._overlay = HomeOverlay(sessions.home(), setup.folder, hooks)
        # A list of extensions leaves out all others. Beside a name, "none" is passed over.
        listed = ["--extensions", NAME] if flags.has(argv[start:], flags.EXTENSIONS) else []
        return Launch([*argv[:start], *listed, *argv[start:]], self._overlay.env)

    def after_run(self, setup: RunSetup) -> None:
        overlay, self._overlay = self._overlay, None
        if overlay:
            overlay.close()

    def parse(self, payload: bytes, root: str) -> Hook:
        return self._dialect.parse(payload, root)

    def render(self, hook: Hook, answer: Answer) -> bytes:
        return self._dialect.render(hook, answer)

    def has_hook_id(self, logged: Call) -> bool:
        return False

    def reader(self, session: Path, root: str) -> Reader:
        return GeminiReader(session, root)

    def sessions(self, root: Path | None) -> Iterator[StoredSession]:
        return sessions.stored(root)

    def is_helper(self, argv: Sequence[str], env: Mapping[str, str]) -> bool:
        if "GEMINI_CLI_IN_SHELL" in env:  # Only its commands get this.
            return False
        is_server, is_hook = "GEMINI_CLI" in env, "GEMINI_PROJECT_DIR" in env
        return is_server or is_hook

    def install_hooks(self, project: Project) -> Path:
        settings.check_hooks(project.root)
        return settings.of_project(project).install()

    def remove_hooks(self, project: Project) -> Path | None:
        return settings.of_project(project).remove()

    def hooks_file(self, project: Project) -> Path | None:
        return settings.of_project(project).installed()


AGENT = GeminiCli
