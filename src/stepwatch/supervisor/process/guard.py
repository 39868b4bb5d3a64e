"""A process beside the supervisor that ends all of the agent's processes if the supervisor dies.

Nothing inside the supervisor could: `kill -9` and the OOM killer give it no last word. The guard
waits on a socket whose other end the kernel closes then. It has a session of its own, so that a
signal to the supervisor's process group does not reach it.

Whatever kills the supervisor by name kills the guard too. So a plain shell waits beside both, and
starts another guard if neither has told it to go.
"""

import os
import select
import shlex
import signal
import socket
import stat
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from stepwatch import processes
from stepwatch.errors import StepwatchError
from stepwatch.process_set import ProcessSet

SCRIPT_VARIABLE = "STEPWATCH_SUPERVISOR"
"""Holds the supervisor's process id, for the user's scripts that it starts."""
_READY = b"!"
_DISMISSED = 0
"""It is sent in place of a process id."""
_RESERVE = 'trap "" INT TERM HUP; read -r _ || eval "exec $RESERVE"'
_PID_SIZE = 8
_LOOK_EVERY = 0.25
"""Seconds, where a daemon would be lost unless it is seen in the process tree first."""


class Guard:
    """The supervisor's link to the guard process."""

    def __init__(self, variable: str, name: str, folder: Path) -> None:
        """Starts the guard, for the `ProcessSet` with these arguments."""
        self._link, theirs = socket.socketpair()
        self._is_ready = self._is_dismissed = False
        command = [*processes.own_module(__name__), variable, name, str(folder), str(os.getpid())]
        self._reserve = subprocess.Popen(
            ["/bin/sh", "-c", _RESERVE],
            env={**os.environ, "RESERVE": shlex.join(command)},
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd="/",
            start_new_session=True,
        )
        with theirs:
            self._process = subprocess.Popen(
                command,
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                cwd="/",
                start_new_session=True,
            )

    def wait_until_ready(self) -> None:
        self._is_ready = self._is_ready or self._link.recv(1) == _READY
        if not self._is_ready:
            raise StepwatchError(
                "the process that stops the agent if stepwatch dies could not start",
                "check that the machine has memory and processes to spare",
            )

    def watch(self, pid: int, terminal: int | None) -> None:
        """Tells the guard of the agent's process.

        The guard keeps the agent's terminal open. Otherwise the supervisor's death would hang it
        up, and a `trap` could still write.
        """
        with suppress(OSError):
            handles = [] if terminal is None else [terminal]
            socket.send_fds(self._link, [pid.to_bytes(_PID_SIZE)], handles)

    def dismiss(self) -> None:
        """Lets the guard go with nothing ended, since the run has come to its proper end."""
        self._is_dismissed = True
        with suppress(OSError):
            self._link.sendall(_DISMISSED.to_bytes(_PID_SIZE))

    def close(self) -> None:
        """Waits for the guard. Unless it was dismissed, it ends the agent's processes first."""
        self._link.close()
        self._process.wait()
        self._reserve.communicate(b"\n" if self._is_dismissed else b"")


def _wait_for_the_end(link: socket.socket, members: ProcessSet) -> bool:
    """Waits until the supervisor dies or dismisses the guard, and says whether it has died."""
    with suppress(OSError):
        link.sendall(_READY)
    terminals: list[int] = []
    patience = _LOOK_EVERY if members.needs_watching else None
    while True:
        members.living()
        if not select.select([link], [], [], patience)[0]:
            continue
        try:
            data, handles, _, _ = socket.recv_fds(link, _PID_SIZE, 1)
        except OSError:
            return True
        if not data:
            return True
        if int.from_bytes(data) == _DISMISSED:
            return False
        members.add(int.from_bytes(data))
        for handle in terminals:
            os.close(handle)
        terminals = handles


def main() -> None:
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)  # It must outlast whatever ends the supervisor.
    variable, name, folder, supervisor = sys.argv[1:]
    members = ProcessSet(variable, name, Path(folder))
    scripts = ProcessSet(SCRIPT_VARIABLE, supervisor, Path(folder))
    is_the_reserve = not stat.S_ISSOCK(os.fstat(0).st_mode)
    if is_the_reserve or _wait_for_the_end(socket.socket(fileno=0), members):
        processes.stop(members.living)  # At once, before the slower look at every process.
        members.forget_non_members()
        processes.kill(members.living)
        processes.kill(scripts.living)


if __name__ == "__main__":
    main()
