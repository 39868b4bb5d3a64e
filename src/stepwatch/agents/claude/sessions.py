"""Where Claude Code keeps its sessions, and which of them are live."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import psutil

from stepwatch.agents.agent import Activity, StoredSession, newest_first
from stepwatch.files import read_small
from stepwatch.model.states import State
from stepwatch.model.text import one_line

_MAX_FOLDER_NAME = 200
_STATES = {"waiting": State.WAITING, "idle": State.IDLE, "busy": State.RUNNING}


def _home() -> Path:
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude").expanduser()


def registry_folder() -> Path:
    """Gives the folder that holds one small file for each live process."""
    return _home() / "sessions"


def _folder_name(cwd: str) -> str:
    """Gives the name of the folder for the sessions that began in `cwd`."""
    # JavaScript counts UTF-16 units, so an emoji becomes two dashes.
    return re.sub("[^A-Za-z0-9]", lambda match: "--" if match[0] > "\uffff" else "-", cwd)


@dataclass(frozen=True)
class LiveSession:
    id: str
    cwd: str
    pid: int
    at: float
    activity: Activity | None
    """None for a version that does not tell."""


def _live() -> Iterator[LiveSession]:
    """Yields the session of each process in the registry that still runs."""
    for file in registry_folder().glob("*.json"):
        with suppress(OSError, ValueError, KeyError, TypeError, psutil.Error):
            entry = json.loads(read_small(file))
            # A file left by a crash may name a pid that another process has now.
            if psutil.Process(entry["pid"]).create_time() > entry["startedAt"] / 1000 + 60:
                continue
            at = entry.get("statusUpdatedAt", entry["startedAt"]) / 1000
            activity = None
            if "status" in entry:
                state = _STATES.get(entry["status"], State.RUNNING)
                reason = one_line(str(entry.get("waitingFor") or "input"))
                activity = Activity(state, f"waits for you: {reason}", at)
            yield LiveSession(
                str(entry["sessionId"]), str(entry["cwd"]), entry["pid"], at, activity
            )


def live(session: Path) -> LiveSession | None:
    return next((one for one in _live() if one.id == session.stem), None)


def _session_path(id: str, cwd: str) -> Path:
    """Gives a session's file, or where it will be once there is a first prompt."""
    projects = _home() / "projects"
    return next(projects.glob(f"*/{id}.jsonl"), projects / _folder_name(cwd) / f"{id}.jsonl")


def session_of(pid: int) -> Path | None:
    return next((_session_path(one.id, one.cwd) for one in _live() if one.pid == pid), None)


def live_in(root: Path) -> Path | None:
    """Finds a project's live session: one at work before an idle one, and then the latest."""

    def rank(one: LiveSession) -> tuple[bool, float]:
        return not (one.activity and one.activity.state == State.IDLE), one.at

    here = [one for one in _live() if Path(one.cwd).resolve().is_relative_to(root)]
    found = max(here, key=rank, default=None)
    return _session_path(found.id, found.cwd) if found else None


def in_background(root: Path, since: float) -> list[str]:
    """Gives the ids of the sessions that its background service got in a project since then."""
    found = []
    for file in (_home() / "jobs").glob("*/state.json"):
        with suppress(OSError, ValueError, KeyError, TypeError):
            job = json.loads(read_small(file))
            is_new = datetime.fromisoformat(job["createdAt"]).timestamp() >= since
            if is_new and Path(job["cwd"]).resolve().is_relative_to(root):
                found.append(str(job["sessionId"]))
    return found


def stored(root: Path | None) -> Iterator[StoredSession]:
    """Yields a project's sessions, or all of them, newest first."""
    folder = _folder_name(str(root))[:_MAX_FOLDER_NAME] if root else ""
    files = (_home() / "projects").glob(f"{folder}*/*.jsonl")
    found = newest_first(file for file in files if not file.name.startswith("agent-"))
    return (one for one in found if not root or _was_in(one.session, root))


def _was_in(session: Path, root: Path) -> bool:
    """Whether a session began in a project, by its records: `a.b` and `a-b` share one folder."""
    with suppress(OSError), session.open("rb") as file:
        for _ in range(50):
            found = re.search(rb'"cwd":\s*("(?:[^"\\]|\\.)*")', file.readline(20_000_000))
            if found:
                with suppress(ValueError):
                    return Path(json.loads(found[1])).resolve().is_relative_to(root)
    return session.parent.name == _folder_name(str(root))
