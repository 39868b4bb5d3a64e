"""How much disk a project's state takes. Kept light: `status` imports it."""

import os
from contextlib import suppress
from pathlib import Path

from stepwatch.store.project import Project


def folder_size(folder: Path | str) -> int:
    total = 0
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            with suppress(OSError):
                if entry.is_dir(follow_symlinks=False):
                    total += folder_size(entry.path)
                else:
                    total += entry.stat(follow_symlinks=False).st_blocks * 512
    return total


def rooms_size(project: Project) -> int:
    """Each clean room notes its own size, since walking one may take seconds."""
    total = 0
    for file in project.state.glob("rooms/*/size"):
        with suppress(OSError, ValueError):
            total += int(file.read_text())
    return total


def disk_use(project: Project) -> int:
    return folder_size(project.store) + folder_size(project.runs) + rooms_size(project)


def size_text(size: float) -> str:
    for unit in ("bytes", "kB", "MB"):
        if size < 999.5:
            return f"{size:.0f} {unit}"
        size /= 1000
    return f"{size:.1f} GB"
