"""A Python environment of the room's own, laid over one that a check finds on PATH.

It imports all that the user's has, and takes all that a check installs. Without it, `pip install
-e .` in a plain copy would point the user's own conda, pyenv or system Python at that copy. To copy
such an environment whole could take gigabytes, and some cannot be moved at all.
"""

import os
import re
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path

import msgspec

from stepwatch.ecosystems.project_copy import ProjectCopy
from stepwatch.ecosystems.python.environments import add_hook
from stepwatch.files import read_small

_QUESTION = """
import json, os, site, sys, sysconfig
uses_user_site = bool(site.ENABLE_USER_SITE)
print(json.dumps({
    "program": sys.executable,
    "base": os.path.realpath(getattr(sys, "_base_executable", sys.executable)),
    "prefix": sys.prefix,
    "version": "%d.%d" % sys.version_info[:2],
    "scripts": sysconfig.get_path("scripts"),
    "sites": site.getsitepackages() if sys.prefix != sys.base_prefix else [],
    "sees_system": uses_user_site or sys.prefix == sys.base_prefix,
}))
"""
_SHEBANG = re.compile(rb"#!\s*(/\S*/python[\d.]*)[ \t]*\n")
_SHARED = ("share", "etc", "include", "ssl")
"""Where packages, those of conda above all, look for their data under `sys.prefix`."""


class _Python(msgspec.Struct):
    program: str
    base: str
    prefix: str
    version: str
    scripts: str
    sites: list[str]
    sees_system: bool


def path_with_layers(env: dict[str, str], copy: ProjectCopy) -> str:
    """Gives PATH with a layer in front of each Python from outside the room."""
    path = env.get("PATH", "")
    folders = path.split(os.pathsep)
    found = (shutil.which(name, path=path) for name in ("python3", "python"))
    by_place = {Path(program).parent: program for program in found if program}
    for number, (place, program) in enumerate(by_place.items()):
        if place.is_relative_to(copy.room_folder) or not place.is_absolute():
            continue
        python = _ask(program, env, copy.tree)
        if python and not Path(python.prefix).is_relative_to(copy.room_folder):
            layer = copy.scratch / f"python-{number}"
            names = [name for name in ("python", "python3") if (place / name).exists()]
            _make_layer(python, layer, names)
            folders.insert([*map(Path, folders)].index(place), str(layer / "bin"))
    return os.pathsep.join(folders)


def _ask(program: str, env: dict[str, str], folder: Path) -> _Python | None:
    """Asks a Python about itself in the copy, where a version manager sees the project."""
    with suppress(OSError, subprocess.SubprocessError, msgspec.MsgspecError):
        answer = subprocess.run(
            [program, "-E", "-c", f"import sys; del sys.path[0]\n{_QUESTION}"],
            cwd=folder,
            env=env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=60,
        )
        return msgspec.json.decode(answer.stdout.strip().rpartition(b"\n")[2], type=_Python)
    return None


def _make_layer(python: _Python, layer: Path, names: list[str]) -> None:
    """Makes an environment that sees all of a Python's packages, with programs of these names."""
    site = layer / f"lib/python{python.version}/site-packages"
    site.mkdir(parents=True)
    (layer / "bin").mkdir()
    (layer / "lib64").symlink_to("lib")
    (layer / "pyvenv.cfg").write_text(
        f"home = {os.path.dirname(python.base)}\n"
        f"include-system-site-packages = {str(python.sees_system).lower()}\n"
    )
    lines = (f"import site; site.addsitedir({path!a})\n" for path in python.sites)
    (site / "zz_beneath.pth").write_text("".join(lines))
    for name in _SHARED:
        if python.prefix != "/usr" and Path(python.prefix, name).is_dir():
            (layer / name).symlink_to(Path(python.prefix, name))
    for name in (*names, f"python{python.version}"):
        (layer / "bin" / name).symlink_to(python.base)
    _copy_scripts(python, layer / "bin")
    add_hook(layer)


def _copy_scripts(python: _Python, target: Path) -> None:
    """Copies `pip`, `pytest` and the like, so that they run in the layer too."""
    own = os.fsencode(target / f"python{python.version}")
    folders = {os.path.dirname(python.program), python.scripts}
    with suppress(OSError):
        for script in Path(python.scripts).iterdir():
            first = _SHEBANG.match(read_small(script, 300))
            if first and os.fsdecode(os.path.dirname(first[1])) in folders:
                if os.path.realpath(os.fsdecode(first[1])) != os.path.realpath(python.program):
                    continue
                copy = target / script.name
                copy.write_bytes(b"#!" + own + b"\n" + read_small(script)[first.end() :])
                copy.chmod(0o755)
