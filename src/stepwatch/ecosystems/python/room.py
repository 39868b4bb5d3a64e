"""What Python needs in a copy: its probes, and environments that lead to the copy."""

import os
import re
import shlex
from collections.abc import Callable, Iterable
from pathlib import Path
from types import MappingProxyType

from stepwatch.ecosystems.path_map import PathMap
from stepwatch.ecosystems.project_copy import OwnInstalls, ProjectCopy, RoomSupport
from stepwatch.ecosystems.python import environments
from stepwatch.ecosystems.python.installs import find_installs
from stepwatch.ecosystems.python.interpreter import own_environment, own_python, system_python
from stepwatch.ecosystems.python.layer import path_with_layers
from stepwatch.ecosystems.python.names import NAMES
from stepwatch.ecosystems.python.reinstalling import PythonInstalls
from stepwatch.ecosystems.reading import entries, text_of
from stepwatch.ecosystems.tasks import is_installed

PROBES = Path(__file__).with_name("probes")
_SHEBANG = re.compile(rb"#!(/\S+/python[\w.]*)\n")
_EDITABLE = re.compile(rb"/site-packages/(?:[^/]+\.(?:pth|egg-link)|_[^/]*editable[^/]*\.py)\Z")
_SCRIPT = re.compile(rb"/bin/[^/]+\Z")
_FROM_HERE = "(lambda p: p.normpath(p.join(p.dirname(__file__), {!r})))(__import__('os').path)"
_COMES_WITH_ANY_ENVIRONMENT = re.compile(
    r"pip\b|setuptools|pkg_resources|_?distutils|_virtualenv|__"
)
_USUAL_PLACES = (".virtualenvs", ".venvs", ".local/share/virtualenvs", ".pyenv/versions")
_TASK_FILES = ("Makefile", "GNUmakefile", "justfile", "Taskfile.yml", "stepwatch.toml", ".env")


class PythonSupport(RoomSupport):
    variables = MappingProxyType({"PYTHONUNBUFFERED": "1"})
    search_paths = ("PYTHONPATH",)

    def chosen_folders(self, root: Path) -> list[Path]:
        return environments.chosen_environments(root)

    def managed_folders(self, root: Path) -> Iterable[Path]:
        return environments.managed_environments(root)

    def shared_folders(self) -> list[Path]:
        return environments.shared_installs()

    def named_folders(self, copy: ProjectCopy) -> list[Path]:
        home = Path(os.path.expanduser("~"))
        found = [home / name for name in _USUAL_PLACES]
        found += map(Path, text_of(home / ".conda/environments.txt").splitlines())
        for name in _TASK_FILES:
            text = os.fsdecode(copy.read(name.encode()))
            text = re.sub(r"\$[({]?HOME[)}]?|~(?=/)", lambda _: str(home), text)
            for path in map(Path, re.findall(r"""(?<![\w.)}])/[^\s'"=:;]+""", text)):
                found += filter(environments.is_environment, (path, *path.parents))
        return [folder for folder in found if folder.is_absolute() and folder.is_dir()]

    def add_probe(self, folder: Path) -> None:
        environments.add_hook(folder)

    def may_name_project(self, file: bytes) -> bool:
        return bool(_EDITABLE.search(file) or _SCRIPT.search(file))

    def repoint(self, text: bytes, file: bytes, paths: PathMap) -> bytes:
        if b"\0" in text or not any(original in text for original, _ in paths.folders):
            return text
        if file.endswith((b".pth", b".egg-link")):
            text = b"\n".join(paths.relative(line, file) for line in text.split(b"\n"))
        elif _EDITABLE.search(file):
            text = _with_relative_strings(text, file, paths)
        else:
            text = _with_relative_shebang(text, file, paths)
        originals = b"|".join(re.escape(original) for original, _ in paths.folders)
        named = rb"(?<![\w./-])(%s)[\w./-]*" % originals
        return re.sub(named, lambda found: paths.path(found[0]), text)

    def own_installs(self, copy: ProjectCopy) -> OwnInstalls | None:
        installs = find_installs(copy)
        return PythonInstalls(installs, copy) if installs else None

    def unset_dependencies(self, env: dict[str, str], leads_in: Callable[[str], bool]) -> None:
        for name in ("VIRTUAL_ENV", "VIRTUAL_ENV_PROMPT", "UV_NO_SYNC"):
            env.pop(name, None)
        for name in ("UV_PROJECT_ENVIRONMENT", "CONDA_PREFIX"):
            if leads_in(env.get(name, "")):
                del env[name]

    def set_variables(self, env: dict[str, str], copy: ProjectCopy) -> None:
        env.pop("PYTHONPYCACHEPREFIX", None)  # Bytecode there would outlive its source.
        if not copy.is_fresh and _has_environment(env, copy):
            env["UV_NO_SYNC"] = "1"
        if not copy.is_fresh and not copy.is_for_container:
            _activate_own_environment(env, copy)
        if copy.in_namespace:
            return
        if copy.is_fresh:
            env["POETRY_VIRTUALENVS_PATH"] = env["WORKON_HOME"] = str(copy.scratch)
        search_path = str(PROBES / "python"), env.get("PYTHONPATH")
        env["PYTHONPATH"] = os.pathsep.join(filter(None, search_path))
        if not copy.is_for_container and _has_package(copy):
            env["PATH"] = path_with_layers(env, copy)

    def extension_command(self, library: Path, home: Path, root: Path, check: str) -> str:
        if library.suffix == ".so" and (home / "setup.py").is_file():
            return f"{_python_of(check, home, root)} setup.py -q build_ext --inplace"
        return ""


