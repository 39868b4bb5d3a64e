"""The entry point. A command's module is imported only when it runs, so that each starts fast."""

import importlib
import os
import sys
from collections.abc import Sequence

from stepwatch.cli.parser import parse
from stepwatch.errors import StepwatchError


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="replace")
    try:
        args = parse(words)
        code: int = importlib.import_module(f"stepwatch.cli.{args.command}").main(args)
        sys.stdout.flush()
        return code
    except BrokenPipeError:  # Whoever read our output has had enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except KeyboardInterrupt:
        return 130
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
    report_error(failure, as_json="--json" in own_words)
    return failure.exit_code
