"""Where Python environments lie, and where each keeps its packages."""

import base64
import hashlib
import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from stepwatch import system
from stepwatch.ecosystems.reading import distinct, entries

_RECORD_ENDINGS = (".dist-info", ".egg-info", ".egg-link", ".egg", ".pth")
# Last by its name, so that the editable installs are in place when it runs.
_HOOK = "zzzz_stepwatch.pth"
_HOOK_TEXT = (
    "import os, sys; folder = os.path.join(os.environ.get('STEPWATCH_PROBES', ''), 'python'); "
    "os.path.isabs(folder) and os.path.isdir(folder) and "
    "(sys.path.insert(0, folder), __import__('stepwatch_probes'), sys.path.remove(folder))\n"
)


def is_environment(folder: Path) -> bool:
    return os.path.isfile(folder / "pyvenv.cfg") or os.path.isdir(folder / "conda-meta")


def environments_in(folder: Path) -> list[Path]:
    """Gives a folder of dependencies if it is an environment, or else those that tox has in it."""
    if is_environment(folder):
        return [folder]
    if folder.name not in (".tox", ".nox", ".pixi"):
        return []
    inside = (Path(entry) for home in (folder, folder / "envs") for entry in entries(home))
    return sorted(filter(is_environment, inside))


def site_folders(environment: Path) -> list[Path]:
    """Gives an environment's `site-packages` folders."""
    libraries = (entry for name in ("lib", "lib64") for entry in entries(environment / name))
    sites = (Path(entry, "site-packages") for entry in libraries if entry.name.startswith("py"))
    return distinct(sorted(site for site in sites if os.path.isdir(site)))


def install_records(site: Path) -> list[Path]:
    """Gives the file or folder that records each install in a `site-packages`."""
    found = (Path(entry) for entry in entries(site) if entry.name.endswith(_RECORD_ENDINGS))
    return sorted(path / "RECORD" if path.suffix == ".dist-info" else path for path in found)


def _named_by_variables(root: Path, *variables: str) -> list[Path]:
    values = filter(None, map(os.environ.get, variables))
    return [Path(os.path.normpath(root / value)) for value in values]


def chosen_environments(root: Path) -> list[Path]:
    """Gives the virtual environments that variables name."""
    named = _named_by_variables(root, "VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT")
    return sorted({folder for folder in named if (folder / "pyvenv.cfg").is_file()})


def active_environments(root: Path) -> list[Path]:
    """Gives those that a check may use although no file of the project names them."""
    found = _named_by_variables(root, "VIRTUAL_ENV", "CONDA_PREFIX", "UV_PROJECT_ENVIRONMENT")
    for program in filter(None, map(shutil.which, ("python", "python3", "pytest"))):
        found.append(Path(os.path.normpath(Path(program).absolute().parent.parent)))
    return distinct(filter(is_environment, [*found, *managed_environments(root)]))


def managed_environments(root: Path) -> Iterator[Path]:
    """Yields those of Poetry and Pipenv, which lie elsewhere under a hash of the project's path."""
    for store, hashed in ((poetry_store(), root), (pipenv_store(), root / "Pipfile")):
        mark = f"-{path_digest(hashed)}"
        yield from sorted(Path(entry) for entry in entries(store) if mark in entry.name)


def path_digest(path: Path) -> str:
    """Gives the hash by which Poetry and Pipenv name a project's environment."""
    return base64.urlsafe_b64encode(hashlib.sha256(os.fsencode(path)).digest()).decode()[:8]


def poetry_store() -> Path:
    """Gives the folder of all of Poetry's environments."""
    cache = os.environ.get("POETRY_CACHE_DIR") or system.cache_folder() / "pypoetry"
    return Path(os.environ.get("POETRY_VIRTUALENVS_PATH") or f"{cache}/virtualenvs")


def pipenv_store() -> Path:
    """Gives the folder of all of Pipenv's environments."""
    data = os.environ.get("XDG_DATA_HOME") or "~/.local/share"
    return Path(os.path.expanduser(os.environ.get("WORKON_HOME") or f"{data}/virtualenvs"))


def shared_installs() -> list[Path]:
    """Gives where `pip install` writes when the Python on PATH belongs to no environment."""
    found = site_folders(Path(os.path.expanduser("~/.local")))
    for program in filter(None, map(shutil.which, ("python", "python3"))):
        folder = Path(program).absolute().parent
        if folder.name == "shims":  # pyenv, asdf or mise
            found += [folder.with_name("versions"), folder.with_name("installs") / "python"]
        elif not is_environment(folder.parent):
            found += site_folders(Path(program).resolve().parent.parent)
            found += Path("/usr/local/lib").glob("python3*/dist-packages")
    return [folder for folder in found if os.access(folder, os.W_OK)]


def add_hook(folder: Path) -> None:
    """Has an environment load the probes under `python -I` too. It must not be the user's own."""
    for environment in environments_in(folder):
        for site in site_folders(environment):
            if site.resolve().is_relative_to(environment.resolve()):
                with suppress(OSError):  # It is read-only, or another user's.
                    (site / _HOOK).write_text(_HOOK_TEXT)
