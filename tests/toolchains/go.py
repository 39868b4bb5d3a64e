"""The machine's own Go, or else conda-forge's."""

import os
import shutil
import subprocess

from tests.toolchains import FOLDER

_OURS = FOLDER / "go"


def _program():
    return shutil.which("go") or shutil.which("go", path=_OURS / "bin")


def install():
    if _program():
        return
    if shutil.which("micromamba"):
        create = ["micromamba", "create", "-qy", "-c", "conda-forge", "-p", _OURS, "go-nocgo"]
        subprocess.run(create, check=True)
    else:
        print("Go is missing. Install it with your package manager (Debian: golang-go).")


def equip(root):
    if not (program := _program()):
        return None
    path = [os.environ["PATH"]] + ([] if shutil.which("go") else [os.path.dirname(program)])
    return {
        "PATH": os.pathsep.join(path),
        # Each test has a new home, and would compile the standard library again.
        "GOCACHE": str(FOLDER / "go-cache"),
        "GOTOOLCHAIN": "local",
        "GOFLAGS": "",
    }
