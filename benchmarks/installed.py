"""stepwatch as a user installs it: from a wheel, compiled, in an environment of its own.

An editable install, or the packages of a developer, would slow a bare Python and flatter us.
"""

import subprocess
import sys
import sysconfig
import venv
from collections.abc import Iterator
from importlib.metadata import Distribution, distribution
from pathlib import Path

from packaging.requirements import Requirement

_ROOT = Path(__file__).parent.parent


def _needed(package: Distribution, extras: frozenset[str] = frozenset()) -> Iterator[Distribution]:
    for need in map(Requirement, package.requires or ()):
        if not need.marker or any(need.marker.evaluate({"extra": e}) for e in extras or [""]):
            yield (found := distribution(need.name))
            yield from _needed(found, frozenset(need.extras))


def install(folder: Path) -> Path:
    """Gives the folder with its `python` and `stepwatch`. It needs no network."""
    home = folder / "venv"
    venv.create(home, symlinks=True)
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder]
    subprocess.run(build, cwd=_ROOT, check=True, capture_output=True)
    pip = [sys.executable, "-m", "pip", "--isolated", "--python", home / "bin/python", "install"]
    options = ["--quiet", "--no-index", "--no-deps", "--disable-pip-version-check"]
    subprocess.run([*pip, *options, *folder.glob("*.whl")], check=True)
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": home}))
    for package in _needed(distribution("stepwatch")):
        for name in {file.parts[0] for file in package.files or ()} - {".."}:
            if not (packages / name).exists():
                (packages / name).symlink_to(package.locate_file(name))
    return home / "bin"
