"""The machine's own Go, or else conda-forge's."""

import os
import shutil
import subprocess

from tests.toolchains import FOLDER


def put_on_path():
    """Not among the variables of `equip`: a bench has a PATH of its own, made from this one."""
    if not shutil.which("go"):
        os.environ["PATH"] += f"{os.pathsep}{FOLDER / 'go/bin'}"
    return shutil.which("go")


def install():
    if put_on_path():
        return
    if shutil.which("micromamba"):
        create = ["micromamba", "create", "-qy", "-c", "conda-forge", "-p", FOLDER / "go"]
        subprocess.run([*create, "go-nocgo"], check=True)
    else:
        print("Go is missing. Install it with your package manager (Debian: golang-go).")


def equip(root):
    # Each test has a new home, and would compile the standard library again.
    env = {"GOCACHE": str(FOLDER / "go-cache"), "GOTOOLCHAIN": "local", "GOFLAGS": ""}
    return env if put_on_path() else None
