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

from stepwatch import processes
from stepwatch.cleanroom import library_paths
from stepwatch.cleanroom.outcome import CheckOutcome
from stepwatch.cleanroom.prepare import PreparedRoom
from stepwatch.model.text import LIMIT, cut_line
from stepwatch.process_set import ProcessSet

_TICK = 0.05


class Cancelled(Exception):
    pass


class _Output:
    """Keeps the head and the tail, and passes on a bounded stream."""

    def __init__(self, printed: Callable[[str], None]) -> None:
        self._decode = codecs.getincrementaldecoder("utf-8")("replace").decode
        self._printed = printed
        self._head = self._tail = self._unsent = ""
        self._total, self._sent_at = 0, 0.0

    def add(self, data: bytes) -> None:
        text = self._decode(data)
        self._total += len(text)
        room = LIMIT // 4 - len(self._head)
        self._head += text[:room]
        self._tail = (self._tail + text[room:])[-LIMIT * 3 // 4 :]
        self._unsent = (self._unsent + text)[-LIMIT // 4 :]

    def pass_on(self) -> None:
        if self._unsent and time.monotonic() - self._sent_at >= _TICK:
            self._printed(self._unsent)
            self._unsent, self._sent_at = "", time.monotonic()

    def text(self) -> str:
        cut = self._total - len(self._head) - len(self._tail)
        return self._head + (cut_line(cut) if cut else "") + self._tail


def execute(
    script: str, timeout: float, setting: PreparedRoom, cancel: int, printed: Callable[[str], None]
) -> CheckOutcome:
    """`cancel` is a descriptor that turns readable when the result is no longer wanted."""
    started, output = time.monotonic(), _Output(printed)
    script = library_paths.exports(setting.env) + script
    members = ProcessSet("STEPWATCH_CHECK", secrets.token_hex(8), setting.folder)
    try:
        process = subprocess.Popen(
            [*setting.guard.prefix, "/bin/sh", "-c", script.encode(errors="surrogateescape")],
            cwd=setting.folder,
            env=setting.env | setting.guard.env | members.environment,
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
    sources = [pipe, cancel]
    with process:
        try:
            while process.poll() is None and time.monotonic() - started < timeout:
                ready = select.select(sources, [], [], _TICK if pipe in sources else 0.005)[0]
                if cancel in ready:
                    raise Cancelled
                if ready and (data := os.read(pipe, 1 << 16)):
                    output.add(data)
                elif ready:
                    sources.remove(pipe)
                output.pass_on()
                if members.needs_watching:
                    members.living()
            exit_code, seconds = process.returncode, round(time.monotonic() - started, 2)
        finally:
            members.forget_strangers()
            processes.end({*members.living(), *processes.descendants(os.getpid())}, grace=1.0)
            processes.kill(members.living)  # Those that were started meanwhile.
            with suppress(OSError):
                os.killpg(process.pid, signal.SIGKILL)
        for _ in range(64):
            if not (select.select([pipe], [], [], 0)[0] and (data := os.read(pipe, 1 << 16))):
                break
            output.add(data)
    late = f"timed out after {timeout:g} s" if exit_code is None else ""
    return CheckOutcome(exit_code, output.text(), seconds, late)
