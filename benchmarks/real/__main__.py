"""Runs one of the benchmarks on real projects, and exits 1 if it misses its target."""

import argparse
import importlib
import sys
import tempfile
from pathlib import Path

import benchmarks.real
from benchmarks.real.project import projects_in
from benchmarks.results import table


def main() -> int:
    parser = argparse.ArgumentParser(
        "python -m benchmarks.real",
        description=benchmarks.real.__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("name", choices=("verdicts", "commits", "lines", "speed", "culprit"))
    parser.add_argument("folder", type=Path)
    parser.add_argument("projects", nargs="*")
    args = parser.parse_args()
    sys.stdout.reconfigure(line_buffering=True)
    with tempfile.TemporaryDirectory(prefix="benchmark-") as scratch:
        projects = projects_in(args.folder.resolve(), args.projects, Path(scratch))
        results = importlib.import_module(f"benchmarks.real.{args.name}").run(projects)
    print(f"\n{table(results)}")
    return int(any(result.missed for result in results))


if __name__ == "__main__":
    sys.exit(main())
