"""The entry point: runs a command, and turns what it raises into a message and an exit code."""

import os
import signal
import sys
from collections.abc import Sequence

from stepwatch.cli.parser import parse
from stepwatch.errors import INTERRUPTED, StepwatchError


def main(argv: Sequence[str] | None = None) -> int:
    """Runs a command line, by default that of this process, and gives its exit code."""
    if argv is None:
        _restart_in_utf8_if_ascii()
        _undo_callers_settings()
        argv = sys.argv[1:]
    words = list(argv)
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="replace")
    try:
        command = parse(words)
        code = command()
        sys.stdout.flush()
        return code
    except BrokenPipeError:  # Whoever read our output has had enough.
        _drop_output()
        return 0
    except KeyboardInterrupt:
        return INTERRUPTED
    except StepwatchError as error:
        return _fail(error, words)
    except OSError as error:
        return _fail(_explained(error), words)


def _explained(error: OSError) -> StepwatchError:
    cause = error.strerror or str(error)
    if isinstance(error.filename, str | bytes):
        cause += f": {os.fsdecode(error.filename)}"
    return StepwatchError(cause, "check the path, its permissions and the disk space")


def _fail(error: StepwatchError, words: list[str]) -> int:
    """Prints an error, as JSON too if the words ask for that, and gives its exit code."""
    from stepwatch.cli.output import report_error

    if "--" in words:
        words = words[: words.index("--")]  # The rest is the agent's.
    try:
        report_error(error, as_json="--json" in words)
        sys.stdout.flush()
    except OSError:  # That may be what had failed.
        _drop_output()
    return error.exit_code


def _drop_output() -> None:
    """Discards what is not printed yet. Python would try once more as it ends, and complain."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _undo_callers_settings() -> None:
    """Mends what a process inherits and could not work with."""
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # If it is ignored, no exit code can be read.
    if sys.stdout is None:  # It was closed.
        sys.stdout = open(os.devnull, "w")  # noqa: SIM115
    if sys.stderr is None:
        sys.stderr = open(os.devnull, "w")  # noqa: SIM115


def _restart_in_utf8_if_ascii() -> None:
    """Starts this process again in UTF-8 mode, if it can name files and commands only in ASCII.

    A flag turns the mode on, so that the agent and the checks keep the user's environment.
    """
    if sys.getfilesystemencoding() == "ascii" and "utf8" not in sys._xoptions:
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
