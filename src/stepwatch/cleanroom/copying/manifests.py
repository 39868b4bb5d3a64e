"""Finds the manifests and lockfiles that have changed since their dependencies were installed."""

import hashlib
import os
from contextlib import suppress
from functools import cache
from pathlib import Path

from stepwatch.cleanroom.copying.dependencies import DependencyFolder
from stepwatch.cleanroom.copying.plan import CopyPlan
from stepwatch.cleanroom.copying.records import load, save
from stepwatch.cleanroom.room import Room
from stepwatch.decoding import decode
from stepwatch.ecosystems.packages import Packages
from stepwatch.ecosystems.registry import packages_of_manifest
from stepwatch.files import read_small
from stepwatch.repo.git import ask_git

_MAX_SIZE = 1 << 30


def changed_manifests(room: Room, plan: CopyPlan, folders: list[DependencyFolder]) -> list[bytes]:
    """Compares the hash of each of the plan's manifests with its hash at the last install."""
    record = room.state / "installed-manifests"
    known = load(record, dict[bytes, tuple[float, str]])
    at_install = dict(known)
    date_of = cache(Packages.installed_at)
    changed = []
    for path, entry in plan.manifests().items():
        file = room.original / os.fsdecode(path)
        packages = packages_of_manifest(file.name)
        serving = _folders_for(file, packages, folders, room.original)
        if not serving:
            continue
        installed = max(date_of(packages, folder) for folder in serving)
        date, digest = known.get(path, (None, ""))
        if date != installed:
            digest = _digest_at(installed, file, packages)
            at_install[path] = installed, digest
        if digest and digest != _digest(packages, file.name, plan.data(entry)):
            changed.append(path)
    if at_install != known:
        save(record, at_install)
    return changed


def _folders_for(
    manifest: Path, packages: Packages, folders: list[DependencyFolder], root: Path
) -> list[Path]:
    """Gives the folders that a manifest's dependencies are installed in."""
    near = [each for each in folders if each.place.parent in manifest.parents]
    found = [each.source for each in near if packages.are_in(each.place)]
    if not found and manifest.parent == root:
        return packages.active_folders(root)
    return found


def _digest_at(installed: float, manifest: Path, packages: Packages) -> str:
    """Gives a manifest's hash at an install. For one that is newer, the committed version's."""
    if os.path.isfile(manifest) and manifest.stat().st_mtime <= installed:
        return _digest(packages, manifest.name, read_small(manifest, _MAX_SIZE))
    committed = ask_git(manifest.parent, "cat-file", "blob", f"HEAD:./{manifest.name}")
    return "" if committed is None else _digest(packages, manifest.name, committed)


def _digest(packages: Packages, name: str, data: bytes) -> str:
    with suppress(ValueError, RecursionError):  # All of a garbled file counts.
        data = ascii(packages.dependency_part(name, decode(data))).encode()
    return hashlib.sha256(data).hexdigest()
