"""A Rust crate or workspace."""

import re
from pathlib import Path

from stepwatch.ecosystems.reading import has, text_of
from stepwatch.ecosystems.tasks import DetectedTask, Detection, Purpose, is_installed

_WORKSPACE = re.compile(r"^[ \t]*\[workspace[\].]", re.M)


def detect(folder: Path, _root: Path) -> list[DetectedTask]:
    """Gives a folder's build and tests."""
    if not has(folder, "Cargo.toml"):
        return []
    manifest = text_of(folder / "Cargo.toml")
    # Beside a root package, cargo leaves the other members out unless it is told.
    needs_scope = _WORKSPACE.search(manifest) and "default-members" not in manifest
    scope = " --workspace" if needs_scope else ""
    return [
        DetectedTask(Purpose.BUILD, "cargo", f"cargo build{scope}"),
        # Otherwise an old failure in one test binary would hide new ones in the rest.
        DetectedTask(Purpose.TESTS, "cargo", f"cargo test{scope} --no-fail-fast"),
    ]


DETECTION = Detection(
    detect, ("Cargo.toml",), "cargo test", is_set_up=lambda folder, root: is_installed("cargo")
)
