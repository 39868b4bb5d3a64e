"""A terminal of 160x45 around a real process."""

import os
import random
import re
import select
import string
import time
from pathlib import Path

import pexpect

COLUMNS, ROWS = 160, 45
EMPTY_APP = ["-P", str(Path(__file__).with_name("empty_app.py"))]
_COLOUR = re.compile(rb"\x1b\[[0-9;]*m")


class Terminal:
    """A process in a pty. Its output is matched as bytes: emulating it would add to the times."""

    def __init__(self, argv: list[str], cwd: Path, env: dict[str, str] | None = None) -> None:
        env = {k: v for k, v in (env or os.environ).items() if k not in ("COLUMNS", "LINES")}
        env |= {"TERM": "xterm-256color", "COLORTERM": "truecolor"}
        self.started_at = time.perf_counter()
        self._child = pexpect.spawn(argv[0], argv[1:], cwd=cwd, env=env, dimensions=(ROWS, COLUMNS))
        self._child.ptyproc.delayafterclose = 0.01
        self.pid = self._child.pid
        self._typed, self._output, self._read_at = "typed:", b"", 0.0

    def painted(self, pattern: str) -> float:
        """When the output that matches was read. Cursor moves stay in, so no match spans rows."""
        wanted, deadline = re.compile(pattern.encode()), time.monotonic() + 60
        while not wanted.search(text := _COLOUR.sub(b"", self._output)):
            if not self._read(deadline - time.monotonic()):
                raise TimeoutError(f"{pattern!r} was never painted; last came {text[-2000:]!r}")
        return self._read_at

    def _read(self, timeout: float) -> bool:
        if timeout <= 0 or not select.select([self._child.child_fd], [], [], timeout)[0]:
            return False
        self._output += os.read(self._child.child_fd, 1 << 16)
        self._read_at = time.perf_counter()
        return True

    def rest(self) -> None:
        """Several frames of silence; of uneven length, so as not to lock on to the frame timer."""
        while self._read(random.uniform(0.08, 0.1)):
            pass
        self._output = b""

    def skip(self, seconds: float = 0.0001) -> None:
        """Drops what is painted meanwhile, for a screen that may never rest."""
        deadline = time.monotonic() + seconds
        while self._read(deadline - time.monotonic()):
            self._output = b""
        self._output = b""

    def press(self, keys: str) -> float:
        start = time.perf_counter()
        os.write(self._child.child_fd, keys.encode())
        return start

    def key_to_paint(self) -> float:
        key = random.choice(string.ascii_lowercase)
        self._typed += key
        re.compile(self._typed.encode())  # Into the cache, before the clock starts.
        self.rest()
        start = self.press(key)
        return self.painted(self._typed) - start

    def close(self) -> None:
        self._child.close(force=True)
