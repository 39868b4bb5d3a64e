"""A program in a real terminal, used as a person would use it. It needs only tmux."""

import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Self

from tests.rig.picture import save_png

_CONFIG = """\
set -g default-terminal tmux-256color
set -g escape-time 0
set -g status off
set-hook -g alert-bell 'set -g @rang 1'
"""
# When a pane's own process ends, tmux may drop its last output and miss its status. So a shell
# outlives the program, and sends the status as a title, which arrives after all that output.
_WRAPPER = r"""
trap : INT QUIT
/bin/sh -c 'echo $$ > "$0"; exec "$@"' "$@"
printf '\033]2;ended with %s\007' $?
while read -r _; do :; done
"""
_ENDED = "ended with "


class Tmux:
    """Leaving the block closes the terminal, so a program that still runs gets SIGHUP."""

    def __init__(
        self,
        env: Mapping[str, str],
        cwd: Path | str,
        argv: Sequence[str | Path],
        columns: int = 160,
        rows: int = 45,
    ) -> None:
        self._program = shutil.which("tmux") or "tmux"
        self._env = {"LANG": "C.UTF-8", "COLORTERM": "truecolor", **env}
        # Not TMPDIR, which may be too long for a socket's path.
        self._folder = Path(tempfile.mkdtemp(prefix="tmux-", dir="/tmp"))
        config = self._folder / "config"
        config.write_text(_CONFIG)
        size = ("-x", str(columns), "-y", str(rows))
        pid_file = self._folder / "pid"
        pid_file.touch()
        words = ("/bin/sh", "-c", _WRAPPER, "sh", pid_file, *argv)
        command = [_literal(os.fspath(word)) for word in words]
        try:
            self._tmux("-f", str(config), "new-session", "-d", *size, "--", *command, cwd=cwd)
            self._wait(lambda _: bool(pid_file.read_text()), "the program did not start", 30)
            self.pid = int(pid_file.read_text())
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        try:
            if (self._folder / "socket").exists():
                self._tmux("kill-server", check=False)
        finally:
            shutil.rmtree(self._folder, ignore_errors=True)

    def keys(self, *names: str) -> None:
        """Presses keys, by tmux's names: `q`, `Enter`, `Space`, `Escape`, `Up`, `C-]`."""
        self._tmux("send-keys", "--", *map(_literal, names))

    def type(self, text: str) -> None:
        self._tmux("send-keys", "-l", "--", _literal(text))

    def paste(self, text: str) -> None:
        """As a bracketed paste, if the program has asked for those."""
        self._tmux("load-buffer", "-", stdin=text)
        self._tmux("paste-buffer", "-d", "-p")

    def resize(self, columns: int, rows: int) -> None:
        self._tmux("resize-window", "-x", str(columns), "-y", str(rows))

    def screen(self, colours: bool = False) -> str:
        return self._tmux("capture-pane", "-p", *(("-e", "-N") if colours else ()))

    def wait_for(self, text: str, timeout: float = 30) -> str:
        """The screen, once it shows the text."""
        return self._wait(lambda screen: text in screen, f"{text!r} did not appear", timeout)

    def wait_gone(self, text: str, timeout: float = 30) -> str:
        return self._wait(lambda screen: text not in screen, f"{text!r} did not go", timeout)

    def title(self) -> str:
        return self._show("pane_title")

    def record(self) -> Path:
        """A file that gets all that the program prints from now on."""
        (file := self._folder / "output").touch()
        self._tmux("pipe-pane", f"cat > {file}")
        return file

    def rang(self) -> bool:
        """Whether the bell has rung since the start."""
        return self._show("@rang") == "1"

    def exit_code(self, timeout: float = 30) -> int:
        """Waits for the program to end. As in a shell, 128 + N means signal N."""
        self._wait(lambda _: _ENDED in self._show("pane_title"), "the program did not end", timeout)
        return int(self._show("pane_title").removeprefix(_ENDED))

    def png(self, path: Path | str) -> None:
        save_png(self.screen(colours=True).removesuffix("\n"), int(self._show("pane_width")), path)

    def _wait(self, reached: Callable[[str], bool], failure: str, timeout: float) -> str:
        deadline = time.monotonic() + timeout
        while not reached(screen := self.screen()):
            if time.monotonic() > deadline:
                raise AssertionError(f"{failure} within {timeout} s. The screen:\n{screen}")
            time.sleep(0.08)
        return screen

    def _show(self, variable: str) -> str:
        return self._tmux("display-message", "-p", f"#{{{variable}}}").strip()

    def _tmux(
        self, *arguments: str, stdin: str = "", cwd: Path | str | None = None, check: bool = True
    ) -> str:
        argv = [self._program, "-u", "-S", str(self._folder / "socket"), *arguments]
        done = subprocess.run(
            argv, input=stdin.encode(), capture_output=True, env=self._env, cwd=cwd
        )
        if check and done.returncode:
            raise RuntimeError(f"tmux {arguments[0]}: {done.stderr.decode(errors='replace')}")
        return done.stdout.decode(errors="replace")


def _literal(argument: str) -> str:
    """tmux takes a `;` at the end of an argument for the end of its command."""
    return argument[:-1] + r"\;" if argument.endswith(";") else argument
