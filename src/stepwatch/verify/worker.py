"""The child process that verifies: an order on standard input, events on standard output."""

import os
import sys
import time
from functools import partial
from pathlib import Path

import msgspec

from stepwatch import processes
from stepwatch.errors import StepwatchError
from stepwatch.model import events as ev
from stepwatch.store.journal import encode_event
from stepwatch.store.objects import Objects
from stepwatch.store.project import Project
from stepwatch.verify.execute import Cancelled, execute
from stepwatch.verify.job import Order
from stepwatch.verify.layout import Layout
from stepwatch.verify.room import Room
from stepwatch.verify.setting import prepare


def _emit(event: ev.VerifyEvent) -> None:
    sys.stdout.buffer.write(encode_event(event) + b"\n")
    sys.stdout.buffer.flush()


def _printed(id: str, name: str, text: str) -> None:
    _emit(ev.CheckPrinted(time.time(), id, name, text))


def _verify(order: Order) -> None:
    processes.adopt_orphans()
    project = Project(Path(os.fsdecode(order.root)), Path(os.fsdecode(order.state)))
    objects = Objects(project.store)
    try:
        setting = prepare(Room(project), objects, Layout(order.checkpoint))
    finally:
        objects.close()
    _emit(ev.RoomReady(time.time(), order.id, setting.isolation, setting.notes))
    for check in order.checks:
        printed = partial(_printed, order.id, check.name)
        printed("")
        result = execute(check, setting, sys.stdin.fileno(), printed)
        _emit(ev.CheckEnded(time.time(), order.id, result))


def main() -> None:
    try:
        _verify(msgspec.json.decode(sys.stdin.buffer.readline(), type=Order))
    except (Cancelled, BrokenPipeError):
        os._exit(0)
    except (OSError, StepwatchError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
