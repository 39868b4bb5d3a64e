"""Small Claude Code sessions, built record by record."""

import json
from datetime import UTC, datetime
from itertools import count
from pathlib import Path
from typing import Any

Record = dict[str, Any]

ID = "11111111-2222-3333-4444-555555555555"
_clock = count(1_800_000_000)


def record(type: str, **fields: Any) -> Record:
    """Each is a second later than the one made before it."""
    now = next(_clock)
    timestamp = datetime.fromtimestamp(now, UTC).isoformat()
    common = {"uuid": f"u{now}", "timestamp": timestamp, "sessionId": ID, "cwd": "/app"}
    return {"type": type, **common, **fields}


def user(content: Any, **fields: Any) -> Record:
    return record("user", message={"role": "user", "content": content}, **fields)


def reply(*blocks: Record, stop: str | None = None, **message: Any) -> Record:
    made = record("assistant")
    message = {"id": f"m{made['uuid']}", "content": blocks, "stop_reason": stop, **message}
    return {**made, "message": message}


def say(text: str, **message: Any) -> Record:
    return reply({"type": "text", "text": text}, **message)


def call(id: str, tool: str = "Bash", **arguments: Any) -> Record:
    return reply({"type": "tool_use", "id": id, "name": tool, "input": arguments})


def result(id: str, content: Any = "ok", error: bool = False, **fields: Any) -> Record:
    block = {"type": "tool_result", "tool_use_id": id, "content": content, "is_error": error}
    return user([block], **fields)


def queue(operation: str, **fields: Any) -> Record:
    return record("queue-operation", operation=operation, uuid=None, **fields)


def of_agent(agent: str, *records: Record) -> list[Record]:
    return [{**each, "isSidechain": True, "agentId": agent} for each in records]


def lines(*records: Record | bytes) -> bytes:
    return b"".join(
        (r if isinstance(r, bytes) else json.dumps(r).encode()) + b"\n" for r in records
    )


def append(path: Path, *records: Record | bytes) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("ab") as file:
        file.write(lines(*records))
    return path
