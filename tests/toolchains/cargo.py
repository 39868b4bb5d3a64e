"""The machine's own Cargo, or else conda-forge's."""

import os
import shutil
import subprocess

from tests.toolchains import FOLDER, HOME

_OURS = FOLDER / "rust"


def _program():
    return shutil.which("cargo") or shutil.which("cargo", path=_OURS / "bin")


def install():
    if _program():
        return
    if shutil.which("micromamba"):
        create = ["micromamba", "create", "-qy", "-c", "conda-forge", "-p", _OURS, "rust"]
        subprocess.run(create, check=True)
    else:
        print("Cargo is missing. Install it with your package manager (Debian: cargo).")


def equip(root):
    if not (program := _program()):
        return None
    path = [os.environ["PATH"]] + ([] if shutil.which("cargo") else [os.path.dirname(program)])
    return {
        "PATH": os.pathsep.join(path),
        "RUSTUP_HOME": os.environ.get("RUSTUP_HOME", str(HOME / ".rustup")),
        "RUST_BACKTRACE": "0",
        # The projects have no dependencies, so there is little to cache and much to write.
        "CARGO_INCREMENTAL": "0",
        "CARGO_PROFILE_DEV_DEBUG": "false",
    }
