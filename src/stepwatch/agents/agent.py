"""What the supervisor needs of an agent. One instance serves one run, so it may keep state."""

import os
import re
import stat
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import psutil

from stepwatch import processes
from stepwatch.agents.conversation import ConversationCutter
from stepwatch.agents.environment import ASSIGNMENT
from stepwatch.agents.hook_command import RUN_VARIABLE
from stepwatch.agents.hooks import Answer, Hook, TextLimits
from stepwatch.formats.reader import Reader
from stepwatch.model.calls import Call
from stepwatch.model.states import State
from stepwatch.store.project import Project

_WRAPPERS = re.compile(
    r"bunx?|caffeinate|direnv|doppler|dotenv|env|mise|nice|node|nohup|np[mx]|op|pipx|pnp[mx]|poetry"
    r"|python[\d.]*|time|timeout|uvx?|yarn"
    r"|arch|asdf|aws-vault|chrt|conda|dotenvx|fnm|gtimeout|infisical|ionice|mamba|micromamba|pdm"
    r"|pipenv|pixi|prlimit|g?stdbuf|taskset|volta|xvfb-run"
)
"""Programs that pass the words after a command's name on to it, on this machine."""
_OPTION = re.compile(r"--(?!yes|quiet|no-|bun|max-old)[\w-]+")
"""A wrapper's option that takes the next word for its value, as in `--model gemini`."""
_SCRIPTS = (".py", ".sh", ".js", ".mjs", ".ts")
_OPAQUE_PROGRAMS = ("sh", "bash", "zsh", "dash", "ksh", "fish", "ssh", "docker", "podman")
"""Flags that are added after one of these would not bring hooks to an agent."""


def _is_variable(word: str) -> bool:
    """Whether a word sets a variable, as in `env NAME=value`, and so names no program."""
    return bool(ASSIGNMENT.fullmatch(word))


@dataclass(frozen=True)
class RunSetup:
    """What a run gives to an agent's `launch`."""

    socket: Path
    folder: Path
    """For this run's own files. It exists, is private, and is removed with the run."""
    root: Path
    retries: int = 0


@dataclass(frozen=True)
class Launch:
    """The command that starts an agent under supervision."""

    argv: list[str]
    env: Mapping[str, str] = field(default_factory=dict)
    """Added to the user's."""
    records: Sequence[Path] = ()
    """Files that the agent keeps about itself. In the project, checkpoints leave them out."""


@dataclass(frozen=True)
class StoredSession:
    session: Path
    at: float
    """When it was last written."""


def newest_first(sessions: Iterable[Path]) -> list[StoredSession]:
    """Gives the sessions that exist as files, the last written first."""
    found = []
    for session in sessions:
        with suppress(OSError):
            info = session.stat()
            if stat.S_ISREG(info.st_mode):
                found.append(StoredSession(session, info.st_mtime))
    return sorted(found, key=lambda one: (one.at, one.session), reverse=True)


def pid_in(env: Mapping[str, str], variable: str) -> int | None:
    """Gives the pid that a variable holds, if it holds one."""
    value = env.get(variable, "")
    return int(value) if value.isdecimal() else None


@dataclass(frozen=True)
class Activity:
    """What a live agent says of itself, apart from its hooks."""

    state: State
    reason: str
    at: float


