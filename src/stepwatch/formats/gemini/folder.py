"""The folder that a session was recorded in. The session itself names only its hash."""

import re
from pathlib import Path, PurePosixPath

from stepwatch.formats.gemini.parts import plain_text, response_of
from stepwatch.formats.untyped import Fields, fields, first_string, objects, string

_CONTEXT = re.compile(r"(?:Workspace Directories:\*\*\s+- |working in the directory: )(.+)")
_WRITTEN = re.compile(r"Successfully [\w ]+ file: (/.+?)(?:\.?$|\. | \(\d+ repl)", re.MULTILINE)


def noted_folder(session: Path) -> str | None:
    """Reads the folder that newer versions note beside the folder of chats."""
    for chats in session.absolute().parents[:2]:
        note = chats.parent / ".project_root"
        try:
            if chats.name == "chats" and note.is_file():
                return note.read_text(errors="replace").strip() or None
        except OSError:
            break
    return None


def shown_folder(message: Fields, digest: str) -> str | None:
    """Finds the folder in the context that the model was given, or in a call's paths."""
    if message.get("type") == "user":
        words = plain_text(message.get("content"))
        if words.startswith("<session_context>"):
            found = _CONTEXT.search(words)
            if found:
                return found[1].strip()
    for call in objects(message.get("toolCalls")):
        folder = _folder_of_call(call, digest)
        if folder is not None:
            return folder
    return None


def _folder_of_call(call: Fields, digest: str) -> str | None:
    """Finds the folder above an absolute path by its hash, or before a relative one's whole."""
    from hashlib import sha256

    keys = "file_path", "absolute_path", "dir_path", "path"
    given = first_string(fields(call, "args"), *keys)[:4096]
    if given.startswith("/"):
        for folder in map(str, (PurePosixPath(given), *PurePosixPath(given).parents)):
            if sha256(folder.encode(errors="replace")).hexdigest() == digest:
                return folder
        return None
    whole = string(fields(call, "resultDisplay").get("filePath"))
    written = _WRITTEN.match(response_of(call.get("result"))[0][:4096])
    if written and not whole:
        whole = written[1]
    if given and whole.endswith(f"/{given}"):
        return whole.removesuffix(f"/{given}")
    return None
