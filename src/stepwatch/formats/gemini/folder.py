"""The folder that a session was recorded in. The session itself names only its hash."""

import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from stepwatch.formats.gemini.parts import plain_text, response_of
from stepwatch.formats.untyped import Fields, fields, objects, string

_CONTEXT = re.compile(r"(?:Workspace Directories:\*\*\s+- |working in the directory: )(.+)")
_WRITTEN = re.compile(r"Successfully [\w ]+ file: (/.+?)(?:\.?$|\. | \(\d+ repl)", re.MULTILINE)


def noted_folder(session: Path) -> str | None:
    """Newer versions note it beside the folder of chats."""
    for chats in session.absolute().parents[:2]:
        try:
            if chats.name == "chats" and (note := chats.parent / ".project_root").is_file():
                return note.read_text(errors="replace").strip() or None
        except OSError:
            break
    return None


def shown_folder(message: Fields, digest: str) -> str | None:
    """From the context that the model was given, or from a call's paths."""
    words = plain_text(message.get("content")) if message.get("type") == "user" else ""
    if words.startswith("<session_context>") and (found := _CONTEXT.search(words)):
        return found[1].strip()
    return next((f for call in objects(message.get("toolCalls")) for f in _of(call, digest)), None)


def _of(call: Fields, digest: str) -> Iterator[str]:
    from hashlib import sha256

    arguments = fields(call.get("args"))
    keys = "file_path", "absolute_path", "dir_path", "path"
    given = next(filter(None, (string(arguments.get(key)) for key in keys)), "")[:4096]
    written = _WRITTEN.match(response_of(call.get("result"))[0][:4096])
    whole = string(fields(call.get("resultDisplay")).get("filePath")) or (written and written[1])
    if given.startswith("/"):
        for folder in map(str, (PurePosixPath(given), *PurePosixPath(given).parents)):
            if sha256(folder.encode(errors="replace")).hexdigest() == digest:
                yield folder
    elif given and whole and whole.endswith(f"/{given}"):
        yield whole.removesuffix(f"/{given}")
