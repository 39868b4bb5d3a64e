"""Codex CLI as an `Agent`."""

import re
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from stepwatch import system
from stepwatch.agents.agent import Activity, HookedAgent, Launch, RunSetup, StoredSession
from stepwatch.agents.codex import command_processes, dialect, overrides, sessions
from stepwatch.agents.codex.command_line import CodexCommand
from stepwatch.agents.codex.conversation import CodexConversation
from stepwatch.agents.codex.installed import CodexInstallation
from stepwatch.agents.hooks import Answer, CallResult, Hook, Moment, TextLimits
from stepwatch.formats.codex.session import CodexReader
from stepwatch.formats.reader import Reader
from stepwatch.model.calls import MAIN, Action, Call, Outcome
from stepwatch.model.states import State
from stepwatch.store.project import Project


class Codex(HookedAgent):
    name = "codex"
    title = "Codex"
    format = "codex"
    program_pattern = re.compile(r"codex(?:\.js|\.exe|@.+|-(?:x86_64|aarch64)-.+)?")
    tested_version = "0.177.3"
    headless_words = "exec"
    session_glob = "rollout-*"
    hooks_at_start = False
    reports_every_end = False
    text_limits = TextLimits(send_back=9000)  # It cuts one of over 10,000 bytes.

    def __init__(self) -> None:
        self.conversation = CodexConversation(self.flags_start)
        self._pids: dict[str, int] = {}
        """By thread, the watched agent. A shared server starts its commands for it."""
        self._last_call = ""
        self._asked_for = ""
        """The call that may be waiting for permission."""
        self._patches: dict[tuple[str, str | None], Call] = {}
        """The patch that runs, by agent and turn.

        One that fails has no hook at its end, but the next call's hook shows that it is over.
        """

    def flags_start(self, argv: Sequence[str]) -> int:
        start = super().flags_start(argv)
        if start and CodexCommand.parse(argv[start:]).holds_no_conversation:
            return 0
        return start

    def is_interactive(self, argv: Sequence[str]) -> bool:
        return not CodexCommand.parse(argv[self.flags_start(argv) :]).is_headless

    def check_flags(self, words: Sequence[str]) -> None:
        overrides.check_flags(CodexCommand.parse(words))

    def check_program(self, program: Sequence[str], env: Mapping[str, str]) -> None:
        overrides.check_variables(env)

    def launch(self, argv: Sequence[str], setup: RunSetup) -> Launch:
        start = self.flags_start(argv)
        return Launch(overrides.for_one_run(argv[:start], CodexCommand.parse(argv[start:]), setup))

    def parse(self, payload: bytes, root: str) -> Hook:
        hook = dialect.parse(payload, root)
        if hook.call:
            self._last_call = hook.call.id
        self._asked_for = self._last_call if hook.moment == Moment.ASKING else ""
        if not (hook.call or hook.results):
            return hook
        patch = self._patches.pop((hook.agent, hook.prompt_id), None)
        if patch and hook.call:
            return replace(hook, results=(CallResult(patch, Outcome.UNKNOWN, ""),))
        return hook

    def render(self, hook: Hook, answer: Answer) -> bytes:
        if hook.call and hook.call.tool == "apply_patch" and not answer.refuse:
            self._patches[hook.agent, hook.prompt_id] = hook.call
        return dialect.render(hook, answer)

    def has_hook_id(self, logged: Call) -> bool:
        """Whether hooks know a call's id. One with no event has only its place in a script."""
        return "#" not in logged.id

    def fires_hook(self, logged: Call) -> bool:
        """Whether a call is a command or an edit that is sure to have run."""
        if not self.has_hook_id(logged):
            return False  # It was read from a script, perhaps in a branch that never ran.
        is_edit = logged.action == Action.WRITE and bool(logged.paths)
        return is_edit or logged.command is not None

    def may_act_unhooked(self, hook: Hook) -> bool:
        """Whether a command still runs, which the model could type into with no hook first."""
        if system.IS_MACOS and command_processes.any_is_hidden():
            return True
        if hook.agent != MAIN:
            return command_processes.any_lives(command_processes.THREAD, hook.agent)
        thread = hook.session and sessions.thread_of(hook.session)
        return not thread or command_processes.any_lives(command_processes.THREAD, thread)

    def reader(self, session: Path, root: str) -> Reader:
        return CodexReader(session, root)

    def sessions(self, root: Path | None) -> Iterator[StoredSession]:
        return sessions.stored(root)

    def pid_of(self, session: Path, root: Path) -> int | None:
        pid = super().pid_of(session, root)
        if pid:
            self._pids[sessions.thread_of(session)] = pid
        return pid

    def parent_agent_pid(self, env: Mapping[str, str]) -> int | None:
        return self._pids.get(env.get(command_processes.SESSION, ""))

    def activity(self, session: Path) -> Activity | None:
        if self._asked_for and command_processes.any_lives(command_processes.CALL, self._asked_for):
            self._asked_for = ""  # No hook says that permission was given.
            return Activity(State.RUNNING, "", time.time())
        return sessions.activity(session)

    def is_helper(self, argv: Sequence[str], env: Mapping[str, str]) -> bool:
        return not command_processes.is_command(env)

    def install_hooks(self, project: Project) -> Path:
        return CodexInstallation(project).install()

    def remove_hooks(self, project: Project) -> Path | None:
        return CodexInstallation(project).remove()

    def hooks_file(self, project: Project) -> Path | None:
        return CodexInstallation(project).file()


AGENT = Codex
