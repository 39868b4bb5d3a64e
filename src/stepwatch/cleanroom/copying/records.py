"""What a room remembers of its files between verifications. A lost record only costs time."""

import os
import time
from pathlib import Path
from typing import TypeVar

import msgspec

T = TypeVar("T")


def load(file: Path, kind: type[T]) -> T:
    try:
        return msgspec.msgpack.decode(file.read_bytes(), type=kind)
    except (OSError, msgspec.MsgspecError):
        return kind()


def save(file: Path, value: object) -> None:
    file.unlink(missing_ok=True)  # ext4 would write the new one to disk at once if it replaced one.
    file.write_bytes(msgspec.msgpack.encode(value))


def mark(info: os.stat_result) -> int:
    """Any write, chmod, link or rename moves the ctime, and nothing can set it back."""
    return info.st_ctime_ns ^ info.st_ino


def pass_a_tick(folder: Path) -> None:
    """What is written after this has a later date than all before, however coarse the clock."""
    os.utime(folder)
    before, deadline = folder.stat().st_ctime_ns, time.monotonic() + 2.5
    while time.monotonic() < deadline:
        os.utime(folder)
        if folder.stat().st_ctime_ns > before:
            return
        time.sleep(0.001)
