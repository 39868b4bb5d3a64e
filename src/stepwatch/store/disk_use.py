"""How much disk a project's state takes. Kept light: `status` imports it."""

import os
from contextlib import suppress
from pathlib import Path

from stepwatch.store.project import Project

_NOTE = "store-size"


def folder_size(folder: Path | str, but: str = "") -> int:
    """Gives the bytes that a folder takes on disk, less its subfolder named `but`."""
    total = 0
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            with suppress(OSError):
                if not entry.is_dir(follow_symlinks=False):
                    total += entry.stat(follow_symlinks=False).st_blocks * 512
                elif entry.name != but:
                    total += folder_size(entry.path)
    return total


def rooms_size(project: Project) -> int:
    """Adds up the sizes that the clean rooms have noted, since walking one may take seconds."""
    total = 0
    for file in project.state.glob("rooms/*/size"):
        with suppress(OSError, ValueError):
            total += int(file.read_text())
    return total


def _object_folders(project: Project) -> dict[str, tuple[int, int]]:
    """Gives the date and the size of each folder of objects.

    An object never changes, so a noted size holds for its date.
    """
    noted, found = {}, {}
    with suppress(OSError, ValueError):
        lines = map(str.split, (project.state / _NOTE).read_text().splitlines())
        noted = {(name, int(date)): int(size) for name, date, size in lines}
    with suppress(OSError), os.scandir(project.store / "objects") as folders:
        for folder in folders:
            with suppress(OSError):
                date = folder.stat().st_mtime_ns
                size = noted.get((folder.name, date))
                if size is None or folder.name == "pack":  # A pack grows while it is written.
                    size = folder_size(folder.path)
                found[folder.name] = date, size
    return found


def note_store_size(project: Project) -> None:
    """Writes down the store's size, so that `status` need not look at every object."""
    from stepwatch.files import replace_file

    lines = (f"{name} {date} {size}\n" for name, (date, size) in _object_folders(project).items())
    with suppress(OSError):
        replace_file(project.state / _NOTE, os.fsencode("".join(lines)))


def disk_use(project: Project) -> int:
    """Gives the bytes that a project's checkpoints, journals and clean rooms take."""
    objects = sum(size for _, size in _object_folders(project).values())
    rest = folder_size(project.store, but="objects") + folder_size(project.runs)
    return objects + rest + rooms_size(project)


def size_text(size: float) -> str:
    for unit in ("bytes", "kB", "MB"):
        if size < 999.5:
            return f"{size:.0f} {unit}"
        size /= 1000
    return f"{size:.1f} GB"
