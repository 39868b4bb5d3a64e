"""Stores and places the tests that lie outside the project, and that only the clean room sees."""

import os
import stat
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from stepwatch.ecosystems.file_names import CACHE_ENDINGS
from stepwatch.ecosystems.roles import FileRole, role_by_name
from stepwatch.errors import StepwatchError
from stepwatch.store.objects import Objects
from stepwatch.store.snapshot import Edits, File, Snapshot
from stepwatch.store.trees import TreeEntry, walk, write_tree

MAX_SIZE = 50_000_000


def seal(folder: Path, objects: Objects) -> str:
    """Copies a folder into the store, where a later edit changes nothing. Gives its tree's id."""
    size = 0

    def store(folder: Path, above: tuple[Path, ...] = ()) -> str:
        nonlocal size
        entries = {}
        above = *above, folder.resolve()
        for path in folder.iterdir():
            name = os.fsencode(path.name)
            if name == b".git" or name.endswith(CACHE_ENDINGS):
                continue
            if path.is_dir():
                if not any(one.is_relative_to(path.resolve()) for one in above):  # Else a loop.
                    entries[name] = TreeEntry(stat.S_IFDIR | 0o755, store(path, above))
            elif path.is_file():
                size += path.stat().st_size
                if size > MAX_SIZE:
                    raise StepwatchError(
                        f"the hidden tests are over {MAX_SIZE:,} bytes", "is it the right folder?"
                    )
                mode = path.stat().st_mode | stat.S_IWUSR
                entries[name] = TreeEntry(mode, objects.write(b"blob", path.read_bytes()))
        return write_tree(objects, entries)

    return store(folder)


def place_hidden_tests(tree: str, project_files: Snapshot) -> Edits:
    """Gives sealed hidden tests at the paths where they run.

    A folder that is laid out like the project goes over it. Any other goes among its tests.
    """
    objects = project_files.objects
    hidden = {path: entry for path, entry in walk(objects, tree) if not entry.is_folder}
    paths = list(project_files.paths())
    folder = b""
    if _top_folders(hidden).isdisjoint(_top_folders(paths)):
        folder = _folder_with_most_tests(paths, {os.path.splitext(path)[1] for path in hidden})
    return {
        os.path.join(folder, path): File(entry.mode, objects.read(entry.id))
        for path, entry in hidden.items()
    }


def _top_folders(paths: Iterable[bytes]) -> set[bytes]:
    return {path.partition(b"/")[0] for path in paths if b"/" in path}


def _folder_with_most_tests(paths: Iterable[bytes], endings: set[bytes]) -> bytes:
    """Gives the folder with the most tests that have one of these endings, or else the root."""
    counts = Counter[bytes]()
    for path in paths:
        is_test = role_by_name(os.fsdecode(path)) == FileRole.TEST
        if is_test and os.path.splitext(path)[1] in endings:
            counts[os.path.dirname(path)] += 1
    return counts.most_common(1)[0][0] if counts else b""
