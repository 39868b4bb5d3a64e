"""Hooks for a `mini` that is started by hand: a .pth file beside its package.

Its .env is read too late to load code, and any `-c` sets its default config aside.
"""

import os
import shutil
import subprocess
from collections.abc import Iterable
from pathlib import Path

from stepwatch.agents.hook_command import RUN_VARIABLE
from stepwatch.agents.mini.interpreter import python_of
from stepwatch.agents.mini.startup import BOOT, boot_call
from stepwatch.errors import StepwatchError
from stepwatch.files import replace_file
from stepwatch.store.project import Project

_PRINT_PACKAGES_FOLDER = """
import importlib.metadata, os, sys
folder = importlib.metadata.distribution("mini-swe-agent").locate_file("")
sys.stdout.buffer.write(b"\\0" + os.fsencode(folder))
"""


def _record(project: Project) -> Path:
    """Gives the file that names the installed .pth file."""
    return project.state / "mini-hooks"


def installed(project: Project) -> Path | None:
    """Gives the project's .pth file, if it is installed."""
    try:
        file = Path(os.fsdecode(_record(project).read_bytes()))
    except OSError:
        return None
    return file if file.name == _name(project) and file.is_file() else None


def _name(project: Project) -> str:
    return f"stepwatch-{project.state.name}.pth"


def install(project: Project, running: Iterable[str]) -> Path:
    """Writes the project's .pth file, and gives its path.

    `running` are the Pythons of the agents at work in the project, which come before PATH's.
    """
    file = _packages(running) / _name(project)
    before = installed(project)
    # Every program of that Python reads the line, and it must outlive stepwatch in silence.
    tests = (
        "'mini' in ' '.join(sys.orig_argv)",
        f"{RUN_VARIABLE!a} not in os.environ",
        f"os.path.isfile({str(BOOT)!a})",
        boot_call("as_installed", mode="installed", socket=project.socket, root=project.root),
    )
    try:
        replace_file(file, f"import os, sys; {' and '.join(tests)}\n".encode(), 0o644)
        if before and before != file:
            before.unlink()
        replace_file(_record(project), os.fsencode(file))
    except OSError as error:
        raise StepwatchError(
            f"cannot write {file}: {error.strerror}",
            "use `stepwatch run -- mini`, which needs no install",
        ) from None
    return file


def remove(project: Project) -> Path | None:
    try:
        file = installed(project)
        if file:
            file.unlink()
        _record(project).unlink(missing_ok=True)
    except OSError as error:
        cause = f"cannot remove {error.filename}: {error.strerror}"
        raise StepwatchError(cause, "check its owner") from None
    return file


def _packages(running: Iterable[str]) -> Path:
    """Finds the folder of packages in the first Python that has mini-swe-agent."""
    scripts = filter(None, map(shutil.which, ("mini", "mini-swe-agent")))
    for python in dict.fromkeys([*running, *map(python_of, scripts), "python3"]):
        try:
            done = subprocess.run(
                [python, "-E", "-c", _PRINT_PACKAGES_FOLDER],
                cwd="/",
                capture_output=True,
                timeout=30,
                check=True,
            )
        except (OSError, subprocess.SubprocessError):
            continue
        return Path(os.fsdecode(done.stdout.rpartition(b"\0")[2]))
    raise StepwatchError(
        "found no Python that has mini-swe-agent in it",
        "put `mini` on your PATH, or start it here first; `stepwatch run` needs no install",
    )
