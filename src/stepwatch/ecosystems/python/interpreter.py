"""The command that starts Python with a project's dependencies."""

import os
from collections.abc import Iterator
from pathlib import Path

from stepwatch.ecosystems.python.environments import (
    is_environment,
    path_digest,
    pipenv_store,
    poetry_store,
)
from stepwatch.ecosystems.python.tox import test_environments
from stepwatch.ecosystems.reading import (
    has,
    text_of,
)
from stepwatch.ecosystems.searching import listing
from stepwatch.ecosystems.tasks import argument, is_installed

_VENVS = (".venv", "venv", "env", ".env")
_MANAGERS = {
    "uv.lock": "uv run --no-sync",  # A sync would write to the user's environment.
    "poetry.lock": "poetry run",
    "pdm.lock": "pdm run",
    "Pipfile": "pipenv run",
}


def own_python(folder: Path, root: Path) -> str | None:
    """Gives the command for the project's own environment, as seen from `folder`, if it has one."""
    python = _own_interpreter(folder, root)
    if python:
        if python.is_relative_to(root):
            return argument(Path(os.path.relpath(python, folder)))
        return argument(python)
    for marker, command in _MANAGERS.items():
        if has(folder, marker) and is_installed(command.split()[0]):
            return f"{command} python"
    return None


def own_environment(folder: Path, root: Path) -> Path | None:
    """Gives the folder of the project's own environment, whether or not that is activated."""
    python = _own_interpreter(folder, root)
    return python.parent.parent if python and is_environment(python.parent.parent) else None


def _own_interpreter(folder: Path, root: Path) -> Path | None:
    """Gives the first that can run the tests. One for editing alone may stand beside tox's."""
    venvs = [place / name / "bin/python" for place in (folder, root) for name in _VENVS]
    for_tests = [environment / "bin/python" for environment in test_environments(folder)]
    found = list(filter(os.path.isfile, (*venvs, *_managed(folder), *for_tests)))
    with_pytest = (python for python in found if has(python.parent, "pytest"))
    return next(with_pytest, found[0]) if found else None


def system_python() -> str:
    return "python3" if is_installed("python3") and not is_installed("python") else "python"


def _managed(folder: Path) -> Iterator[Path]:
    """Yields the Pythons that a tool finds by the project's path, and would miss in a copy."""
    chosen = text_of(folder / ".pdm-python").strip()
    if chosen:
        yield folder / chosen
    if has(folder, "pyproject.toml"):
        yield from (venv / "bin/python" for venv in _poetry(folder))
    if has(folder, "Pipfile"):
        for entry in listing(pipenv_store()):
            if text_of(Path(entry, ".project")).strip() == str(folder):
                yield Path(entry, "bin/python")


def _poetry(folder: Path) -> list[Path]:
    """Gives Poetry's environments, which it names `NAME-HASH-pyX.Y`. The active one is first."""
    home = poetry_store()
    digest = path_digest(folder)
    venvs = [Path(entry) for entry in listing(home) if f"-{digest}-py" in entry.name]
    active = text_of(home / "envs.toml").partition(f"-{digest}")[2].partition("[")[0]
    return sorted(venvs, key=lambda venv: f'"{venv.name.rpartition("-py")[2]}"' not in active)
