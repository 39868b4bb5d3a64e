"""Runs the named benchmarks, prints a table for each, and exits 1 if one misses or breaks."""

import argparse
import importlib
import os
import signal
import sys
import tempfile
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import benchmarks
from benchmarks.results import Skipped, table

NAMES = (
    "commands", "first_screen", "cockpit", "keys", "flood", "idle", "endurance", "checkpoints",
    "step", "room", "culprit", "claims", "rules", "log", "stats", "alarms",
)  # fmt: skip
"""Modules with a `run`, which takes an empty folder and gives results."""


@contextmanager
def _scratch() -> Iterator[Path]:
    """With a home of its own: the user's settings for git, Textual or stepwatch would count."""
    kept, theirs = dict(os.environ), ("CLAUDE", "GIT_", "STEPWATCH_", "TEXTUAL", "XDG_")
    with tempfile.TemporaryDirectory(prefix="benchmark-") as name:
        folder = Path(name).resolve()
        (home := folder / "home").mkdir()
        (home / ".gitconfig").write_text("[user]\nname = Tester\nemail = tester@example.com\n")
        for variable in [variable for variable in kept if variable.startswith(theirs)]:
            del os.environ[variable]
        os.environ.update(
            HOME=str(home),
            PATH=f"{Path(sys.executable).parent}{os.pathsep}{kept['PATH']}",
            STEPWATCH_HOME=str(folder / "state"),
            GIT_CONFIG_NOSYSTEM="1",
        )
        try:
            yield folder
        finally:
            os.environ.clear()
            os.environ.update(kept)


def _measure(name: str) -> str:
    """Gives how it went."""
    try:
        with _scratch() as folder:
            results = importlib.import_module(f"benchmarks.{name}").run(folder)
    except Skipped as reason:
        print(reason)
        return "skipped"
    except Exception:  # The others can still be measured.
        traceback.print_exc()
        return "broke"
    print(table(results))
    return "missed" if any(result.missed for result in results) else "met"


def main() -> int:
    parser = argparse.ArgumentParser(
        "python -m benchmarks",
        description=benchmarks.__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(NAMES))
    names = parser.parse_args().names or NAMES
    if unknown := [name for name in names if name not in NAMES]:
        parser.error(f"no benchmark {unknown[0]!r}: choose from {', '.join(NAMES)}")
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # Still cleans up.
    outcomes: dict[str, list[str]] = {}
    for name in dict.fromkeys(names):
        print(f"# {name}", flush=True)
        began, outcome = time.monotonic(), _measure(name)
        print(f"{outcome}, in {time.monotonic() - began:.0f} s\n", flush=True)
        outcomes.setdefault(outcome, []).append(name)
    for outcome, those in outcomes.items():
        print(f"{outcome}: {', '.join(those)}")
    return int("missed" in outcomes or "broke" in outcomes)


if __name__ == "__main__":
    sys.exit(main())
