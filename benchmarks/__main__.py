"""Runs the named benchmarks, prints one table, and exits 1 if a target is missed."""

import argparse
import os
import signal
import sys
import tempfile
from pathlib import Path

import benchmarks
from benchmarks import checkpoints, claims, cockpit, culprit, room, step
from benchmarks.results import Result, Skipped, table

BENCHMARKS = {
    "cockpit": cockpit.run,
    "checkpoints": checkpoints.run,
    "step": step.run,
    "room": room.run,
    "culprit": culprit.run,
    "claims": claims.run,
}


def _move_home(folder: Path) -> None:
    """The user's own settings for git, Textual or stepwatch would change the figures."""
    for name in list(os.environ):
        if name.startswith(("CLAUDE", "GIT_", "STEPWATCH_", "TEXTUAL", "XDG_")):
            del os.environ[name]
    (folder / "home").mkdir()
    (folder / "home/.gitconfig").write_text("[user]\nname = Tester\nemail = tester@example.com\n")
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    os.environ.update(
        HOME=str(folder / "home"), STEPWATCH_HOME=str(folder / "state"), GIT_CONFIG_NOSYSTEM="1"
    )


def main() -> int:
    parser = argparse.ArgumentParser(
        "python -m benchmarks",
        description=benchmarks.__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(BENCHMARKS))
    names = parser.parse_args().names or list(BENCHMARKS)
    if unknown := [name for name in names if name not in BENCHMARKS]:
        parser.error(f"no benchmark {unknown[0]!r}: choose from {', '.join(BENCHMARKS)}")
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # Still cleans up.
    results: list[Result] = []
    for name in dict.fromkeys(names):
        print(f"{name}…", file=sys.stderr)
        with tempfile.TemporaryDirectory(prefix="benchmark-") as scratch:
            folder = Path(scratch).resolve()
            _move_home(folder)
            try:
                results += BENCHMARKS[name](folder)
            except Skipped as reason:
                print(f"{name} is skipped: {reason}", file=sys.stderr)
    if results:
        print(table(results))
    return int(any(result.missed for result in results))


if __name__ == "__main__":
    sys.exit(main())
