"""Where Codex keeps its rollouts, and what the end of one says of its agent."""

import os
import secrets
import time
import uuid
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from stepwatch.agents.agent import Activity, StoredSession, newest_first
from stepwatch.formats.codex.tools import describe_call
from stepwatch.formats.document import parse
from stepwatch.formats.json_lines import last_records
from stepwatch.formats.model_api import json_object
from stepwatch.formats.untyped import Fields, fields, string, utc_time
from stepwatch.model.states import State

_MAX_HEADER_BYTES = 2_000_000
_TAIL_BYTES = 65_536
_ID = slice(len("rollout-2000-01-01T00-00-00-"), None)


def home() -> Path:
    return Path(os.environ.get("CODEX_HOME") or "~/.codex").expanduser()


def thread_of(session: Path) -> str:
    """Gives the id in a rollout's name. A thread that was reverted has a second one after it."""
    return session.stem[_ID].partition("_")[0]


def new_rollout(near: Path) -> Path:
    """Gives a path for a new rollout, as Codex would. Its id is a version 7 UUID."""
    now = time.time()
    bits = int(now * 1000) << 80 | 7 << 76 | secrets.randbits(12) << 64
    thread = uuid.UUID(int=bits | 2 << 62 | secrets.randbits(62))
    found = (folder for folder in near.parents[:4] if folder.name == "sessions")
    name = time.strftime("%Y/%m/%d/rollout-%Y-%m-%dT%H-%M-%S", time.localtime(now))
    return next(found, home() / "sessions") / f"{name}-{thread}.jsonl"


def stored(root: Path | None) -> Iterator[StoredSession]:
    """Yields a project's rollouts, or all of them, newest first. None is a subagent's."""
    for one in newest_first((home() / "sessions").glob("**/rollout-*.jsonl")):
        header = _header(one.session)
        if not header or {"subagent", "internal"} & fields(header, "source").keys():
            continue
        cwd = string(header.get("cwd"))
        if root is None or (cwd and Path(cwd).resolve().is_relative_to(root)):
            yield one


def _header(session: Path) -> Fields:
    with suppress(OSError, ValueError), session.open("rb") as file:
        record = fields(parse(file.readline(_MAX_HEADER_BYTES)))
        return fields(record.get("payload", record))
    return {}


def activity(session: Path) -> Activity | None:
    """Tells from the end of a rollout whether its agent is idle, or asks the user.

    No hook says that a turn has failed, or that a call is a question for the user.
    """
    for record in last_records(session, _TAIL_BYTES):
        payload, at = fields(record.get("payload")), utc_time(record.get("timestamp"))
        if payload.get("type") == "task_complete":
            return Activity(State.IDLE, "", at)
        if payload.get("type") == "function_call" and payload.get("name") == "request_user_input":
            call = describe_call("", payload["name"], json_object(payload.get("arguments")), "")
            return Activity(State.WAITING, f"asks you a question: {call.summary}", at)
        if record.get("type") == "response_item" or payload.get("type") == "task_started":
            break
    return None
