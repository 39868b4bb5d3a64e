"""A verification, as its starter sees it. The work happens in a child process (`worker.py`)."""

import asyncio
import os
import secrets
import sys
import time
from collections.abc import Callable, Sequence

import msgspec

from stepwatch import processes
from stepwatch.model import events as ev
from stepwatch.model.checkpoints import Checkpoint, Point
from stepwatch.model.contract import Check
from stepwatch.model.text import one_line
from stepwatch.model.verdicts import CheckResult, Verdict
from stepwatch.store.journal import decode_event
from stepwatch.store.project import Project


class Order(msgspec.Struct, frozen=True):
    id: str
    root: bytes
    state: bytes
    checkpoint: Checkpoint
    checks: tuple[Check, ...]


class Job:
    def __init__(
        self, project: Project, point: Point, checks: tuple[Check, ...], *, automatic: bool = False
    ) -> None:
        self.id, self.point, self.automatic = secrets.token_hex(6), point, automatic
        places = os.fsencode(project.root), os.fsencode(project.state)
        self.order = Order(self.id, *places, point.checkpoint, checks)
        self._input: asyncio.StreamWriter | None = None
        self.cancelled = False

    def cancel(self) -> None:
        """The worker ends its checks when its input closes, as it also does if we die."""
        self.cancelled = True
        if self._input:
            self._input.close()

    def announce(self, record: Callable[[ev.VerifyEvent], None]) -> None:
        tree, label, checks = self.point.checkpoint.tree, self.point.label, self.order.checks
        record(ev.VerifyStarted(time.time(), self.id, tree, label, checks, self.automatic))

    async def run(
        self, record: Callable[[ev.VerifyEvent], None], after: Sequence[asyncio.Task[None]] = ()
    ) -> None:
        """Waits for the jobs `after` which it comes. A check with no result is an error."""
        ended: set[str] = set()
        if after:
            await asyncio.wait(after)
        try:
            trouble = "" if self.cancelled else await self._work(record, ended)
        except OSError as error:
            trouble = str(error)
        for check in () if self.cancelled else self.order.checks:
            if check.name not in ended:
                cause = f"could not run in a clean copy: {trouble or 'its process was ended'}"
                result = CheckResult(check.name, Verdict.ERROR, cause=cause)
                record(ev.CheckEnded(time.time(), self.id, result))
        record(ev.VerifyEnded(time.time(), self.id))

    async def _work(self, record: Callable[[ev.VerifyEvent], None], ended: set[str]) -> str:
        pipe = asyncio.subprocess.PIPE
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", "stepwatch.verify.worker"),
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
            cwd="/",
            start_new_session=True,
            limit=1 << 22,
        )
        assert process.stdin and process.stdout and process.stderr
        if self.automatic:
            processes.give_way(process.pid)
        self._input = process.stdin
        self._input.write(msgspec.json.encode(self.order) + b"\n")
        if self.cancelled:
            self._input.close()
        errors = asyncio.ensure_future(process.stderr.read())
        try:
            async for line in process.stdout:
                event = decode_event(line) if line.endswith(b"\n") else None
                if isinstance(event, ev.CheckEnded):
                    ended.add(event.result.name)
                if isinstance(event, ev.VerifyEvent):
                    record(event)
        finally:
            self._input.close()
            await process.wait()
        return one_line((await errors).decode(errors="replace").strip().rpartition("\n")[2])
