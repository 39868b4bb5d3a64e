"""Where a project's dependencies are installed: in it, above it in its repo, or elsewhere."""

import base64
import hashlib
import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from stepwatch import system
from stepwatch.ecosystems.dependencies.writes import entries
from stepwatch.store.repo import Repo

_DEEPEST, _MOST_FOLDERS = 3, 400
_NOT_SOURCES = {"__pycache__", "target", "vendor", "dist", "build"}


class Installed(NamedTuple):
    environments: list[Path]
    node_modules: list[Path]


def installed(root: Path) -> Installed:
    """It looks only a few folders deep, since it is asked often."""
    environments, modules, homes = [], [], [(root, 0)]
    for home, depth in homes:
        for entry in sorted(entries(home), key=lambda entry: entry.name):
            if not os.path.isdir(entry):
                continue
            if entry.name == "node_modules":
                modules.append(Path(entry))
            elif os.path.exists(f"{entry.path}/pyvenv.cfg"):
                environments.append(Path(entry))
            elif depth < _DEEPEST and len(homes) < _MOST_FOLDERS and _may_hold_sources(entry):
                homes.append((Path(entry), depth + 1))
    modules += [home / "node_modules" for home in above(root) if (home / "node_modules").is_dir()]
    environments += [home / ".venv" for home in above(root) if is_environment(home / ".venv")]
    return Installed(_distinct([*environments, *active_environments(root)]), _distinct(modules))


def _may_hold_sources(entry: os.DirEntry[str]) -> bool:
    return not (entry.name.startswith(".") or entry.name in _NOT_SOURCES or entry.is_symlink())


def _distinct(folders: list[Path]) -> list[Path]:
    first: dict[str, Path] = {}
    for folder in folders:
        first.setdefault(os.path.realpath(folder), folder)
    return list(first.values())


def above(root: Path) -> list[Path]:
    """The folders above a project that belong to the same repo, nearest first."""
    repo = Repo.around(root)
    return [home for home in root.parents if repo and home.is_relative_to(repo.top)]


def is_environment(folder: Path) -> bool:
    return os.path.isfile(folder / "pyvenv.cfg") or os.path.isdir(folder / "conda-meta")


def site_folders(environment: Path) -> list[Path]:
    libraries = (entry for name in ("lib", "lib64") for entry in entries(environment / name))
    sites = (Path(e.path, "site-packages") for e in libraries if e.name.startswith("py"))
    return _distinct(sorted(site for site in sites if os.path.isdir(site)))


def active_environments(root: Path) -> list[Path]:
    """Those that a check may use although no file of the project names them."""
    names = "VIRTUAL_ENV", "CONDA_PREFIX", "UV_PROJECT_ENVIRONMENT"
    found = [root / os.environ[name] for name in names if os.environ.get(name)]
    programs = filter(None, map(shutil.which, ("python", "python3", "pytest")))
    found += [Path(program).absolute().parent.parent for program in programs]
    found = [Path(os.path.normpath(folder)) for folder in found]
    return _distinct(
        [folder for folder in (*found, *managed_environments(root)) if is_environment(folder)]
    )


def managed_environments(root: Path) -> Iterator[Path]:
    """Poetry and Pipenv keep theirs in the home folder, under a hash of the project's path."""
    home, env = Path(os.path.expanduser("~")), os.environ
    poetry = Path(env.get("POETRY_CACHE_DIR") or system.cache_folder() / "pypoetry") / "virtualenvs"
    pipenv = Path(env.get("XDG_DATA_HOME") or home / ".local/share") / "virtualenvs"
    for store, hashed in (
        (env.get("POETRY_VIRTUALENVS_PATH") or poetry, root),
        (env.get("WORKON_HOME") or pipenv, root / "Pipfile"),
    ):
        mark = base64.urlsafe_b64encode(hashlib.sha256(os.fsencode(hashed)).digest()).decode()[:8]
        yield from sorted(Path(entry) for entry in entries(store) if f"-{mark}" in entry.name)
