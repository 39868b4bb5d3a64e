"""Cuts an opencode session. The copy goes into its database through `opencode import`."""

import json
import os
import secrets
import subprocess
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from stepwatch.agents.conversation import Cut
from stepwatch.agents.flags import prompt_words, without
from stepwatch.agents.opencode.command_line import OpencodeCommand
from stepwatch.agents.opencode.config import variables
from stepwatch.errors import StepwatchError
from stepwatch.files import replace_file
from stepwatch.formats.opencode.database import Database
from stepwatch.formats.opencode.messages import ID_TIME_LENGTH, call_id
from stepwatch.formats.untyped import Fields, count, fields, objects, string
from stepwatch.model.text import inert, one_line
from stepwatch.model.words import PREFIX

_COPY_SUFFIX = "stepwatch"
_SESSION_FLAGS = frozenset({
    "-c", "--continue", "-s", "--session", "--fork", "--prompt", "--command", "-f", "--file",
    "--title",
})  # fmt: skip
_TIMEOUT = 120


def is_copy(id: str) -> bool:
    """Whether this is the id of a session that stepwatch made."""
    return id.endswith(_COPY_SUFFIX)


class OpencodeConversation:
    def __init__(self, command: Callable[[Sequence[str]], OpencodeCommand]) -> None:
        self._command = command

    def replies(self, session: Path) -> list[tuple[str, ...]]:
        owners: dict[str, str] = {}
        made = [
            (message, tuple(call_id(part, part["id"], owners) for part in _calls(message)))
            for message in _read(session)[1]
        ]
        return [ids for message, ids in made if _is_whole(message)]

    def copy(self, session: Path, cut: Cut, argv: Sequence[str], folder: Path) -> Path:
        row, messages = _read(session)
        info, file = _new_session_info(row), folder / "session.json"
        document = {"info": info, "messages": _with_new_ids(_kept(messages, cut), info["id"])}
        replace_file(file, json.dumps(document).encode())
        try:
            _import(self._command(argv), file, session.parent, string(row.get("directory")))
        finally:
            file.unlink()
        copy = session.with_name(info["id"])
        if len(_read(copy)[1]) != len(document["messages"]):
            raise StepwatchError("opencode did not import the whole copy of its session")
        return copy

    def resume(self, argv: Sequence[str], session: Path, prompt: str | None) -> list[str]:
        command = self._command(argv)
        flags = [*without(command.arguments, _SESSION_FLAGS), "--session", session.name]
        if command.subcommand == "run":
            return [*command.program, "run", *flags, *prompt_words(prompt)]
        if command.subcommand:
            raise StepwatchError(f"`opencode {command.subcommand}` cannot be given a session")
        if prompt:
            flags.append(f"--prompt={prompt}")
        return [*command.program, *command.words, *flags]


def _read(session: Path) -> tuple[Fields, list[Fields]]:
    """Reads a session's row and its messages.

    It leaves out what the user has undone, which opencode deletes only at the next prompt.
    """
    database = Database(session.parent)
    row = database.row(session.name)
    if not row:
        raise StepwatchError(f"opencode no longer has the session {inert(session.name)}")
    first_undone = fields(_json_column(row.get("revert"))).get("messageID")
    messages = []
    for message in database.messages(session.name):
        info = fields(message, "info")
        if not info:
            continue
        if info["id"] == first_undone:
            break
        messages.append({"info": info, "parts": objects(message.get("parts"))})
    return row, messages


def _json_column(column: object) -> object:
    try:
        return json.loads(string(column))
    except ValueError:
        return None


def _calls(message: Fields) -> list[Fields]:
    return [part for part in message["parts"] if part.get("type") == "tool"]


def _is_whole(message: Fields) -> bool:
    """Whether a message made calls, and has the results of all."""
    states = {fields(part.get("state")).get("status") for part in _calls(message)}
    return bool(states) and states <= {"completed", "error"}


def _kept(messages: list[Fields], cut: Cut) -> list[Fields]:
    """Gives the messages before a cut, but no reply that was broken off with no call."""
    ends = [0, *(place + 1 for place, message in enumerate(messages) if _is_whole(message))]
    end = ends[: cut.replies + 1][-1]
    last_reply = messages[end - 1] if end else None
    while last_reply and end < len(messages) and _is_note_during(messages[end], last_reply):
        end += 1
    while cut.onward and end < len(messages) and not _calls(messages[end]):
        end += 1
    return [
        message
        for message in messages[:end]
        if message["info"].get("role") == "user" or _calls(message) or _is_over(message["info"])
    ]


