"""Sends a request to the live supervisor or, where none is needed, serves it here."""

import asyncio
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import msgspec

from stepwatch.cli.commands import status
from stepwatch.cli.current_project import this_project
from stepwatch.cli.output import clear_progress, show_progress
from stepwatch.model import events as ev
from stepwatch.model.run import Run
from stepwatch.runs import requests as rq
from stepwatch.runs.client import Client, live_status, no_live_run
from stepwatch.store.journal import decode_event, read_journal
from stepwatch.store.project import Project

if TYPE_CHECKING:
    from stepwatch.runs.detached_runs import Approve

T = TypeVar("T")


def ask(project: Project, request: rq.Request, reply: type[T], journal: Path | None = None) -> T:
    """`journal` is for a detached run. Otherwise it is about the live run, or the latest."""
    if client := Client.to(project):
        with closing(client):
            return msgspec.convert(client.ask(msgspec.to_builtins(request)), reply)
    from stepwatch.runs.offline import Offline

    offline = Offline(project, journal, lambda _: None)
    offline.on_progress = show_progress
    try:
        answer = asyncio.run(offline.ask(request))
    finally:
        clear_progress()
    assert isinstance(answer, reply)
    return answer


def command_agent(request: rq.Request, *, as_json: bool) -> int:
    """For the requests that need a live run. Prints the state that they lead to."""
    project = this_project()
    client = Client.to(project)
    if client is None:
        raise no_live_run()
    with closing(client):
        message = client.ask(msgspec.to_builtins(request))
    ended = {"state": "none", "step": None, "reason": "the run has ended"}
    status.show((live_status(project) or ended) | {"message": message}, as_json=as_json)
    return 0


def follow(
    project: Project,
    request: rq.Verify | rq.Bisect,
    journal: Path | None = None,
    approve: "Approve | None" = None,
) -> tuple[Run, str]:
    """Starts work with the checks, and waits for it. Gives the run after it, and the work's id."""
    client = Client.to(project)
    if client is None:
        return asyncio.run(_follow_offline(project, request, journal, approve))
    with closing(client):
        following = msgspec.convert(client.ask(msgspec.to_builtins(rq.Follow())), rq.Following)
        id = str(client.ask(msgspec.to_builtins(request)))
        journal = project.runs / f"{following.run}.jsonl"
        run = Run.of(
            (*read_journal(journal, following.journal_size), *map(decode_event, client.events))
        )
        while run.ledger.is_at_work(id):
            run.apply(decode_event(client.receive()[1]))
    return run, id


async def _follow_offline(
    project: Project,
    request: rq.Verify | rq.Bisect,
    journal: Path | None,
    approve: "Approve | None",
) -> tuple[Run, str]:
    from stepwatch.runs.offline import Offline

    heard: list[ev.Event] = []
    offline = Offline(project, journal, heard.append)
    offline.consent.approve = approve
    offline.on_progress = show_progress
    try:
        id = str(await offline.ask(request))
        clear_progress()
        assert offline.journal
        run = Run.of(read_journal(offline.journal))
        await asyncio.shield(offline.wait())
    finally:
        await offline.close()
    for event in heard:
        if isinstance(event, ev.VerifyEvent):
            run.apply(event)
    return run, id
