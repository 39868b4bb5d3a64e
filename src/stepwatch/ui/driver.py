"""Textual's terminal driver, made to leave the terminal as it was found whatever happens."""

import locale
import os
import signal
import sys
import termios
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import TextIOWrapper
from typing import Any

from textual import constants
from textual.app import App
from textual.drivers.linux_driver import LinuxDriver

from stepwatch import alerts

_ENDING_SIGNALS = signal.SIGTERM, signal.SIGHUP, signal.SIGINT, signal.SIGQUIT
_PIXELS_OFF = "\x1b[?1016l"
_SET_POINTER = "\x1b]22;"
_USUAL_POINTER = "\x1b]22;\x07"
_ESCAPE_DELAY = 0.04
"""A key that follows Escape this soon counts as pressed with Alt. Fingers beat Textual's 0.1."""
_SUSPENDED = "stepwatch: `fg` goes back. An agent that is not held goes on meanwhile."


class _ForgivingOutput(TextIOWrapper):
    """Drops writes to a terminal that has gone. Textual would wait for them for ever."""

    def __init__(self) -> None:
        encoding = locale.getpreferredencoding()
        if locale.setlocale(locale.LC_CTYPE) in ("C", "POSIX"):  # It says nothing of the terminal.
            encoding = "utf-8"
        raw = open(sys.__stdout__.fileno() if sys.__stdout__ else 1, "wb", closefd=False)  # noqa: SIM115
        super().__init__(raw, encoding, "replace")

    def write(self, text: str) -> int:
        with suppress(OSError):
            super().write(text)
        return len(text)

    def flush(self) -> None:
        with suppress(OSError):
            super().flush()


class TerminalDriver(LinuxDriver):
    """Deals with signals between messages. Textual's own handlers can break into a paint."""

    def __init__(self, app: App[Any], **options: Any) -> None:
        self._original_handlers = {
            number: signal.getsignal(number)
            for number in (*_ENDING_SIGNALS, signal.SIGTSTP, signal.SIGCONT)
        }
        super().__init__(app, **options)
        if "ESCDELAY" not in os.environ:
            constants.ESCAPE_DELAY = _ESCAPE_DELAY  # type: ignore[misc]
        self._file = _ForgivingOutput()
        self._original_modes = termios.tcgetattr(self.fileno)
        self._has_terminal = False
        self._changed_pointer = False
        self._title = ""
        self.ended_by = 0
        """The signal that ended the app, if one did."""
        for number in _ENDING_SIGNALS:
            if self._original_handlers[number] != signal.SIG_IGN:
                signal.signal(number, self._end)
        # From here on any signal wakes the loop, even one that the kernel gives to another thread.
        self._loop.add_signal_handler(signal.SIGTSTP, self.suspend)
        self._loop.add_signal_handler(signal.SIGCONT, self._redraw_after_stop)

    def _end(self, number: int, _: object = None) -> None:
        self.ended_by = number
        self._loop.call_soon_threadsafe(self._app.exit)

    def restore_signal_handlers(self) -> None:
        self._loop.remove_signal_handler(signal.SIGTSTP)
        self._loop.remove_signal_handler(signal.SIGCONT)
        for number, handler in self._original_handlers.items():
            signal.signal(number, handler)

    def write(self, data: str) -> None:
        if self._has_terminal:
            self._changed_pointer |= data.startswith(_SET_POINTER)
            super().write(data)

    def start_application_mode(self) -> None:
        while self._is_in_background() and not self.ended_by:
            signal.raise_signal(signal.SIGSTOP)
        if not self.ended_by:
            with suppress(termios.error):  # An editor that was killed may have left its own modes.
                termios.tcsetattr(self.fileno, termios.TCSANOW, self._original_modes)
            self._has_terminal = True
            super().start_application_mode()  # type: ignore[no-untyped-call]
            self._send_title("", self._title)

    def stop_application_mode(self) -> None:
        if self._has_terminal:
            self._send_title(self._title, "")
            if self._mouse_pixels:
                self.write(_PIXELS_OFF)
            if self._changed_pointer:
                self.write(_USUAL_POINTER)
            super().stop_application_mode()
            self._has_terminal = False

    def disable_input(self) -> None:
        if self._has_terminal:
            super().disable_input()

    def run_input_thread(self) -> None:
        while not self.exit_event.is_set():
            try:
                super().run_input_thread()
            except UnicodeDecodeError:  # A key in another encoding is lost, and nothing more.
                continue
            except OSError:
                self._end(signal.SIGHUP)
                return

    def set_title(self, words: str) -> None:
        """Sets the terminal's title. With no words, it is the user's own again."""
        self._send_title(self._title, words)
        self._title = words

    def _send_title(self, old: str, new: str) -> None:
        if new == old:
            return
        if not old:
            self.write(alerts.PUSH_TITLE)
        if new:
            self.write(alerts.title(new))
        else:  # Not every terminal keeps a stack of titles.
            self.write(alerts.title("stepwatch") + alerts.POP_TITLE)

    @contextmanager
    def released(self) -> Iterator[None]:
        """Leaves the terminal as it was found, with Ctrl+C and Ctrl+Z for whoever has it."""
        self.suspend_application_mode()
        meanwhile: dict[int, Any] = dict.fromkeys((signal.SIGINT, signal.SIGQUIT), lambda *_: None)
        meanwhile |= dict.fromkeys((signal.SIGTSTP, signal.SIGCONT), signal.SIG_DFL)
        ours = {number: signal.signal(number, handler) for number, handler in meanwhile.items()}
        try:
            yield
        finally:
            self._reclaim_foreground()
            self.start_application_mode()
            for number, handler in ours.items():
                signal.signal(number, handler)
            self._app.refresh(layout=True)

    def suspend(self, *, whole_job: bool = False) -> None:
        """Stops until `fg`. `whole_job` also stops what started stepwatch, as Ctrl+Z would."""
        if self._has_terminal:
            with self.released():
                print(_SUSPENDED, file=self._file, flush=True)
                os.kill(0 if whole_job else os.getpid(), signal.SIGTSTP)

    def _redraw_after_stop(self) -> None:
        """Sets the terminal up anew after a stop with no warning, in which the shell used it."""
        if self._has_terminal and not self.ended_by:
            with self.released():
                pass

    def _is_in_background(self) -> bool:
        try:
            return os.tcgetpgrp(self.fileno) != os.getpgrp()
        except OSError:
            return False

    def _reclaim_foreground(self) -> None:
        """Takes the terminal back from a shell that was killed, and so could not hand it back."""
        with suppress(OSError):
            try:
                os.killpg(os.tcgetpgrp(self.fileno), 0)
            except ProcessLookupError:
                before = signal.signal(signal.SIGTTOU, signal.SIG_IGN)
                os.tcsetpgrp(self.fileno, os.getpgrp())
                signal.signal(signal.SIGTTOU, before)
