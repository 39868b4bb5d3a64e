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
_WRAPPERS_THAT_KEEP_PATH = (
    *("arch", "caffeinate", "chrt", "env", "gstdbuf", "gtimeout", "ionice", "nice", "nohup"),
    *("prlimit", "stdbuf", "taskset", "time", "timeout", "xvfb-run"),
)


def hooked(argv: Sequence[str], start: int, setup: RunSetup) -> Launch:
    """Gives the user's command with stepwatch's code loaded into its Python.

    Where that Python is known it runs a launcher, since pipx makes its scripts ignore PYTHONPATH.
    Any other finds a `sitecustomize` on that path.
    """
    folder = setup.folder / "python"
    folder.mkdir(exist_ok=True)

    def write(name: str, function: str) -> Path:
        log = setup.folder / LOG
        code = boot_call(function, mode="run", socket=setup.socket, folder=folder, log=log)
        replace_file(folder / name, f"{code}\n".encode())
        return folder / name

    records = [output_of(argv[start:], os.environ, Path.cwd())]
    parts = _around_launcher(argv, start)
    if parts:
        before, after = parts
        launcher = str(write("launcher.py", "as_launcher"))
        return Launch([*before, launcher, *after], records=records)
    write("sitecustomize.py", "as_sitecustomize")
    entries = filter(None, [str(folder), os.environ.get("PYTHONPATH")])
    added = {"PYTHONPATH": os.pathsep.join(entries)}
    require_passed_on(argv[:start], added)
    return Launch(list(argv), added, records)


def _around_launcher(argv: Sequence[str], start: int) -> tuple[list[str], list[str]] | None:
    """Gives the words before and after the launcher, or None if the Python is not known."""
    before, program, flags = list(argv[: start - 1]), argv[start - 1], list(argv[start:])
    if before[-1:] == ["-m"] and any(map(is_python, before)):
        return before[:-1], ["-m", program, *flags]
    if before and is_python(before[-1]) and before[-2:-1] not in (["-p"], ["--python"]):
        return before, [program, *flags]
    wrappers = [word for word in before if shutil.which(word) or word.startswith("PATH=")]
    if any(os.path.basename(word) not in _WRAPPERS_THAT_KEEP_PATH for word in wrappers):
        return None
    script = shutil.which(program)
    if not script:
        return None
    python = interpreter(script)
    if not python:
        return None
    return [*before, *python], [script, *flags]
