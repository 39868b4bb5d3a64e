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
    """The folder that holds `.gemini`."""
    return Path(os.environ.get(HOME_VARIABLE) or os.path.expanduser("~")).absolute()


def stored(root: Path | None) -> Iterator[StoredSession]:
    folders = (home() / ".gemini/tmp").resolve().glob("*/chats")
    own = (chats for chats in folders if root is None or _belongs(chats, root))
    return iter(newest_first(session for chats in own for session in _in(chats)))


def _belongs(chats: Path, root: Path) -> bool:
    """Older versions name the folder by a hash, and note nothing in it."""
    if noted := noted_folder(chats / "session"):
        return Path(os.path.realpath(noted)).is_relative_to(root)
    return chats.parent.name == sha256(os.fsencode(root)).hexdigest()


def _in(chats: Path) -> list[Path]:
    """An old document that was resumed goes on as lines, beside it."""
    names = set[str]()
    with suppress(OSError):
        names.update(os.listdir(chats))
    return [chats / name for name in names if _SESSION.fullmatch(name) and f"{name}l" not in names]


def with_id(id: str) -> Path | None:
    """Only a copy that stepwatch made has its whole id in its name."""
    sessions = (one.session for one in stored(None)) if len(id) > 8 else ()
    return next((session for session in sessions if f"-{id}-" in session.name), None)


def resumed(stand_in: Path, id: str) -> Path:
    """Gemini CLI begins a new file even when it resumes, and drops it once the old one is read.

    One that was killed before that leaves its stand-in, so the largest file is the session.
    """
    others = (session for session in _in(stand_in.parent) if session != stand_in)
    same = [session for session in others if session.stem.endswith(f"-{id[:8]}")]
    with suppress(OSError):
        return max(same, key=os.path.getsize, default=stand_in).with_suffix(".jsonl")
    return stand_in
