"""The command that starts Python with a project's dependencies."""

import base64
import hashlib
import os
from collections.abc import Iterator
from pathlib import Path

import platformdirs

from stepwatch.ecosystems.detect.files import has, listing, read_text
from stepwatch.ecosystems.detect.tasks import argument, installed

_VENVS = (".venv", "venv", "env", ".env")
_MANAGERS = {
    "uv.lock": "uv run --no-sync",  # A sync would write to the user's environment.
    "poetry.lock": "poetry run",
    "pdm.lock": "pdm run",
    "Pipfile": "pipenv run",
}


def own_python(folder: Path, root: Path) -> str | None:
    """The project's own environment, as seen from `folder`; None if it has none."""
    venvs = [place / name / "bin/python" for place in (folder, root) for name in _VENVS]
    for python in (*venvs, *_managed(folder)):
        if os.path.isfile(python):
            inside = python.is_relative_to(root)
            return argument(Path(os.path.relpath(python, folder)) if inside else python)
    for marker, command in _MANAGERS.items():
        if has(folder, marker) and installed(command.split()[0]):
            return f"{command} python"
    return None


def system_python() -> str:
    return "python3" if installed("python3") and not installed("python") else "python"


def _managed(folder: Path) -> Iterator[Path]:
    """These tools find an environment by the project's path, so in a copy they would miss it."""
    if chosen := read_text(folder / ".pdm-python").strip():
        yield folder / chosen
    if has(folder, "pyproject.toml"):
        yield from (venv / "bin/python" for venv in _poetry(folder))
    if has(folder, "Pipfile"):
        data = os.environ.get("XDG_DATA_HOME") or "~/.local/share"
        home = os.path.expanduser(os.environ.get("WORKON_HOME") or f"{data}/virtualenvs")
        for entry in listing(Path(home)):
            if read_text(Path(entry, ".project")).strip() == str(folder):
                yield Path(entry, "bin/python")


def _poetry(folder: Path) -> list[Path]:
    """Poetry names an environment `NAME-HASH-pyX.Y`. The one that is active comes first."""
    cache = os.environ.get("POETRY_CACHE_DIR") or platformdirs.user_cache_dir("pypoetry")
    home = Path(os.environ.get("POETRY_VIRTUALENVS_PATH") or f"{cache}/virtualenvs")
    digest = base64.urlsafe_b64encode(hashlib.sha256(os.fsencode(folder)).digest())[:8].decode()
    venvs = [Path(entry) for entry in listing(home) if f"-{digest}-py" in entry.name]
    active = read_text(home / "envs.toml").partition(f"-{digest}")[2].partition("[")[0]
    return sorted(venvs, key=lambda venv: f'"{venv.name.rpartition("-py")[2]}"' not in active)
