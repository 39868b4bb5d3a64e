"""uv, and the wheels with which it and pip can install a small project with no network."""

import subprocess
import sys

from tests.toolchains import FOLDER

HERE = FOLDER / "uv"
UV = "uv==0.13.15"
WHEELS = ("setuptools>=80", "setuptools-scm>=8", "pytest==9.2.0", "six==1.16.0")


def install():
    if _is_installed():
        return
    pip = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
    for words in (
        ["install", "--upgrade", "--target", HERE, UV],
        ["download", "--only-binary", ":all:", "--dest", HERE / "wheels", *WHEELS],
    ):
        if subprocess.run([*pip, *words]).returncode:
            sys.exit("error: pip could not fetch uv and the build tools")
    (HERE / "installed").write_text(repr((UV, WHEELS)))


def equip(root):
    if not _is_installed():
        return None
    env = {"PIP_NO_INDEX": "1", "UV_OFFLINE": "1", "UV_PYTHON_DOWNLOADS": "never"}
    wheels = str(HERE / "wheels")
    return env | {"UV": str(HERE / "bin/uv"), "PIP_FIND_LINKS": wheels, "UV_FIND_LINKS": wheels}


def _is_installed():
    return (HERE / "installed").exists() and (HERE / "installed").read_text() == repr((UV, WHEELS))
