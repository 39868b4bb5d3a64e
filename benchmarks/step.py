"""What supervision adds to each step of the real Claude Code, in a large tree."""

import json
import os
import shlex
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from statistics import median

from benchmarks.results import Result, Skipped, shuffled
from benchmarks.trees import generate
from stepwatch.agents.claude.dialect import hook_settings
from tests.rig import Rig, RigError, Say, Shell, Write

FILES, PAIRS, ROUNDS = 50_000, 15, 3
CLAUDE = ["claude", "-p", "Do the job."]


def _with_hooks(command: str, file: Path) -> list[str]:
    """The same events, matchers and options as ours, with another command."""
    hooks = hook_settings(Path("unused"), installed=False)
    for groups in hooks.values():
        for group in groups:
            for hook in group["hooks"]:
                hook["command"] = command
    file.write_text(json.dumps({"hooks": hooks}))
    return [*CLAUDE, "--settings", str(file)]


def _step_times(rig: Rig, argv: list[str], files: list[Path], tag: str) -> list[float]:
    """Each is the mean of a Write and a shell step: a median of the two kinds mixed would jump."""
    written = [file.with_name(f"{tag}_{file.name}") for file in files]
    for file, new in zip(files, written, strict=True):
        rig.model.script.append(Write(str(new.relative_to(rig.project)), f"NAME = '{new.stem}'\n"))
        rig.model.script.append(Shell(f"echo '# {tag}' >> {file.relative_to(rig.project)}"))
    rig.model.script.append(Say("Finished."))
    first, arrivals = len(rig.model.requests) + 1, []
    os.sync()
    with tempfile.TemporaryFile("w+") as output:
        process = rig.start(argv, stdout=output, stderr=output)
        try:
            for number in range(first, first + 2 * len(files) + 1, 2):
                rig.model.wait_for(number, timeout=120)
                arrivals.append(time.perf_counter())
            done = process.wait(300) == 0 and all(new.exists() for new in written)
        except TimeoutError:
            done = False
        if not (done and all(file.read_text().endswith(f"# {tag}\n") for file in files)):
            output.seek(0)
            raise RuntimeError(f"{shlex.join(argv)} did not do its steps:\n{output.read()}")
    # The first pair also pays for starting the agent's shell.
    return [(arrivals[n] - arrivals[n - 1]) / 2 for n in range(2, len(arrivals))]


def run(folder: Path) -> list[Result]:
    try:
        rig = Rig()
    except RigError as error:
        raise Skipped(error) from None
    python = shlex.join([sys.executable, "-I", "-S", "-c", "import sys; sys.stdin.buffer.read()"])
    supervised = [sys.executable, "-m", "stepwatch", "run", "--headless", "--check", "true", "--"]
    sides = {
        "ours": [*supervised, *CLAUDE],
        "checked": [*supervised, *CLAUDE],
        "python": _with_hooks(f"exec {python}", folder / "python.json"),
        "true": _with_hooks("true", folder / "true.json"),
        "none": CLAUDE,
    }
    times = defaultdict(list)
    with rig:
        kept = ("STEPWATCH_HOME", "PYTHONPATH")
        rig.env |= {name: os.environ[name] for name in kept if name in os.environ}
        files = generate(rig.project, FILES)[:: FILES // (PAIRS + 1)][: PAIRS + 1]
        for number in range(ROUNDS):
            for side in shuffled(sides):
                when = "background" if side == "checked" else "on_request"
                (rig.project / "stepwatch.toml").write_text(
                    f'when = "{when}"\nlimits.unverified = 0\n'
                )
                times[side] += _step_times(rig, sides[side], files, f"{side}{number}")
    took = {side: median(samples) for side, samples in times.items()}
    return [
        Result("agent's step / idle Python hooks", took["ours"], took["python"], 1.3),
        Result("  with checks in the background", took["checked"], took["python"]),
        Result("agent's step / hooks that are `true`", took["ours"], took["true"]),
        Result("agent's step / no hooks", took["ours"], took["none"]),
    ]