def _activate_own_environment(env: dict[str, str], copy: ProjectCopy) -> None:
    """Puts the project's environment first on PATH, for scripts, unless another is active."""
    is_active = env.get("VIRTUAL_ENV") or env.get("CONDA_DEFAULT_ENV", "base") != "base"
    own = None if is_active else own_environment(copy.project, copy.project)
    if own and _can_run_tests(own, copy):
        env["VIRTUAL_ENV"] = os.fsdecode(copy.paths.path(os.fsencode(own)))
        env["PATH"] = os.pathsep.join((f"{env['VIRTUAL_ENV']}/bin", env.get("PATH", os.defpath)))


def _can_run_tests(environment: Path, copy: ProjectCopy) -> bool:
    """Whether an environment is in use: it has packages, and the runner if that is on PATH."""
    names = {
        entry.name for site in environments.site_folders(environment) for entry in entries(site)
    }
    if all(map(_COMES_WITH_ANY_ENVIRONMENT.match, names)):
        return False
    calls_pytest = any(b"-m pytest" in copy.read(name.encode()) for name in _TASK_FILES)
    return "pytest" in names or not (calls_pytest and is_installed("pytest"))


def _has_environment(env: dict[str, str], copy: ProjectCopy) -> bool:
    """Whether uv would find an installed environment, which it must then leave as it is."""
    if any(map(environments.is_environment, copy.dependency_folders)):
        return True
    return bool(
        env.get("UV_PROJECT_ENVIRONMENT") and environments.chosen_environments(copy.project)
    )


def _has_package(copy: ProjectCopy) -> bool:
    """Whether a check may well install something with pip."""
    names = (os.fsdecode(os.path.basename(path)) for path in copy.manifests())
    return copy.has_file(b"setup.py") or any(re.fullmatch(NAMES.manifests, name) for name in names)


def _python_of(check: str, home: Path, root: Path) -> str:
    """Gives the Python that a check's command runs its tests with."""
    own = own_python(home, root)
    if own is None:
        return system_python()
    is_a_path = own.endswith("/python")
    if is_a_path or own.split()[0] in check:
        return own
    return system_python()


def _with_relative_strings(code: bytes, file: bytes, paths: PathMap) -> bytes:
    """Has the finder of an editable install work out its paths from its own place."""

    def from_here(literal: re.Match[bytes]) -> bytes:
        relative = paths.relative(literal[2], file)
        if relative == literal[2]:
            return literal[0]
        return _FROM_HERE.format(os.fsdecode(relative)).encode()

    return re.sub(rb"""(?<!\w)(['"])(/[^'"\\\n]*)\1""", from_here, code)


def _with_relative_shebang(script: bytes, file: bytes, paths: PathMap) -> bytes:
    """Has a script start the copy of its Python, wherever both are mounted."""
    line = _SHEBANG.match(script)
    if not line or paths.path(line[1]) == line[1]:
        return script
    python = shlex.quote(os.fsdecode(paths.relative(line[1], file)))
    start = f"#!/bin/sh\n'''exec' \"$(dirname -- \"$0\")\"/{python} \"$0\" \"$@\"\n' '''\n"
    return os.fsencode(start) + script[line.end() :]
