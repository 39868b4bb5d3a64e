"""Has a second process make a stream's items, so that this one can use them meanwhile."""

import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from typing import BinaryIO, NoReturn, TypeVar

from msgspec import MsgspecError, msgpack

from stepwatch import system

_PIPE_SIZE = 2**20
_HEADER = 8
"""Bytes that give an item's size. A size of 0 says that all have been sent."""

_Item = TypeVar("_Item")


@contextmanager
def ahead(
    items: Iterator[_Item], kind: type[_Item], prepare: Callable[[_Item], None] = lambda item: None
) -> Iterator[Iterator[_Item]]:
    """The same items. A child starts on its own copy of them at once, and ends with the block.

    If it cannot start, or stops short for any reason, this process goes on from there with its
    copy. So an error is raised here, just as it would be with no child.

    The child calls `prepare` on an item only when it has time to spare, which keeps both busy.
    """
    if not _may_fork() or not (started := _start(items, prepare)):
        yield items
        return
    child, pipe = started
    try:
        yield _received(pipe, items, kind)
    finally:
        pipe.close()
        with suppress(ProcessLookupError, ChildProcessError):  # SIGCHLD may be ignored.
            if not os.waitpid(child, os.WNOHANG)[0]:
                os.kill(child, signal.SIGKILL)
                os.waitpid(child, 0)


def _may_fork() -> bool:
    """A lock that another thread holds would stay locked in the child."""
    return system.usable_cores() > 1 and threading.active_count() == 1


def _start(items: Iterator[_Item], prepare: Callable[[_Item], None]) -> tuple[int, BinaryIO] | None:
    ends: tuple[int, ...] = ()
    try:
        ends = reading, writing = os.pipe()
        child = os.fork()
    except OSError:
        for end in ends:
            os.close(end)
        return None
    if not child:
        _send(items, prepare, reading, writing)
    os.close(writing)
    return child, open(reading, "rb")


def _send(
    items: Iterator[_Item], prepare: Callable[[_Item], None], reading: int, writing: int
) -> NoReturn:
    try:
        os.close(reading)  # So that a write fails once the parent is gone.
        system.enlarge_pipe(writing, _PIPE_SIZE)
        encoder, frame = msgpack.Encoder(), bytearray()
        with open(writing, "wb") as pipe:
            for item in items:
                if _is_well_ahead(writing):
                    prepare(item)
                encoder.encode_into(item, frame, _HEADER)
                frame[:_HEADER] = (len(frame) - _HEADER).to_bytes(_HEADER)
                pipe.write(frame)
            pipe.write(bytes(_HEADER))
    finally:
        os._exit(0)  # The parent's buffers and exit handlers are not ours to run.


def _is_well_ahead(writing: int) -> bool:
    fill = system.pipe_fill(writing)
    return fill is None or fill > 0.5


def _received(pipe: BinaryIO, items: Iterator[_Item], kind: type[_Item]) -> Iterator[_Item]:
    decoder, count = msgpack.Decoder(kind), 0
    while len(header := pipe.read(_HEADER)) == _HEADER:
        if not (size := int.from_bytes(header)):
            return
        try:
            item = decoder.decode(pipe.read(size))
        except MsgspecError:
            break
        yield item
        count += 1
    pipe.close()
    yield from islice(items, count, None)
