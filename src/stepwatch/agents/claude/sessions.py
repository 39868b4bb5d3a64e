"""Where Claude Code keeps its sessions, and which of them are live."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

from stepwatch.agents.agent import Activity
from stepwatch.model.events import State
from stepwatch.model.text import one_line

_NAME_MOST = 200
_STATES = {"waiting": State.WAITING, "idle": State.IDLE, "busy": State.RUNNING}


def _home() -> Path:
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude").expanduser()


def registry_folder() -> Path:
    """Holds one small file for each live process."""
    return _home() / "sessions"


def _folder_name(cwd: str) -> str:
    # JavaScript counts UTF-16 units, so an emoji becomes two dashes.
    return re.sub("[^A-Za-z0-9]", lambda match: "--" if match[0] > "\uffff" else "-", cwd)


def _live() -> Iterator[tuple[str, str, Activity]]:
    """The id and folder of each live session."""
    for file in registry_folder().glob("*.json"):
        with suppress(OSError, ValueError, KeyError, TypeError, psutil.Error):
            entry = json.loads(file.read_bytes())
            started = entry["startedAt"] / 1000
            # A file left by a crash may name a pid that another process has now.
            if psutil.Process(entry["pid"]).create_time() <= started + 60:
                state = (
                    _STATES.get(entry.get("status"), State.RUNNING) if "status" in entry else None
                )
                reason = one_line(str(entry.get("waitingFor") or "input"))
                at = entry.get("statusUpdatedAt", entry["startedAt"]) / 1000
                activity = Activity(entry["pid"], state, f"waits for you: {reason}", at)
                yield str(entry["sessionId"]), str(entry["cwd"]), activity


def activity(session: Path) -> Activity | None:
    return next((found for id, _, found in _live() if id == session.stem), None)


def _session_path(id: str, cwd: str) -> Path:
    """The file is not there before the first prompt."""
    projects = _home() / "projects"
    return next(projects.glob(f"*/{id}.jsonl"), projects / _folder_name(cwd) / f"{id}.jsonl")


def session_of(pid: int) -> Path | None:
    return next((_session_path(id, cwd) for id, cwd, found in _live() if found.pid == pid), None)


def find_session(root: Path) -> Path | None:
    live = [entry for entry in _live() if Path(entry[1]).resolve().is_relative_to(root)]
    if live:
        id, cwd, _ = max(live, key=lambda entry: (entry[2].state != State.IDLE, entry[2].at))
        return _session_path(id, cwd)
    return next(stored(root), None)


def stored(root: Path | None) -> Iterator[Path]:
    """Newest first."""
    folder = _folder_name(str(root))[:_NAME_MOST] if root else ""
    dated = []
    for file in (_home() / "projects").glob(f"{folder}*/*.jsonl"):
        with suppress(OSError):
            if not file.name.startswith("agent-") and file.is_file():
                dated.append((file.stat().st_mtime, file))
    return (file for _, file in sorted(dated, reverse=True) if not root or _was_in(file, root))


def _was_in(session: Path, root: Path) -> bool:
    """Folder names are lossy: `a.b` and `a-b` share one. So the records decide."""
    with suppress(OSError), session.open("rb") as file:
        for _ in range(50):
            if found := re.search(rb'"cwd":\s*("(?:[^"\\]|\\.)*")', file.readline(20_000_000)):
                with suppress(ValueError):
                    return Path(json.loads(found[1])).resolve().is_relative_to(root)
    return session.parent.name == _folder_name(str(root))
