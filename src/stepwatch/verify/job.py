"""Work with checks, as its starter sees it. It happens in a child process (`worker.py`)."""

import asyncio
import os
import secrets
import signal
from collections.abc import Callable
from contextlib import suppress

import msgspec

from stepwatch import processes
from stepwatch.errors import StepwatchError
from stepwatch.model import events as ev
from stepwatch.model.text import one_line
from stepwatch.processes import own_module
from stepwatch.store.journal import decode_event
from stepwatch.store.project import Project
from stepwatch.verify.orders import Order, Subject, Task


class Job:
    def __init__(
        self, project: Project, subject: Subject, task: Task, *, automatic: bool = False
    ) -> None:
        self.id, self.subject, self.task = secrets.token_hex(6), subject, task
        self.automatic, self.cancelled = automatic, False
        self.gives_way = automatic
        """It runs at the lowest priority."""
        self._places = os.fsencode(project.root), os.fsencode(project.state)
        self._worker: asyncio.subprocess.Process | None = None
        self._input: asyncio.StreamWriter | None = None

    def cancel(self) -> None:
        """The worker ends its checks when its input closes, as it also does if we die."""
        self.cancelled = True
        if self._input:
            self._input.close()
        if self._worker and self._worker.returncode is None:
            self.hurry()  # At the lowest priority it would be long in noticing.
            with suppress(ProcessLookupError):  # `terminate` could reap it behind asyncio's back.
                os.kill(self._worker.pid, signal.SIGTERM)

    def hurry(self) -> None:
        """Somebody waits for it. If it is stuck at the back of a busy machine, it is given up."""
        was_behind, self.gives_way = self.gives_way, False
        if was_behind and self._worker and not processes.catch_up(self._worker.pid):
            is_crowded = os.getloadavg()[0] > (os.cpu_count() or 1)
            if is_crowded and not self.cancelled:
                self.cancel()

    async def run(self, hear: Callable[[ev.Event], None]) -> None:
        """Raises if the worker fails, but not if it is cancelled."""
        if self.cancelled:
            return
        try:
            code, last_words = await self._work(hear)
        except OSError as error:
            raise StepwatchError(str(error)) from None
        if code and not self.cancelled:
            message, _, hint = last_words.partition("\t")
            raise StepwatchError(one_line(message) or "its process was ended", one_line(hint))

    async def _work(self, hear: Callable[[ev.Event], None]) -> tuple[int, str]:
        pipe = asyncio.subprocess.PIPE
        process = await asyncio.create_subprocess_exec(
            *own_module("stepwatch.verify.worker"),
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
            cwd="/",
            start_new_session=True,
            limit=1 << 26,
        )
        assert process.stdin and process.stdout and process.stderr
        if self.gives_way:
            processes.give_way(process.pid)
        self._worker, self._input = process, process.stdin
        order = Order(self.id, *self._places, self.subject, self.task)
        self._input.write(msgspec.json.encode(order) + b"\n")
        if self.cancelled:
            self.cancel()
        errors = asyncio.ensure_future(process.stderr.read())
        try:
            async for line in process.stdout:
                if line.endswith(b"\n"):
                    hear(decode_event(line))
        finally:
            self._input.close()
            code = await process.wait()
        return code, (await errors).decode(errors="replace").strip("\n").rpartition("\n")[2]
