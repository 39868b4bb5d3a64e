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
"""What follows is its value, as in `--model gemini`."""
_SCRIPTS = (".py", ".sh", ".js", ".mjs", ".ts")
_ENDS_THE_LINE = ("sh", "bash", "zsh", "dash", "ksh", "fish", "ssh", "docker", "podman")
"""Flags that are added after one of these would not bring hooks to an agent."""


def _is_variable(word: str) -> bool:
    """Whether a word sets one, as in `env CLAUDE_CONFIG_DIR=~/claude`, and so names no program."""
    return bool(ASSIGNMENT.fullmatch(word))


@dataclass(frozen=True)
class RunSetup:
    socket: Path
    folder: Path
    """For this run's own files. It exists, is private, and is removed with the run."""
    root: Path
    retries: int = 0


@dataclass(frozen=True)
class Launch:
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
    """Those that are files."""
    found = []
    for session in sessions:
        with suppress(OSError):
            if stat.S_ISREG((info := session.stat()).st_mode):
                found.append(StoredSession(session, info.st_mtime))
    return sorted(found, key=lambda one: (one.at, one.session), reverse=True)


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
        """Past its program and any wrapper such as `npx`; 0 if that is not this agent."""
        names = ["" if _is_variable(word) else os.path.basename(word) for word in argv]
        is_wrapped = bool(names) and _WRAPPERS.fullmatch(names[0])
        for place, name in enumerate(names if is_wrapped else names[:1]):
            if name in _ENDS_THE_LINE:
                break
            if self.program_pattern.fullmatch(name) and not (
                place and _OPTION.fullmatch(argv[place - 1])
            ):
                return place + 1
            if name.endswith(_SCRIPTS):
                break
        return 0

    def is_interactive(self, argv: Sequence[str]) -> bool:
        """It draws its own UI, and waits for prompts there."""
        return True

    def check_flags(self, words: Sequence[str]) -> None:  # noqa: B027
        """Raises if the words after its program ask for a start that cannot be supervised."""

    def check_program(self, program: Sequence[str], env: Mapping[str, str]) -> None:  # noqa: B027
        """Raises if the words up to its program, or these variables, ask for such a start."""

    def launch(self, argv: Sequence[str], setup: RunSetup) -> Launch:
        """The user's command with hooks added. It changes no file of the user's.

        It runs in a thread, again for each restart, and raises for flags that defeat the hooks.
        """
        return Launch(list(argv))

    def after_run(self, setup: RunSetup) -> None:  # noqa: B027
        """Also after a launch that failed."""

    @abstractmethod
    def reader(self, session: Path, root: str) -> Reader:
        """For a session that may not exist yet."""

    def session_for(self, argv: Sequence[str], root: Path) -> Path | None:
        """Where a command is going to write its session, if no hook will tell."""
        return None

    def state_on_screen(self, output: bytes) -> State | None:
        """With no hooks, what the end of its terminal's output shows it to be doing."""
        return None

    def sessions(self, root: Path | None) -> Iterator[StoredSession]:
        """A project's sessions, or all of them, newest first. None of a subagent's."""
        return iter(())

    def folders(self, session: Path) -> Sequence[Path]:
        """A file directly in one of them is written when the session or `activity` changes."""
        return [session.parent]

    def find_session(self, root: Path) -> Path | None:
        """The project's live session, else its latest."""
        return next((stored.session for stored in self.sessions(root)), None)

    def pid_of(self, session: Path, root: Path) -> int | None:
        """The process that writes a session, unless stepwatch started it.

        Where the agent does not tell, it is the newest in the project, if the session has been
        written since that started.
        """
        pid, started = max(self._processes_in(root), key=lambda one: one[1], default=(0, 0.0))
        latest = next(self.sessions(root), None) if pid else None
        return pid if latest and latest.session == session and latest.at > started - 2 else None

    def _processes_in(self, root: Path) -> Iterator[tuple[int, float]]:
        for process in psutil.process_iter():
            with suppress(psutil.Error, OSError):
                if self.flags_start(process.cmdline()) and Path(process.cwd()).is_relative_to(root):
                    env, parent = processes.environment(process), process.parent()
                    is_top = not (parent and self.flags_start(parent.cmdline()))
                    is_free = RUN_VARIABLE not in env
                    # macOS hides the environment of a launcher that is a shell script.
                    is_users = not env or env.get("HOME") == os.environ.get("HOME")
                    if is_top and is_free and is_users:
                        yield process.pid, process.create_time()

    def session_of(self, pid: int) -> Path | None:
        """A live agent's present session, which changes when the user clears or resumes one."""
        return None

    def background_sessions(self, root: Path, since: float) -> list[str]:
        """Gives the ids of a project's sessions that were left to its own service since then."""
        return []

    def activity(self, session: Path) -> Activity | None:
        return None

    def parent_agent_pid(self, env: Mapping[str, str]) -> int | None:
        """The pid of the agent that started the process with this environment, if it tells."""
        return None

    def is_helper(self, argv: Sequence[str], env: Mapping[str, str]) -> bool:
        """The process is a hook or a server of the agent's, and not one of its commands."""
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
    def parse(self, payload: bytes, root: str) -> Hook: ...

    @abstractmethod
    def render(self, hook: Hook, answer: Answer) -> bytes:
        """It never says "allow", which would skip the user's own permission prompt."""

    def may_act_unhooked(self, hook: Hook) -> bool:
        """Before a request: the reply could act with no hook first, so a hold begins here."""
        return False

    def has_hook_id(self, logged: Call) -> bool:
        """Whether hooks know a call by its id in the session. If not, its content has to match."""
        return True

    def fires_hook(self, logged: Call) -> bool:
        """Whether such a call, if it ran with no hook before it, shows that hooks are silent."""
        return True

    @abstractmethod
    def install_hooks(self, project: Project) -> Path:
        """For `watch`. They must do nothing when nobody watches, and under `run`."""

    @abstractmethod
    def remove_hooks(self, project: Project) -> Path | None: ...

    @abstractmethod
    def hooks_file(self, project: Project) -> Path | None:
        """The file that `install_hooks` wrote, if the hooks are in it now."""
