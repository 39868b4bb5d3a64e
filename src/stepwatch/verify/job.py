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
from stepwatch.store.journal import decode_event
from stepwatch.store.project import Project
from stepwatch.verify.orders import VerifyRequest, WorkerOrder, WorkerTask

_MAX_EVENT = 1 << 26
"""Bytes of one line from the worker."""


class Job:
    def __init__(
        self, project: Project, request: VerifyRequest, task: WorkerTask, *, automatic: bool = False
    ) -> None:
        """`automatic`: nobody has asked for it, so it gives way to the agent and to other jobs."""
        self.id = secrets.token_hex(6)
        self.request = request
        self.task = task
        self.automatic = automatic
        self.cancelled = False
        self.gives_way = automatic
        """It runs at the lowest priority."""
        self._project = project
        self._worker: asyncio.subprocess.Process | None = None

    async def run(self, hear: Callable[[ev.Event], None]) -> None:
        """Does the work, and passes each event on. It raises if the worker fails unasked."""
        if self.cancelled:
            return
        try:
            exit_code, last_words = await self._run_worker(hear)
        except OSError as error:
            raise StepwatchError(str(error)) from None
        if exit_code and not self.cancelled:
            message, _, hint = last_words.partition("\t")
            raise StepwatchError(one_line(message) or "its process was ended", one_line(hint))

    def cancel(self) -> None:
        """Stops the work. The worker ends its checks when its input closes, also if we die."""
        self.cancelled = True
        worker = self._worker
        if worker is None:
            return
        assert worker.stdin
        worker.stdin.close()
        if worker.returncode is None:
            self.hurry()  # At the lowest priority it would be long in noticing.
            with suppress(ProcessLookupError):  # `terminate` could reap it behind asyncio's back.
                os.kill(worker.pid, signal.SIGTERM)

    def hurry(self) -> None:
        """Gives it the usual priority. If that is refused on a busy machine, it is cancelled."""
        was_giving_way = self.gives_way
        self.gives_way = False
        if (
            not was_giving_way
            or self._worker is None
            or processes.restore_priority(self._worker.pid)
        ):
            return
        is_machine_busy = os.getloadavg()[0] > (os.cpu_count() or 1)
        if is_machine_busy and not self.cancelled:
            self.cancel()

    async def _run_worker(self, hear: Callable[[ev.Event], None]) -> tuple[int, str]:
        """Gives the worker's exit code, and the last line of its errors."""
        pipe = asyncio.subprocess.PIPE
        worker = await asyncio.create_subprocess_exec(
            *processes.own_module("stepwatch.verify.worker"),
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
            cwd="/",
            start_new_session=True,
            limit=_MAX_EVENT,
        )
        assert worker.stdin and worker.stdout and worker.stderr
        if self.gives_way:
            processes.lower_priority(worker.pid)
        self._worker = worker
        root = os.fsencode(self._project.root)
        state = os.fsencode(self._project.state)
        order = WorkerOrder(self.id, root, state, self.request, self.task)
        worker.stdin.write(msgspec.json.encode(order) + b"\n")
        if self.cancelled:
            self.cancel()
        errors = asyncio.ensure_future(worker.stderr.read())
        try:
            async for line in worker.stdout:
                if line.endswith(b"\n"):
                    hear(decode_event(line))
        finally:
            worker.stdin.close()
            exit_code = await worker.wait()
        return exit_code, (await errors).decode(errors="replace").strip("\n").rpartition("\n")[2]
