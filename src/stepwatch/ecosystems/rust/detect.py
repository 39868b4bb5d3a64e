"""A Rust crate or workspace."""

import re
from pathlib import Path

from stepwatch.ecosystems.detect.files import has, read_text
from stepwatch.ecosystems.detect.tasks import Role, Task

_WORKSPACE = re.compile(r"^[ \t]*\[workspace[\].]", re.M)


def detect(folder: Path) -> list[Task]:
    if not has(folder, "Cargo.toml"):
        return []
    manifest = read_text(folder / "Cargo.toml")
    # Beside a root package, cargo leaves the other members out unless it is told.
    whole = _WORKSPACE.search(manifest) and "default-members" not in manifest
    scope = " --workspace" if whole else ""
    return [
        Task(Role.BUILD, "cargo", f"cargo build{scope}"),
        # Otherwise an old failure in one test binary would hide new ones in the rest.
        Task(Role.TESTS, "cargo", f"cargo test{scope} --no-fail-fast"),
    ]
