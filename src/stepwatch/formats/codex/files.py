"""How a rollout is known, and where those of related threads lie."""

import re
from datetime import UTC, datetime, timedelta
from pathlib import Path

from stepwatch.formats.document import FileHead
from stepwatch.formats.untyped import Fields, count, fields

MAX_FORKS = 100
"""How far back a chain of forks is followed."""

_THREAD = re.compile(r"[\w-]{1,80}", re.ASCII)
_TIMED = re.compile(r"(0[0-9a-f]{7})-([0-9a-f]{4})-7")
"""A version 7 UUID starts with the millisecond that it was made in."""
_OLDEST_HEADER = {"id", "timestamp", "instructions"}


def is_rollout(head: FileHead) -> bool:
    marks = b'"payload"', b'"session_meta"', b'"instructions"', b'"record_type"'
    return any(mark in head.data for mark in marks) and any(map(_is_rollout_record, head.records))


def _is_rollout_record(record: Fields) -> bool:
    payload = fields(record.get("payload"))
    if record.get("type") == "session_meta":
        return "id" in payload
    if record.get("type") in ("response_item", "event_msg"):
        return "type" in payload and "timestamp" in record
    return record == {"record_type": "state"} or record.keys() - {"git"} == _OLDEST_HEADER


def find_rollout(thread: str, near: Path) -> Path | None:
    """Finds a thread's rollout beside another, or in Codex's folder for the day that it began."""
    if not _THREAD.fullmatch(thread):
        return None
    near = near.absolute()
    folders = [near.parent]
    for home in near.parents[:5]:
        if home.name in ("sessions", "archived_sessions"):
            folders += [home.parent / "sessions" / day for day in _days(thread)]
            folders.append(home.parent / "archived_sessions")
    try:
        for folder in dict.fromkeys(folders):
            for path in sorted(folder.glob(f"*{thread}.jsonl*")):
                if path != near and path.suffix in (".jsonl", ".gz"):
                    return path
    except OSError:
        pass
    return None


def is_past_fork(record: Fields, place: int, base: Fields) -> bool:
    """Whether a parent's record came after the fork that has this `history_base`."""
    return count(record.get("ordinal", place)) >= count(base.get("end_ordinal_exclusive"))


def _days(thread: str) -> list[str]:
    """Gives the folders of the local dates that a thread may have begun on."""
    timed = _TIMED.match(thread)
    if not timed:
        return []
    made = datetime.fromtimestamp(int(timed[1] + timed[2], 16) / 1000, UTC)
    return [f"{made + timedelta(days):%Y/%m/%d}" for days in (0, -1, 1)]
