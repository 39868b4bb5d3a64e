"""Where opencode keeps its sessions. One is named by its database's path, followed by its id."""

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from stepwatch.agents.agent import StoredSession
from stepwatch.errors import StepwatchError
from stepwatch.formats.opencode.database import Database


def databases(env: Mapping[str, str]) -> list[Path]:
    """Lists opencode's databases, one for each release channel.

    The usual one is first, and may not exist yet.
    """
    home = Path(env.get("HOME") or Path.home())
    folder = Path(env.get("XDG_DATA_HOME") or home / ".local/share", "opencode")
    chosen = env.get("OPENCODE_DB")
    if chosen:
        return [folder / chosen]
    return [folder / "opencode.db", *sorted(folder.glob("opencode-*.db"))]


def path_of(id: str, env: Mapping[str, str]) -> Path:
    """Gives the path that names the session with this id."""
    usual, *others = databases(env)
    for path in others:
        with suppress(StepwatchError):
            if Database(path).row(id):
                return path / id
    return usual / id


def stored(root: Path | None) -> Iterator[StoredSession]:
    """Yields a project's sessions, or all of them, newest first."""
    found: list[tuple[float, Path, str]] = []
    inside = f"{root}{os.sep}".replace(os.sep * 2, os.sep)
    for path in filter(Path.is_file, databases(os.environ)):
        with suppress(StepwatchError):
            found += [
                (at, path, id)
                for id, folder, at in Database(path).listing()
                if root is None or f"{folder}{os.sep}".startswith(inside)
            ]
    return (StoredSession(path / id, at) for at, path, id in sorted(found, reverse=True))