class Agent(ABC):
    """Any agent: how its command is known, and where its sessions are."""

    name: str
    """Its command."""
    title: str
    format: str
    program_pattern: re.Pattern[str]
    """Matches the last part of its program's path, or of its package's name."""
    tested_version = ""
    """The version that `make test-agents` pins."""
    first_unsupported_version = ""
    """The first major version that `run` refuses."""
    version_flag = "--version"
    headless_words = ""
    """What follows its command for a start with no UI, as a hint shows it."""
    session_glob = ""
    """Fits the names of its session files. It tells whose a file is while that is still empty."""
    scripted = False
    conversation: ConversationCutter | None = None
    resumes_elsewhere = False
    """It can go on with a session in another folder than the one where that began."""

    def flags_start(self, argv: Sequence[str]) -> int:
        """Gives the place after its program and any wrapper such as `npx`; 0 if it is absent."""
        names = ["" if _is_variable(word) else os.path.basename(word) for word in argv]
        if names and not _WRAPPERS.fullmatch(names[0]):
            names = names[:1]
        for place, name in enumerate(names):
            if name in _OPAQUE_PROGRAMS:
                break
            is_option_value = place > 0 and _OPTION.fullmatch(argv[place - 1])
            if self.program_pattern.fullmatch(name) and not is_option_value:
                return place + 1
            if name == "stepwatch" and names[0].startswith("python"):
                break  # Our own commands name agents too.
            if name.endswith(_SCRIPTS):
                break
        return 0

    def is_interactive(self, argv: Sequence[str]) -> bool:
        """Whether this command has it draw its own UI, and wait for prompts there."""
        return True

    def check_flags(self, words: Sequence[str]) -> None:  # noqa: B027
        """Raises if the words after its program ask for a start that cannot be supervised."""

    def check_program(self, program: Sequence[str], env: Mapping[str, str]) -> None:  # noqa: B027
        """Raises if the words up to its program, or these variables, ask for such a start."""

    def launch(self, argv: Sequence[str], setup: RunSetup) -> Launch:
        """Gives the user's command with hooks added. It changes no file of the user's.

        It runs in a thread, again for each restart, and raises for flags that defeat the hooks.
        """
        return Launch(list(argv))

    def after_run(self, setup: RunSetup) -> None:  # noqa: B027
        """Cleans up what `launch` prepared. It is also called after a launch that failed."""

    @abstractmethod
    def reader(self, session: Path, root: str) -> Reader:
        """Makes the reader of a session, which may not exist yet."""

    def session_for(self, argv: Sequence[str], root: Path) -> Path | None:
        """Gives the place where a command will write its session, if no hook will tell."""
        return None

    def state_on_screen(self, output: bytes) -> State | None:
        """Tells what an agent with no hooks is doing, by the end of its terminal's output."""
        return None

    def sessions(self, root: Path | None) -> Iterator[StoredSession]:
        """Yields a project's sessions, or all of them, newest first. None is a subagent's."""
        return iter(())

    def folders(self, session: Path) -> Sequence[Path]:
        """Gives the folders in which a file is written when the session or `activity` changes."""
        return [session.parent]

    def find_session(self, root: Path) -> Path | None:
        """Finds the project's live session, or else its latest."""
        return next((stored.session for stored in self.sessions(root)), None)

    def pid_of(self, session: Path, root: Path) -> int | None:
        """Finds the process that writes a session, unless stepwatch started it.

        Where the agent does not tell, it is the newest in the project, if the session has been
        written since that started.
        """
        pid, started = max(self._processes_in(root), key=lambda one: one[1], default=(0, 0.0))
        if not pid:
            return None
        latest = next(self.sessions(root), None)
        if latest and latest.session == session and latest.at > started - 2:
            return pid
        return None

    def _processes_in(self, root: Path) -> Iterator[tuple[int, float]]:
        """Yields the pid and start time of each such agent that the user started in a project."""
        for process in psutil.process_iter():
            with suppress(psutil.Error, OSError):
                is_this_agent = self.flags_start(process.cmdline())
                if not (is_this_agent and Path(process.cwd()).is_relative_to(root)):
                    continue
                env, parent = processes.environment(process), process.parent()
                is_outermost = not (parent and self.flags_start(parent.cmdline()))
                # macOS hides the environment of a launcher that is a shell script.
                is_users = not env or env.get("HOME") == os.environ.get("HOME")
                if is_outermost and is_users and RUN_VARIABLE not in env:
                    yield process.pid, process.create_time()

    def session_of(self, pid: int) -> Path | None:
        """Gives a live agent's present session. It changes when the user clears or resumes one."""
        return None

    def background_sessions(self, root: Path, since: float) -> list[str]:
        """Gives the ids of a project's sessions that were left to its own service since then."""
        return []

    def activity(self, session: Path) -> Activity | None:
        """Gives what the live agent of a session says that it is doing, if it tells."""
        return None

    def parent_agent_pid(self, env: Mapping[str, str]) -> int | None:
        """Gives the pid of the agent that started the process with this environment, if known."""
        return None

    def is_helper(self, argv: Sequence[str], env: Mapping[str, str]) -> bool:
        """Whether a process is a hook or a server of the agent's, and not one of its commands."""
        return False


class HookedAgent(Agent):
    """An agent that can be held before each call."""

    reloads_hooks = False
    """A running agent loads hooks that are installed. Otherwise it has to be started again."""
    hooks_at_start = True
    """A hook comes as soon as its own UI is up, and not only with the first prompt."""
    starts_together = False
    """It runs none of a reply's calls until the hooks of all have been answered."""
    reports_every_end = True
    """Otherwise the session is read when a hook comes while a call still seems to run."""
    text_limits = TextLimits()

    @abstractmethod
    def parse(self, payload: bytes, root: str) -> Hook:
        """Reads what one of its hooks sent."""

    @abstractmethod
    def render(self, hook: Hook, answer: Answer) -> bytes:
        """Writes an answer as the agent understands it.

        It never says "allow", which would skip the user's own permission prompt.
        """

    def may_act_unhooked(self, hook: Hook) -> bool:
        """Whether the reply to a request could act with no hook first. A hold then begins here."""
        return False

    def has_hook_id(self, logged: Call) -> bool:
        """Whether hooks know a call by its id in the session. If not, its content has to match."""
        return True

    def fires_hook(self, logged: Call) -> bool:
        """Whether such a call, if it ran with no hook before it, shows that hooks are silent."""
        return True

    @abstractmethod
    def install_hooks(self, project: Project) -> Path:
        """Installs hooks for `watch`, and gives their file.

        They must do nothing when nobody watches, and under `run`.
        """

    @abstractmethod
    def remove_hooks(self, project: Project) -> Path | None:
        """Takes out the installed hooks, and gives their file if there were any."""

    @abstractmethod
    def hooks_file(self, project: Project) -> Path | None:
        """Gives the file that `install_hooks` wrote, if the hooks are in it now."""
