"""The machine's own Cargo. It needs the machine's linker too, so no copy is installed here."""

import os
import shutil

from tests.toolchains import HOME


def install():
    if not shutil.which("cargo"):
        print("Cargo is missing. Install it with rustup or your package manager (Debian: cargo).")


def equip(root):
    env = {
        "RUSTUP_HOME": os.environ.get("RUSTUP_HOME", str(HOME / ".rustup")),
        "RUST_BACKTRACE": "0",
        # The projects have no dependencies, so there is little to cache and much to write.
        "CARGO_INCREMENTAL": "0",
        "CARGO_PROFILE_DEV_DEBUG": "false",
    }
    return env if shutil.which("cargo") else None
