"""The project's installed dependencies as they are now, seen from outside the room."""

import hashlib
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

from stepwatch.ecosystems.dependencies import node, python, vendored
from stepwatch.ecosystems.dependencies.places import installed, site_folders
from stepwatch.ecosystems.dependencies.writes import HandWrite, described
from stepwatch.store.snapshot import Snapshot
from stepwatch.store.trees import Gap, read_tree

__all__ = ["HandWrite", "have_changed_since", "stamp", "written_by_hand"]

_OTHER_RECORDS = ("vendor/modules.txt", "vendor/composer/installed.json", ".pnp.cjs")
_MOST = 20


def stamp(root: Path) -> str:
    """Changes when something is installed or removed, and not when a cache is written."""
    digest = hashlib.sha256()
    for path in _records(root):
        with suppress(OSError):
            info = os.lstat(path)
            # A cache in a package's folder moves its date, but only an install makes it anew.
            sign = info.st_ino if path.is_dir() else info.st_mtime_ns
            digest.update(b"%s\0%d\0" % (os.fsencode(path), sign))
    return digest.hexdigest()[:16]


def have_changed_since(root: Path, since: float) -> bool:
    """Whether a package has been added or removed after that time."""
    places = installed(root)
    sites = [site for environment in places.environments for site in site_folders(environment)]
    with suppress(OSError):
        return any(folder.stat().st_mtime > since for folder in (*sites, *places.node_modules))
    return True


def _records(root: Path) -> Iterator[Path]:
    places = installed(root)
    for environment in places.environments:
        for site in site_folders(environment):
            yield from python.records(site)
    for modules in places.node_modules:
        yield from node.records(modules)
    yield from (root / name for name in _OTHER_RECORDS)


def written_by_hand(
    root: Path, since: float, vendored_folders: Sequence[Path] = (), *, exact: bool
) -> list[HandWrite]:
    """The first few files in dependency folders that were written after `since` by no installer.

    Unless `since` is the `exact` start of a run, only firm evidence counts.
    """
    places, found = installed(root), dict[str, range]()
    for environment in places.environments:
        found.update(islice(python.hand_written(environment, since, exact), _MOST))
    for modules in places.node_modules:
        found |= dict.fromkeys(node.hand_written(modules, since, exact), range(0))
    for folder in vendored_folders if exact else ():
        found |= dict.fromkeys(vendored.hand_written(folder, since), range(0))
    writes = (described(root, Path(path), found[path]) for path in sorted(found)[:_MOST])
    return list(filter(None, writes))


def vendor_folders(root: Path, tree: Snapshot) -> list[Path]:
    ignored = read_tree(tree.objects, tree.checkpoint.ignored)
    markers = ((name, ignored.get(name.encode())) for name in vendored.FOLDERS)
    return [root / name for name, entry in markers if entry and entry.gap == Gap.IGNORED_FOLDER]
