"""Python environments in a room: the probes' way in, and those that lie outside the project."""

import os
import re
import shutil
from contextlib import suppress
from pathlib import Path

from stepwatch.cleanroom.copying.plan import Plan
from stepwatch.ecosystems.dependencies.places import is_environment, site_folders
from stepwatch.ecosystems.reading import text_of

_USUAL_PLACES = (".virtualenvs", ".venvs", ".local/share/virtualenvs", ".pyenv/versions")
_TASK_FILES = (
    b"Makefile",
    b"GNUmakefile",
    b"justfile",
    b"Taskfile.yml",
    b"stepwatch.toml",
    b".env",
)
# Last by its name, so that the editable installs are in place when it runs.
_HOOK = "zzzz_stepwatch.pth"
_HOOK_TEXT = (
    "import os, sys; folder = os.path.join(os.environ.get('STEPWATCH_PROBES', ''), 'python'); "
    "os.path.isabs(folder) and os.path.isdir(folder) and "
    "(sys.path.insert(0, folder), __import__('stepwatch_probes'), sys.path.remove(folder))\n"
)


def add_hook(environment: Path) -> None:
    """Loads the probes under `python -I` too. Only ever for a copy or an overlay."""
    if is_environment(environment):
        for site in site_folders(environment):
            if site.resolve().is_relative_to(environment.resolve()):
                with suppress(OSError):  # It is read-only, or another user's.
                    (site / _HOOK).write_text(_HOOK_TEXT)


def chosen_environments(root: Path) -> list[Path]:
    """Those that variables name, which a copy can so stand in for."""
    names = "VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT"
    found = {Path(os.path.normpath(root / os.environ[n])) for n in names if os.environ.get(n)}
    return sorted(folder for folder in found if (folder / "pyvenv.cfg").is_file())


def shared_installs() -> list[Path]:
    """Where `pip install` writes when the Python on PATH belongs to no environment."""
    found = site_folders(Path(os.path.expanduser("~/.local")))
    for program in filter(None, map(shutil.which, ("python", "python3"))):
        folder = Path(program).absolute().parent
        if folder.name == "shims":  # pyenv, asdf or mise
            found += [folder.with_name("versions"), folder.with_name("installs") / "python"]
        elif not is_environment(folder.parent):
            found += site_folders(Path(program).resolve().parent.parent)
            found += Path("/usr/local/lib").glob("python3*/dist-packages")
    return [folder for folder in found if os.access(folder, os.W_OK)]


def other_environments(plan: Plan) -> list[Path]:
    """Gives those that a check may name by their path: in the usual places, or in a task file."""
    home = Path(os.path.expanduser("~"))
    found = [home / name for name in _USUAL_PLACES]
    found += map(Path, text_of(home / ".conda/environments.txt").splitlines())
    for entry in filter(None, map(plan.file, _TASK_FILES)):
        text = re.sub(
            r"\$[({]?HOME[)}]?|~(?=/)", lambda _: str(home), os.fsdecode(plan.data(entry))
        )
        named = map(Path, re.findall(r"""(?<![\w.)}])/[^\s'"=:;]+""", text))
        found += [each for path in named for each in (path, *path.parents) if is_environment(each)]
    return [folder for folder in found if folder.is_absolute() and folder.is_dir()]
