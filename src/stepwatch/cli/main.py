"""The entry point. A command's module is imported only when it runs, so that each starts fast."""

import gc
import importlib
import os
import sys
from collections.abc import Sequence
from types import ModuleType

from stepwatch.cli.parser import parse
from stepwatch.errors import INTERRUPTED, StepwatchError


def main(argv: Sequence[str] | None = None) -> int:
    if argv is None:
        _leave_ascii()
    words = list(sys.argv[1:] if argv is None else argv)
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="replace")
    try:
        args = parse(words)
        code: int = load(f"stepwatch.cli.commands.{args.command}").main(args)
        sys.stdout.flush()
        return code
    except BrokenPipeError:  # Whoever read our output has had enough.
        _drop_output()
        return 0
    except KeyboardInterrupt:
        return INTERRUPTED
    except StepwatchError as error:
        failure = error
    except OSError as error:
        where = (
            f": {os.fsdecode(error.filename)}" if isinstance(error.filename, str | bytes) else ""
        )
        failure = StepwatchError(
            f"{error.strerror or error}{where}",
            "check the path, its permissions and the disk space",
        )
    from stepwatch.cli.output import report_error

    own_words = words[: words.index("--")] if "--" in words else words
    try:
        report_error(failure, as_json="--json" in own_words)
        sys.stdout.flush()
    except OSError:  # That may be what had failed.
        _drop_output()
    return failure.exit_code


def _drop_output() -> None:
    """Or Python would try to write it once more as it ends, and complain."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _leave_ascii() -> None:
    """With UTF-8 mode off, a C locale lets Python name no file and run no command but in ASCII.

    A flag turns the mode on, so that the agent and the checks keep the user's environment.
    """
    if sys.getfilesystemencoding() == "ascii" and "utf8" not in sys._xoptions:
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])


def load(module: str) -> ModuleType:
    """All that an import makes is kept, so no search for garbage goes over it, now or later."""
    gc.disable()
    try:
        return importlib.import_module(module)
    finally:
        gc.freeze()
        gc.enable()
