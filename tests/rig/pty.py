"""A shell in a real pty, and the state in which programs leave that terminal."""

import os
import re
import shlex
import signal
import termios
from contextlib import suppress

import pexpect
import psutil

from tests.bench import until

_PROMPT = "ready> "
_SEQUENCE = re.compile(r"\x1b\[\?([\d;]+)([hl])|\x1b\[([<>])\d*u|\x1b\[(22|23);0t|\x1b\]22;(\w*)")
_ON_AT_FIRST = {"7", "25"}


def _heed_signals():
    """Tests that were started in the background ignore these, and would pass that on."""
    for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGHUP):
        signal.signal(number, signal.SIG_DFL)


class Shell:
    """It is `sh`, since a shell with a line editor would put the modes right by itself."""

    def __init__(self, env, cwd):
        env = env | {"PS1": _PROMPT, "TERM": "xterm-256color"}
        self._child = pexpect.spawn(
            "sh", ["-i"], env=env, cwd=cwd, dimensions=(30, 100), preexec_fn=_heed_signals
        )
        self._bytes, self._mark = b"", 0
        self.wait_for(_PROMPT)
        self.found = self.state()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        with suppress(psutil.Error):
            for process in psutil.Process(self._child.pid).children(recursive=True):
                process.kill()
        self._child.close(force=True)

    @property
    def output(self):
        with suppress(pexpect.TIMEOUT, pexpect.EOF):
            while True:
                self._bytes += self._child.read_nonblocking(1 << 16, 0)
        return self._bytes.decode(errors="replace")

    def send(self, keys):
        """What is waited for from now on must come after this."""
        self._mark = len(self.output)
        self._child.send(keys)

    def start(self, argv):
        self.send(shlex.join(map(str, argv)) + "\n")
        return until(psutil.Process(self._child.pid).children)[0]

    def wait_for(self, text):
        try:
            until(lambda: text in self.output[self._mark :], repr(text))
        except AssertionError as error:
            raise AssertionError(f"{error}, after: {self.output[-600:]!r}") from None

    def wait_for_prompt(self):
        self.wait_for(_PROMPT)

    def status(self):
        self.send("echo status=$?.\n")
        self.wait_for_prompt()
        return int(re.findall(r"status=(\d+)", self.output)[-1])

    def hang_up(self):
        self._child.ptyproc.fileobj.close()
        self._child.ptyproc.closed = self._child.closed = True
        os.waitpid(self._child.pid, 0)
        self._child.ptyproc.terminated = True

    def state(self):
        modes, keyboards, titles, pointer = set(_ON_AT_FIRST), 0, 0, ""
        for found in _SEQUENCE.finditer(self.output):
            numbers, switch, keyboard, title, shape = found.groups()
            if numbers:
                (modes.update if switch == "h" else modes.difference_update)(numbers.split(";"))
            keyboards = max(keyboards + {">": 1, "<": -1, None: 0}[keyboard], 0)
            titles += {"22": 1, "23": -1, None: 0}[title]
            pointer = pointer if shape is None else shape
        return {
            "termios": termios.tcgetattr(self._child.child_fd),
            "modes": modes,
            "keyboard protocols pushed": keyboards,
            "titles pushed": titles,
            "pointer": pointer,
        }
