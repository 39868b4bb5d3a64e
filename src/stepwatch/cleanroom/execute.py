"""Runs one command to its end, its timeout or a cancel, and leaves none of its processes behind."""

import codecs
import os
import secrets
import select
import signal
import subprocess
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from stepwatch import processes
from stepwatch.cleanroom import library_paths
from stepwatch.cleanroom.outcome import CheckOutcome
from stepwatch.cleanroom.prepare import PreparedRoom
from stepwatch.ecosystems.reports import MAX_REPORT_SIZE
from stepwatch.errors import StepwatchError
from stepwatch.model.text import MAX_TEXT_LENGTH, cut_line
from stepwatch.process_set import ProcessSet

_POLL_SECONDS = 0.05
_CHUNK = 1 << 16
_MAX_LATE_CHUNKS = 64
"""How much is read after a command's end. A process that got away might write for ever."""
_EXIT_CANCELLED = 75


class Cancelled(Exception):
    """Nobody wants the result any more."""


class _Output:
    """Keeps the head and the tail of a command's output, and passes on a bounded stream."""

    def __init__(self, printed: Callable[[str], None], copy: Path | None) -> None:
        self._copy = copy
        self._decode = codecs.getincrementaldecoder("utf-8")("replace").decode
        self._printed = printed
        self._head = self._tail = self._unsent = ""
        self._total = 0
        self._sent_at = 0.0

    def read_from(self, pipe: int) -> bool:
        """Takes in what a pipe has ready. False at its end."""
        data = os.read(pipe, _CHUNK)
        if self._copy and self._total < MAX_REPORT_SIZE:
            with suppress(OSError), self._copy.open("ab") as copy:
                copy.write(data)
        text = self._decode(data)
        self._total += len(text)
        free = MAX_TEXT_LENGTH // 4 - len(self._head)
        self._head += text[:free]
        self._tail = (self._tail + text[free:])[-MAX_TEXT_LENGTH * 3 // 4 :]
        self._unsent = (self._unsent + text)[-MAX_TEXT_LENGTH // 4 :]
        return bool(data)

    def pass_on(self) -> None:
        if self._unsent and time.monotonic() - self._sent_at >= _POLL_SECONDS:
            self._printed(self._unsent)
            self._unsent, self._sent_at = "", time.monotonic()

    def text(self) -> str:
        cut = self._total - len(self._head) - len(self._tail)
        return self._head + (cut_line(cut) if cut else "") + self._tail


def execute(
    script: str,
    timeout: float,
    prepared: PreparedRoom,
    cancel: int,
    printed: Callable[[str], None],
    copy: Path | None = None,
) -> CheckOutcome:
    """Runs a shell script in a room. It raises `Cancelled` once `cancel` can be read.

    `copy` is a file for all of its output, of which the outcome has only the head and the tail.
    """
    started, output = time.monotonic(), _Output(printed, copy)
    script = library_paths.exports(prepared.env) + script
    members = ProcessSet("STEPWATCH_CHECK", secrets.token_hex(8), prepared.folder)
    try:
        process = subprocess.Popen(
            [*prepared.guard.prefix, "/bin/sh", "-c", script.encode(errors="surrogateescape")],
            cwd=prepared.folder,
            env=prepared.env | prepared.guard.env | members.environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            process_group=0,
            preexec_fn=members.mark_this_process,
        )
    except (OSError, ValueError) as error:
        return CheckOutcome(error=f"cannot start: {error}")
    assert process.stdout
    members.add(process.pid)
    pipe = process.stdout.fileno()
    with process:
        try:
            _follow(process, pipe, cancel, started + timeout, output, members)
            exit_code, seconds = process.returncode, round(time.monotonic() - started, 2)
        finally:
            _end_all(members, process.pid)
        for _ in range(_MAX_LATE_CHUNKS):
            if not (select.select([pipe], [], [], 0)[0] and output.read_from(pipe)):
                break
    failure = f"timed out after {timeout:g} s" if exit_code is None else ""
    return CheckOutcome(exit_code, output.text(), seconds, failure)


def _follow(
    process: subprocess.Popen[bytes],
    pipe: int,
    cancel: int,
    deadline: float,
    output: _Output,
    members: ProcessSet,
) -> None:
    """Reads a process's output until it ends or its time is up."""
    sources, pause = [pipe, cancel], _POLL_SECONDS
    while process.poll() is None and time.monotonic() < deadline:
        ready = select.select(sources, [], [], pause)[0]
        if cancel in ready:
            raise Cancelled
        if ready and not output.read_from(pipe):
            sources, pause = [cancel], 0.005  # It is about to end.
        output.pass_on()
        if members.needs_watching:
            members.living()


def _end_all(members: ProcessSet, group: int) -> None:
    members.forget_non_members()
    processes.end({*members.living(), *processes.descendants(os.getpid())}, grace=1.0)
    processes.kill(members.living)  # Those that were started meanwhile.
    with suppress(OSError):
        os.killpg(group, signal.SIGKILL)


def in_child(work: Callable[[], bytes]) -> bytes:
    """Calls a function in a forked process, and gives its answer or raises its error."""
    reading, writing = os.pipe()
    child = os.fork()
    if child == 0:
        _answer_and_exit(work, writing)
    os.close(writing)
    with os.fdopen(reading, "rb") as answer:
        data = answer.read()
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    if code == _EXIT_CANCELLED:
        raise Cancelled
    if code:
        processes.end(processes.descendants(os.getpid()), grace=1.0)
        raise StepwatchError(data.decode(errors="replace") or "its process was ended")
    return data


def _answer_and_exit(work: Callable[[], bytes], writing: int) -> NoReturn:
    code, data = 1, b""
    try:
        processes.adopt_orphans()
        data, code = work(), 0
    except (Cancelled, BrokenPipeError):
        code = _EXIT_CANCELLED
    except (OSError, StepwatchError) as error:
        data = str(error).encode(errors="replace")
    except Exception as error:
        data = repr(error).encode(errors="replace")
    finally:
        try:
            with os.fdopen(writing, "wb") as answer:
                answer.write(data)
        finally:
            os._exit(code)
