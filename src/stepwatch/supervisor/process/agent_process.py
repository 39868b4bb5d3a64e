"""The agent's process: in a terminal of the supervisor's, or, headless, on the caller's streams."""

import asyncio
import os
import re
import signal
import subprocess
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

import pexpect

from stepwatch import processes
from stepwatch.errors import StepwatchError
from stepwatch.model.text import inert
from stepwatch.supervisor.process.backlog import Backlog

_OUTER_TERMINAL = (
    "COLUMNS", "LINES", "TERM_PROGRAM", "TERM_PROGRAM_VERSION", "TMUX", "TMUX_PANE", "STY",
    "KITTY_WINDOW_ID", "LC_TERMINAL", "VTE_VERSION", "ZELLIJ",
)  # fmt: skip
_MAX_READ = 1 << 16
"""A terminal gives a few kB at a time. In a flood they are passed on together."""
_SUSPEND = re.compile(rb"\x1a|\x1b\[122;5(?::\d)?u|\x1b\[27;5;122~")


@dataclass(frozen=True)
class ProcessStart:
    """How the agent's process is to be started."""

    argv: list[str]
    env: dict[str, str]
    before_exec: Callable[[], None]


def _cannot_start(argv: list[str], error: Exception) -> StepwatchError:
    cause = error.strerror if isinstance(error, OSError) else error
    return StepwatchError(f'cannot start "{argv[0]}": {cause}', "check that it runs by itself")


def _exit_of(wait: Callable[[], int]) -> asyncio.Future[int]:
    """Gives the exit code to come, for which a thread waits."""
    loop = asyncio.get_running_loop()
    future: asyncio.Future[int] = loop.create_future()

    def watch() -> None:
        code = wait()
        with suppress(RuntimeError):  # The loop has closed.
            loop.call_soon_threadsafe(future.set_result, code)

    threading.Thread(target=watch, daemon=True).start()
    return future


class HeadlessProcess:
    """An agent that prints to the descriptor `output`."""

    terminal = None

    def __init__(self, start: ProcessStart, output: int) -> None:
        def before_exec() -> None:
            start.before_exec()
            processes.die_with_parent(signal.SIGKILL)  # In case the guard is killed too.

        try:
            process = subprocess.Popen(
                start.argv,
                env=start.env,
                stdout=output,
                preexec_fn=before_exec,
                # A shell passes a hang-up on to the whole job, and Node undoes what `nohup` did.
                start_new_session=processes.is_under_nohup(),
            )
        except OSError as error:
            raise _cannot_start(start.argv, error) from None
        self.pid = process.pid
        self.exit_code = _exit_of(process.wait)

    def close(self) -> None:
        pass


class TerminalProcess:
    """An agent in a terminal. Its output is read as it comes, whether or not a UI keeps up."""

    def __init__(
        self, start: ProcessStart, size: tuple[int, int], printed: Callable[[bytes], None]
    ) -> None:
        argv = start.argv
        env = {name: value for name, value in start.env.items() if name not in _OUTER_TERMINAL}
        try:
            self._child = pexpect.spawn(
                argv[0],
                argv[1:],
                env=env | {"TERM": "xterm-256color", "COLORTERM": "truecolor"},
                dimensions=(size[1], size[0]),
                preexec_fn=start.before_exec,
            )
        except (OSError, pexpect.ExceptionPexpect) as error:
            raise _cannot_start(argv, error) from None
        assert self._child.pid
        self.pid: int = self._child.pid
        self.backlog = Backlog(size)
        self.printed_at = 0.0
        self._printed = printed
        self._unsent = bytearray()
        self._closed = False
        self._loop = asyncio.get_running_loop()
        self._handle = self._child.child_fd
        os.set_blocking(self._handle, False)
        self._loop.add_reader(self._handle, self._read)
        self.exit_code = _exit_of(self._wait)

    @property
    def terminal(self) -> int:
        """The descriptor of the supervisor's side of its terminal."""
        return self._handle

    def _wait(self) -> int:
        """Waits for the exit code. That of a signal is its negative number."""
        self._child.wait()
        if self._child.signalstatus:
            return -self._child.signalstatus
        return self._child.exitstatus or 0

    def _read(self) -> bool:
        """Passes on the output that is ready, and says whether there was any."""
        data = b""
        try:
            while len(data) < _MAX_READ and (piece := os.read(self._handle, _MAX_READ)):
                data += piece
            has_ended = len(data) < _MAX_READ
        except OSError as error:
            has_ended = not isinstance(error, BlockingIOError)
        if has_ended:
            self._loop.remove_reader(self._handle)
        if data:
            self.printed_at = time.time()
            self.backlog.add(data)
            self._printed(data)
        return bool(data)

    def drain(self) -> None:
        """Reads what an agent that has ended printed last."""
        for _ in range(64):  # A process that it left behind may go on printing.
            if self._closed or not self._read():
                return

    def close(self) -> None:
        """Closes the terminal of an agent that has ended, and that another replaces."""
        self._loop.remove_reader(self._handle)
        self._loop.remove_writer(self._handle)
        self._closed = True
        with suppress(OSError, pexpect.ExceptionPexpect):
            self._child.close()

    def write(self, data: bytes) -> None:
        if self._closed:
            return
        if _SUSPEND.search(data):  # There is no shell here in which to type `fg`.
            self._loop.call_later(0.5, self._signal, signal.SIGCONT)
        self._unsent += data
        self._flush()

    def _flush(self) -> None:
        try:
            del self._unsent[: os.write(self._handle, self._unsent)]
        except BlockingIOError:
            pass
        except OSError:
            self._unsent.clear()
        if self._unsent:
            self._loop.add_writer(self._handle, self._flush)
        else:
            self._loop.remove_writer(self._handle)

    def submit(self, text: str) -> None:
        """Types a prompt and Enter. It is pasted, so that a line break does not send half."""
        self.write(b"\x1b[200~" + inert(text).encode() + b"\x1b[201~")
        self._loop.call_later(0.15, self.write, b"\r")

    def resize(self, size: tuple[int, int]) -> None:
        if size != self.backlog.size:
            self.backlog.resize(size)
            with suppress(OSError, ValueError):
                self._child.setwinsize(size[1], size[0])

    def repaint(self) -> None:
        """Makes the agent draw itself anew, which it does only for a real change of size."""
        columns, rows = self.backlog.size
        with suppress(OSError, ValueError):
            self._child.setwinsize(rows, max(columns - 1, 1))

        def restore() -> None:
            with suppress(OSError, ValueError):
                self._child.setwinsize(*reversed(self.backlog.size))

        self._loop.call_later(0.1, restore)

    def _signal(self, number: int) -> None:
        if not self.exit_code.done():
            with suppress(OSError):
                os.killpg(self.pid, number)


AgentProcess = HeadlessProcess | TerminalProcess
