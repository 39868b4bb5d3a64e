"""Has a forked process make the items of an iterator, while this one gets on with other work."""

import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any, BinaryIO, TypeVar

import msgspec

T = TypeVar("T")
_BATCH = 200
_LENGTH_BYTES = 8


@contextmanager
def made_in_a_fork(items: Iterator[T], item_type: Any) -> Iterator[Iterator[T]]:
    """Gives the same items as `items`, which must not have been begun or have any side effect.

    Only a process with no other thread may call it.
    """
    reading_end, writing_end = os.pipe()
    child = os.fork()
    if child == 0:
        try:
            os.close(reading_end)
            _send(items, os.fdopen(writing_end, "wb"))
        finally:
            os._exit(0)
    os.close(writing_end)
    try:
        with os.fdopen(reading_end, "rb") as pipe:
            yield _receive(items, item_type, pipe)
    finally:
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)


def _send(items: Iterator[object], pipe: BinaryIO) -> None:
    """Writes the items in batches, each after its length. An empty batch is the last."""
    while True:
        batch = list(islice(items, _BATCH))
        data = msgspec.msgpack.encode(batch)
        pipe.write(len(data).to_bytes(_LENGTH_BYTES) + data)
        pipe.flush()
        if not batch:
            return


def _receive(items: Iterator[T], item_type: Any, pipe: BinaryIO) -> Iterator[T]:
    """Yields what the fork sends. If that fails, this process goes on, and meets the same error."""
    decoder = msgspec.msgpack.Decoder(list[item_type])
    received = 0
    while True:
        length = int.from_bytes(pipe.read(_LENGTH_BYTES))
        try:
            batch = decoder.decode(pipe.read(length))
        except msgspec.DecodeError:
            yield from islice(items, received, None)
            return
        if not batch:
            return
        received += len(batch)
        yield from batch
