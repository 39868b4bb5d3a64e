"""The records of a Claude Code session. Fields that are not named here are never decoded."""

import json
import re
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from stepwatch.decoding import decode_unicode
from stepwatch.formats.tail import Tail
from stepwatch.model.text import clip


class Block(Struct, gc=False):
    type: str = ""
    text: str = ""
    id: str = ""
    name: str = ""
    input: Any = None
    tool_use_id: str = ""
    content: Any = None
    is_error: bool | None = None


Content = str | list[Block] | None


class MessageUsage(Struct, gc=False):
    input_tokens: int | None = None
    cache_creation_input_tokens: int | None = None
    cache_read_input_tokens: int | None = None
    output_tokens: int | None = None


class Message(Struct, gc=False):
    id: str | None = None
    model: str | None = None
    content: Content = None
    stop_reason: str | None = None
    usage: MessageUsage | None = None


class PatchHunk(Struct, rename="camel", gc=False):
    old_start: int = 0
    new_start: int = 0
    lines: tuple[str, ...] = ()


class ShellEdit(Struct, rename="camel", gc=False):
    file_path: str = ""
    hunks: tuple[PatchHunk, ...] = ()
    created: bool = False
    deleted: bool = False


class ShellEdits(Struct, gc=False):
    files: tuple[ShellEdit, ...] = ()


class ToolDetails(Struct, rename="camel", gc=False):
    """What a tool reported beyond the text that the model saw."""

    type: str | None = None
    file_path: str | None = None
    content: Any = None
    structured_patch: tuple[PatchHunk, ...] | None = None
    bash_edit_diff: ShellEdits | None = None
    agent_id: str | None = None


class PromptOrigin(Struct, gc=False):
    kind: str = "human"


class Attachment(Struct, rename="camel", gc=False):
    type: str = ""
    prompt: Content = None
    command_mode: str | None = None
    origin: PromptOrigin | None = None
    is_meta: bool | None = None


class Progress(Struct, rename="camel", gc=False):
    type: str = ""
    agent_id: str | None = None
    message: "Record | str | None" = None


class Record(Struct, rename="camel", gc=False):
    type: str = ""
    subtype: str | None = None
    uuid: str | None = None
    parent_uuid: str | None = None
    timestamp: datetime | None = None
    session_id: str | None = None
    cwd: str | None = None
    agent_id: str | None = None
    is_sidechain: bool | None = None
    is_meta: bool | None = None
    is_compact_summary: bool | None = None
    prompt_id: str | None = None
    origin: PromptOrigin | None = None
    message: Message | None = None
    tool_use_result: ToolDetails | str | list[Any] | None = None
    tool_denial_kind: str | None = None
    attachment: Attachment | None = None
    operation: str | None = None
    reason: str | None = None
    content: Content = None
    data: Progress | None = None
    parent_tool_use_id: str | None = msgspec.field(default=None, name="parentToolUseID")

    def time(self) -> float:
        """Seconds since the epoch, or 0."""
        moment = self.timestamp
        if moment is None:
            return 0.0
        return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()


_DECODER = msgspec.json.Decoder(Record)
_ERROR_PATH = re.compile(r"at `\$([^`]+)`$")
_MAX_REPAIRS = 32
_MAX_SNIFFED_LINES = 10_000
_BOOKKEEPING = ("queue-operation", "permission-mode", "last-prompt", "progress", "attachment")


def decode(line: bytes) -> Record | None:
    """Reads a line, or gives None if it is damaged. A field of the wrong shape is dropped."""
    try:
        record: Record | None = _DECODER.decode(line)
    except (ValueError, msgspec.MsgspecError, RecursionError):
        record = _decode_leniently(line)
    if record is None or record.type not in ("user", "assistant"):
        return record
    if record.message is None or record.message.content is None:
        return None
    return record


def _decode_leniently(line: bytes) -> Record | None:
    """Takes lone surrogates and invalid UTF-8, which msgspec rejects, as U+FFFD, and "5" as 5."""
    try:
        text = json.dumps(json.loads(decode_unicode(line.strip())), ensure_ascii=False)
        fields = json.loads(clip(text, len(text)))
        for _ in range(_MAX_REPAIRS):
            try:
                return msgspec.convert(fields, Record, strict=False)
            except msgspec.ValidationError as error:
                if not _drop_field(fields, str(error)):
                    break
    except (ValueError, RecursionError):
        pass
    return None


def _drop_field(fields: Any, error: str) -> bool:
    """Deletes the field that an error is about, and tells whether there was one.

    msgspec names it only in its message, as in "… - at `$.message.content[0].id`".
    """
    path = _ERROR_PATH.search(error)
    if path is None:
        return False
    *parents, last = (int(key) if key.isdigit() else key for key in re.findall(r"\w+", path[1]))
    try:
        for key in parents:
            fields = fields[key]
        del fields[last]
    except (LookupError, TypeError):
        return False
    return True


def is_session(path: Path) -> bool:
    """Whether any early line is a record that only Claude Code writes."""
    tail = Tail(path)
    if any(map(_is_session_line, tail.first(_MAX_SNIFFED_LINES))):
        return True
    return _is_session_line(tail.unfinished())


def _is_session_line(line: bytes) -> bool:
    record = decode(line) if b'"type"' in line else None
    if record is None:
        return False
    if record.type == "summary":
        return b'"leafUuid"' in line
    if record.type in _BOOKKEEPING:
        return record.session_id is not None
    return record.type in ("user", "assistant", "file-history-snapshot")


def session_id(path: Path) -> str | None:
    """Gives the first session id that a file names, if it names one yet."""
    tail = Tail(path)
    for line in tail.first(_MAX_SNIFFED_LINES):
        record = decode(line)
        if record and record.session_id:
            return record.session_id
    record = decode(tail.unfinished())
    return record.session_id if record else None
