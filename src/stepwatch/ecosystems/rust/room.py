"""Keeps Cargo's builds in the room.

Cargo goes by dates, so a build of the user's own could pass an old source off as new.
"""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from stepwatch.ecosystems.project_copy import ProjectCopy, RoomSupport
from stepwatch.files import read_small

_SETS_OUTPUT = re.compile(rb"(?m)^[^#\n]*\b(target|build)-dir\s*=")


class CargoSupport(RoomSupport):
    def build_folders(self, manifests: Iterable[bytes]) -> list[bytes]:
        places = map(os.path.split, manifests)
        return [os.path.join(home, b"target") for home, name in places if name == b"Cargo.toml"]

    def set_variables(self, env: dict[str, str], copy: ProjectCopy) -> None:
        if not (self.build_folders(copy.manifests()) and _builds_elsewhere(copy.project)):
            return
        if copy.is_fresh:
            output = copy.scratch / "cargo"
        else:
            output = copy.room_folder / "cargo"
            copy.use_build_cache(output)
        env["CARGO_TARGET_DIR"] = env["CARGO_BUILD_BUILD_DIR"] = str(output)


def _builds_elsewhere(project: Path) -> bool:
    """Whether a variable, a setting or a workspace may have Cargo build outside the project."""
    if any(re.fullmatch("CARGO_(BUILD_)?(TARGET|BUILD)_DIR", name) for name in os.environ):
        return True
    if any(os.path.exists(folder / "Cargo.toml") for folder in project.parents):
        return True
    home = Path(os.environ.get("CARGO_HOME") or os.path.expanduser("~/.cargo"))
    folders = home, *(folder / ".cargo" for folder in (project, *project.parents))
    configs = (folder / name for folder in folders for name in ("config", "config.toml"))
    return any(_SETS_OUTPUT.search(read_small(config)) for config in configs)
