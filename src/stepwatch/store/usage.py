"""How much disk a project's state takes. Kept light: `status` imports it."""

import os
from contextlib import suppress
from pathlib import Path

from stepwatch.store.project import Project

_NOTE = "store-size"


def folder_size(folder: Path | str, but: str = "") -> int:
    total = 0
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            with suppress(OSError):
                if entry.is_dir(follow_symlinks=False):
                    total += folder_size(entry.path) if entry.name != but else 0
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


def _object_folders(project: Project) -> dict[str, tuple[int, int]]:
    """Each one's date and size. An object never changes, so a noted size holds for its date."""
    noted, found = {}, {}
    with suppress(OSError, ValueError):
        lines = map(str.split, (project.state / _NOTE).read_text().splitlines())
        noted = {(name, int(date)): int(size) for name, date, size in lines}
    with suppress(OSError), os.scandir(project.store / "objects") as folders:
        for folder in folders:
            with suppress(OSError):
                date = folder.stat().st_mtime_ns
                size = noted.get((folder.name, date)) if folder.name != "pack" else None
                found[folder.name] = date, folder_size(folder.path) if size is None else size
    return found


def note_store_size(project: Project) -> None:
    """For the project's writer, so that `status` need not look at every object."""
    from stepwatch.files import replace_file

    lines = (f"{name} {date} {size}\n" for name, (date, size) in _object_folders(project).items())
    with suppress(OSError):
        replace_file(project.state / _NOTE, os.fsencode("".join(lines)))


def disk_use(project: Project) -> int:
    objects = sum(size for _, size in _object_folders(project).values())
    rest = folder_size(project.store, but="objects") + folder_size(project.runs)
    return objects + rest + rooms_size(project)


def size_text(size: float) -> str:
    for unit in ("bytes", "kB", "MB"):
        if size < 999.5:
            return f"{size:.0f} {unit}"
        size /= 1000
    return f"{size:.1f} GB"
