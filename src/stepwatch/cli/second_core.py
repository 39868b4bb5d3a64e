"""Has a forked process make the items of an iterator, while this one gets on with other work.

The items go through a file with no name, so that the fork never waits for this process to take
them. A pipe tells the length of each batch that is ready.
"""

import os
import signal
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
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
    with ExitStack() as cleanup:
        try:
            from_fork = _start_fork(items, item_type, cleanup)
        except OSError:  # No temp folder can be written, or no further process is allowed.
            from_fork = items
        yield from_fork


def _start_fork(items: Iterator[T], item_type: Any, cleanup: ExitStack) -> Iterator[T]:
    batches = cleanup.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    reading_end, writing_end = os.pipe()
    lengths = cleanup.enter_context(os.fdopen(reading_end, "rb"))
    try:
        child = os.fork()
        if child == 0:
            try:
                lengths.close()
                _send(items, batches, writing_end)
            finally:
                os._exit(0)
    finally:
        os.close(writing_end)
    cleanup.callback(os.waitpid, child, 0)
    cleanup.callback(os.kill, child, signal.SIGKILL)
    return _receive(items, item_type, batches.fileno(), lengths)


def _send(items: Iterator[object], batches: BinaryIO, lengths: int) -> None:
    """Writes the items in batches. An empty batch is the last."""
    while True:
        batch = list(islice(items, _BATCH))
        length = batches.write(msgspec.msgpack.encode(batch))
        batches.flush()
        os.write(lengths, length.to_bytes(_LENGTH_BYTES))
        if not batch:
            return


def _receive(items: Iterator[T], item_type: Any, batches: int, lengths: BinaryIO) -> Iterator[T]:
    """Yields what the fork sends. If that fails, this process goes on, and meets the same error."""
    decoder = msgspec.msgpack.Decoder(list[item_type])
    received = offset = 0
    while length := int.from_bytes(lengths.read(_LENGTH_BYTES)):
        batch = decoder.decode(os.pread(batches, length, offset))
        if not batch:
            return
        offset += length
        received += len(batch)
        yield from batch
    yield from islice(items, received, None)
