"""Sends a request to the live supervisor or, where none is needed, serves it here."""

import asyncio
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import msgspec

from stepwatch.cli.output import clear_progress, show_progress
from stepwatch.model import events as ev
from stepwatch.model.run import Run
from stepwatch.runs import requests as rq
from stepwatch.runs.client import Client
from stepwatch.store.journal import decode_event, read_journal
from stepwatch.store.project import Project

if TYPE_CHECKING:
    from stepwatch.runs.detached_runs import Approve

T = TypeVar("T")


def ask(project: Project, request: rq.Request, reply: type[T], journal: Path | None = None) -> T:
    """Sends a request about the live run, or the latest, and gives the reply.

    With a `journal` it is about that detached run.
    """
    if client := Client.to(project):
        with closing(client):
            return msgspec.convert(client.ask(msgspec.to_builtins(request)), reply)
    from stepwatch.runs.offline import Offline

    offline = Offline(project, journal, lambda _: None, progress=show_progress)
    try:
        answer = asyncio.run(offline.ask(request))
    finally:
        clear_progress()
    assert isinstance(answer, reply)
    return answer


def follow(
    project: Project,
    request: rq.Verify | rq.Bisect,
    journal: Path | None = None,
    approve: "Approve | None" = None,
    hear: Callable[[ev.Event], None] = lambda event: None,
) -> tuple[Run, str]:
    """Starts work with the checks, and waits for it. Gives the run after it, and the work's id.

    `hear` is given the events as they come.
    """
    client = Client.to(project)
    if client is None:
        return asyncio.run(_follow_offline(project, request, journal, approve, hear))
    with closing(client):
        following = msgspec.convert(client.ask(msgspec.to_builtins(rq.Follow())), rq.Following)
        id = str(client.ask(msgspec.to_builtins(request)))
        journal = project.runs / f"{following.run}.jsonl"
        run = Run.of(
            (*read_journal(journal, following.journal_size), *map(decode_event, client.events))
        )
        while run.verdicts.is_running(id):
            event = decode_event(client.receive()[1])
            run.apply(event)
            hear(event)
    return run, id


async def _follow_offline(
    project: Project,
    request: rq.Verify | rq.Bisect,
    journal: Path | None,
    approve: "Approve | None",
    hear: Callable[[ev.Event], None],
) -> tuple[Run, str]:
    """Does the work of `follow` in this process."""
    from stepwatch.runs.offline import Offline

    events: list[ev.Event] = []

    def note(event: ev.Event) -> None:
        events.append(event)
        hear(event)

    offline = Offline(project, journal, note, approve=approve, progress=show_progress)
    try:
        id = str(await offline.ask(request))
        clear_progress()
        assert offline.journal
        run = Run.of(read_journal(offline.journal))
        await asyncio.shield(offline.wait())
    finally:
        await offline.close()
    for event in events:
        if isinstance(event, ev.VerifyEvent):
            run.apply(event)
    return run, id
