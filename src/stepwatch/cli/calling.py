"""Sends a request to the live supervisor or, where none is needed, serves it here."""

import asyncio
from contextlib import closing
from typing import TypeVar

import msgspec

from stepwatch.cli import status
from stepwatch.cli.here import this_project
from stepwatch.cli.output import clear_progress, show_progress
from stepwatch.store.project import Project
from stepwatch.supervisor import requests as rq
from stepwatch.supervisor.client import Client, live_status, no_live_run

T = TypeVar("T")


def ask(project: Project, request: rq.Request, reply: type[T]) -> T:
    if client := Client.to(project):
        with closing(client):
            return msgspec.convert(client.ask(msgspec.to_builtins(request)), reply)
    from stepwatch.supervisor.offline import Offline

    offline = Offline(project, None, lambda _: None)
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