def _is_note_during(message: Fields, reply: Fields) -> bool:
    """Whether the plugin added this message while a call of the reply was held or running."""
    is_ours = any(string(part.get("text")).startswith(PREFIX) for part in message["parts"])
    ends = [count(fields(part, "state", "time").get("end")) for part in _calls(reply)]
    created = count(fields(message, "info", "time").get("created"))
    return is_ours and message["info"].get("role") == "user" and created <= max(ends)


def _is_over(info: Fields) -> bool:
    """Whether the model has finished a message."""
    return "completed" in fields(info.get("time")) or "finish" in info


def _new_session_info(row: Fields) -> Fields:
    """Describes a new session that has the title and the settings of this row."""
    now = int(time.time() * 1000)
    stamp = ~(now * 4096) & (2**48 - 1)  # Later sessions sort first.
    optional = {name: _json_column(row.get(name)) for name in ("model", "metadata", "permission")}
    optional["agent"] = row.get("agent")
    return {
        "id": f"ses_{stamp:012x}{secrets.token_hex(3)[:5]}{_COPY_SUFFIX}",
        **{name: string(row.get(name)) for name in ("slug", "title", "version")},
        **{name: value for name, value in optional.items() if value is not None},
        "time": {"created": now, "updated": now},
    }


def _new_id(id: str, place: int) -> str:
    """Makes an id that sorts as the old one does. Ids are unique in the whole database."""
    return f"{id[:ID_TIME_LENGTH]}{place:04x}{secrets.token_hex(5)}"


def _with_new_ids(messages: list[Fields], session: str) -> list[Fields]:
    """Gives copies of these messages and their parts for a new session."""
    ids = {one["info"]["id"]: _new_id(one["info"]["id"], 0) for one in messages}
    times = [fields(one["info"].get("time")) for one in messages[-1:]]
    last = max((count(at) for each in times for at in each.values()), default=0)
    copies = []
    for message in messages:
        info = message["info"] | {"id": ids[message["info"]["id"]], "sessionID": session}
        if info.get("role") == "assistant":
            info["parentID"] = ids.get(info.get("parentID"), info.get("parentID"))
            info["time"] = {"completed": info["time"]["created"], **info["time"]}
        parts = [
            _as_it_was(part, ids, last)
            | {"id": _new_id(part["id"], place), "messageID": info["id"], "sessionID": session}
            for place, part in enumerate(message["parts"])
        ]
        copies.append({"info": info, "parts": parts})
    return copies


def _as_it_was(part: Fields, ids: dict[str, str], at: int) -> Fields:
    """Gives a part as it was at a time. opencode hides old results as a session grows."""
    if part.get("tail_start_id") in ids:
        return part | {"tail_start_id": ids[part["tail_start_id"]]}
    times = dict(fields(fields(part.get("state")).get("time")))
    if count(times.pop("compacted", 0)) > at:
        return part | {"state": part["state"] | {"time": times}}
    return part


def _import(command: OpencodeCommand, file: Path, database: Path, folder: str) -> None:
    """Runs `opencode import` in the folder that the session is to belong to.

    Only with a plugin, here an idle one, does opencode wait for the packages that it installs at
    each start. Else it may leave a lock behind, for which its next start would wait a minute.
    """
    program = map(_absolute_if_path, command.program)
    try:
        done = subprocess.run(
            [*program, "import", str(file)],
            cwd=folder if os.path.isdir(folder) else None,
            env=os.environ | variables(os.environ) | {"OPENCODE_DB": str(database)},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_TIMEOUT,
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise StepwatchError(f"`opencode import` did not end in {_TIMEOUT} seconds") from None
    if done.returncode:
        said = (done.stderr or done.stdout).decode(errors="replace")
        raise StepwatchError(f"`opencode import` failed: {one_line(said.strip(), 300)}")


def _absolute_if_path(word: str) -> str:
    """Makes a word that names a file hold in any folder."""
    if "=" not in word and os.sep in word and os.path.exists(word):
        return os.path.abspath(word)
    return word
