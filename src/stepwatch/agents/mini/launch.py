"""Starts mini-swe-agent with stepwatch inside it. Its own flags stay as they are."""

import os
import shutil
from collections.abc import Sequence
from pathlib import Path

from stepwatch.agents.agent import Launch, RunSetup
from stepwatch.agents.environment import require_passed_on
from stepwatch.agents.mini.interpreter import interpreter, is_python
from stepwatch.agents.mini.sessions import output_of
from stepwatch.agents.mini.startup import boot_call
from stepwatch.files import replace_file

LOG = "mini-messages.jsonl"
_KEEP_THE_PATH = (
    *("arch", "caffeinate", "chrt", "env", "gstdbuf", "gtimeout", "ionice", "nice", "nohup"),
    *("prlimit", "stdbuf", "taskset", "time", "timeout", "xvfb-run"),
)


def hooked(argv: Sequence[str], start: int, setup: RunSetup) -> Launch:
    """A launcher where the Python is known, since pipx makes its scripts ignore PYTHONPATH."""
    folder = setup.folder / "python"
    folder.mkdir(exist_ok=True)

    def write(name: str, function: str) -> Path:
        log = setup.folder / LOG
        code = boot_call(function, mode="run", socket=setup.socket, folder=folder, log=log)
        replace_file(folder / name, f"{code}\n".encode())
        return folder / name

    records = [output_of(argv[start:], os.environ, Path.cwd())]
    if parts := _around_launcher(argv, start):
        launcher = str(write("launcher.py", "as_launcher"))
        return Launch([*parts[0], launcher, *parts[1]], records=records)
    write("sitecustomize.py", "as_sitecustomize")
    entries = filter(None, [str(folder), os.environ.get("PYTHONPATH")])
    added = {"PYTHONPATH": os.pathsep.join(entries)}
    require_passed_on(argv[:start], added)
    return Launch(list(argv), added, records)


def _around_launcher(argv: Sequence[str], start: int) -> tuple[list[str], list[str]] | None:
    before, program, flags = list(argv[: start - 1]), argv[start - 1], list(argv[start:])
    if before[-1:] == ["-m"] and any(map(is_python, before)):
        return before[:-1], ["-m", program, *flags]
    if before and is_python(before[-1]) and before[-2:-1] not in (["-p"], ["--python"]):
        return before, [program, *flags]
    wrappers = [word for word in before if shutil.which(word) or word.startswith("PATH=")]
    if any(os.path.basename(word) not in _KEEP_THE_PATH for word in wrappers):
        return None
    script = shutil.which(program)
    python = interpreter(script) if script else []
    return ([*before, *python], [script, *flags]) if script and python else None
