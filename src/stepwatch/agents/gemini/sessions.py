"""Where Gemini CLI keeps its sessions."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from stepwatch.agents.agent import StoredSession, newest_first
from stepwatch.formats.gemini.folder import noted_folder

HOME_VARIABLE = "GEMINI_CLI_HOME"
_SESSION = re.compile(r"session-.*\.jsonl?")


def home() -> Path:
    """Gives the folder that holds `.gemini`."""
    return Path(os.environ.get(HOME_VARIABLE) or os.path.expanduser("~")).absolute()


def stored(root: Path | None) -> Iterator[StoredSession]:
    """Yields a project's sessions, or all of them, newest first."""
    folders = (home() / ".gemini/tmp").resolve().glob("*/chats")
    own = (chats for chats in folders if root is None or _belongs(chats, root))
    return iter(newest_first(session for chats in own for session in _sessions_in(chats)))


def _belongs(chats: Path, root: Path) -> bool:
    """Whether a folder of sessions is a project's. Older versions only name it by a hash."""
    noted = noted_folder(chats / "session")
    if noted:
        return Path(os.path.realpath(noted)).is_relative_to(root)
    return chats.parent.name == sha256(os.fsencode(root)).hexdigest()


def _sessions_in(chats: Path) -> list[Path]:
    """Lists a folder's sessions, but no old document that goes on as lines beside it."""
    names = set[str]()
    with suppress(OSError):
        names.update(os.listdir(chats))
    return [chats / name for name in names if _SESSION.fullmatch(name) and f"{name}l" not in names]


def with_id(id: str) -> Path | None:
    """Finds a copy that stepwatch made. No other session has its whole id in its name."""
    if len(id) <= 8:
        return None
    return next((one.session for one in stored(None) if f"-{id}-" in one.session.name), None)


def resumed(new_file: Path, id: str) -> Path:
    """Finds the session that was resumed, from the new file that hooks name in its place.

    Gemini CLI begins a new file even when it resumes, and drops it once the old one is read. One
    that was killed before that leaves the new file, so the largest file is the session.
    """
    others = (session for session in _sessions_in(new_file.parent) if session != new_file)
    same = [session for session in others if session.stem.endswith(f"-{id[:8]}")]
    with suppress(OSError):
        return max(same, key=os.path.getsize, default=new_file).with_suffix(".jsonl")
    return new_file
