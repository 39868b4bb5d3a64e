"""Keys, the agent's speed and memory, while the agent or a check prints as fast as it can."""

import os
import subprocess
import time
import tty
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median

from benchmarks.results import FROZEN, Result, shuffled
from benchmarks.stand_in import Hooks, allow_checks, both, cockpit, memory
from benchmarks.terminal import Terminal
from benchmarks.trees import generate

SIZE, ROUNDS, KEYS = 20_000_000, 3, 30
MEMORY_LIMIT = 50_000_000
_FLOODS = {
    "short lines": b"y\r\n",
    "coloured lines": b"\x1b[32mPASSED\x1b[0m tests/test_cart.py::test_\x1b[1mtotal\x1b[0m ok\r\n",
    "one line": b"minified();",
}


@contextmanager
def _printing(file: Path, terminal: str) -> Iterator[None]:
    with open(terminal, "wb") as output:
        process = subprocess.Popen(
            ["sh", "-c", 'while cat "$0"; do :; done', file], stdout=output, process_group=0
        )
    try:
        yield
    finally:
        os.killpg(process.pid, 9)
        process.wait()


def _time_to_print(file: Path, terminal: str, ui: Terminal) -> float:
    with open(terminal, "wb") as output:
        start, process = time.perf_counter(), subprocess.Popen(["cat", file], stdout=output)
    while process.poll() is None:
        ui.skip(0.002)
    return time.perf_counter() - start


@contextmanager
def _bare_terminal() -> Iterator[str]:
    """One whose output is only thrown away."""
    outer, inner = os.openpty()
    tty.setraw(inner)
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(["cat"], stdin=outer, **quiet) as reader:
        try:
            yield os.ttyname(inner)
        finally:
            reader.kill()
            os.close(outer)
            os.close(inner)


def _keys(ui: Terminal) -> list[float]:
    """Up and down between the last two steps, until the other one's output is painted."""
    times = []
    for key, wanted in [("k", "output_of_1"), ("j", "output_of_2")] * (KEYS // 2):
        ui.skip(0.05)
        start = ui.press(key)
        times.append(ui.painted(wanted) - start)
    return times


def run(folder: Path) -> list[Result]:
    root, flooding = folder / "project", folder / "flooding"
    edited = generate(root, 100)[0]
    files = {name: folder / name for name in _FLOODS}
    for name, piece in _FLOODS.items():
        files[name].write_bytes(piece * (SIZE // len(piece)))
    check = f"while test -e '{flooding}'; do cat '{files['coloured lines']}'; done"
    with cockpit(root, "run", "--check", check, "--", "claude") as ui, _bare_terminal() as bare:
        allow_checks(ui)
        hooks, ours = Hooks(root), root.with_suffix(".tty").read_text().strip()
        hooks.begin_turn()

        def two_steps(name: str) -> None:
            for n in (1, 2):
                hooks.step(f"{name}_{n}", "Bash", {"command": f"echo {name}"}, f"output_of_{n}")
            ui.painted("output_of_2")

        two_steps("first")
        ui.press("\x1d")
        ui.skip(2)
        pair, quiet = both(ui), median(_keys(ui))
        before, most, keys, times = memory(pair), 0, [], defaultdict(list)
        for name in shuffled(files):
            for side in shuffled([ours, bare] * ROUNDS):
                times[name, side].append(_time_to_print(files[name], side, ui))
                ui.rest()
            with _printing(files[name], ours):
                keys += _keys(ui)
                most = max(most, memory(pair))
            ui.rest()
        flooding.touch()
        hooks.step("edit", "Edit", {"file_path": str(edited)}, "Done.", edited)
        two_steps("second")
        ui.painted(r"PASSED")
        in_check = _keys(ui)
        most = max(most, memory(pair))
        flooding.unlink()
    slowed = [(median(times[name, ours]), median(times[name, bare])) for name in files]
    return [
        Result("key in a flood from the agent / in quiet", median(keys), quiet),
        Result("  the slowest", max(keys), quiet, FROZEN),
        Result("key in a flood from a check / in quiet", median(in_check), quiet),
        Result("  the slowest", max(in_check), quiet, FROZEN),
        *(
            Result(f"printing {name} / to a bare pty", *sides)
            for name, sides in zip(files, slowed, strict=True)
        ),
        Result("memory's growth in them / its limit", most - before, MEMORY_LIMIT, 1, "bytes"),
    ]
