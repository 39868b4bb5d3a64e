"""A session's events in batches.

A long one is read by a second process, which in its spare time also works out the wording of the
closing messages. This file imports little, so that the second process starts early.
"""

from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from itertools import islice

from msgspec import Struct

from stepwatch.formats.registry import Session
from stepwatch.model import events as ev
from stepwatch.model.wording import Wording
from stepwatch.runs.ahead import ahead

_BATCH = 200
_LONG = 2_000_000
"""Bytes of a session from which a second process saves more than it costs."""


class Batch(Struct):
    events: list[ev.Event]
    wordings: dict[str, Wording] = {}

    def prepare(self) -> None:
        from stepwatch.rules.wording import wording

        messages = [event.message for event in self.events if type(event) is ev.TurnEnded]
        self.wordings = {message: wording(message) for message in messages}


def in_batches(session: Session) -> AbstractContextManager[Iterator[Batch]]:
    batches = _batches(session)
    is_long = sum(r.path.stat().st_size for r in session.readers if r.path.is_file()) >= _LONG
    return ahead(batches, Batch, Batch.prepare) if is_long else nullcontext(batches)


def _batches(session: Session) -> Iterator[Batch]:
    events = session.events()
    while batch := [*islice(events, _BATCH)]:
        yield Batch(batch)
