"""What a room remembers of its files between verifications. A lost record only costs time."""

import os
import time
from pathlib import Path
from typing import TypeVar

import msgspec

T = TypeVar("T")


def load(file: Path, kind: type[T]) -> T:
    """Reads a record. One that is missing or garbled is empty."""
    try:
        return msgspec.msgpack.decode(file.read_bytes(), type=kind)
    except (OSError, msgspec.MsgspecError):
        return kind()


def save(file: Path, value: object) -> None:
    file.unlink(missing_ok=True)  # ext4 would write the new one to disk at once if it replaced one.
    file.write_bytes(msgspec.msgpack.encode(value))


def lstat_if_there(path: bytes, folder: int | None = None) -> os.stat_result | None:
    """Gives a path's status, or None if nothing is there. `folder` is where the path starts."""
    try:
        return os.lstat(path, dir_fd=folder)
    except FileNotFoundError:
        return None


def mark(info: os.stat_result) -> int:
    """Gives a number that any write, chmod, link or rename changes, and nothing can set back."""
    return info.st_ctime_ns ^ info.st_ino


def wait_for_later_date(folder: Path) -> None:
    """Waits until a write gets a later date than all before it, however coarse the clock."""
    os.utime(folder)
    before, deadline = folder.stat().st_ctime_ns, time.monotonic() + 2.5
    while time.monotonic() < deadline:
        os.utime(folder)
        if folder.stat().st_ctime_ns > before:
            return
        time.sleep(0.001)
