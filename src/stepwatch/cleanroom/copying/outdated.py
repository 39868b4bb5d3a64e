"""The manifests of a checkpoint that ask for other dependencies than were installed."""

import os
from collections import defaultdict
from functools import cache
from pathlib import Path

import msgspec

from stepwatch.cleanroom.copying.lent import Lent
from stepwatch.cleanroom.copying.plan import Plan
from stepwatch.cleanroom.copying.records import load, save
from stepwatch.cleanroom.room import Room
from stepwatch.ecosystems.dependencies.needs import Need, kind_of, needs
from stepwatch.ecosystems.dependencies.places import active_environments, is_environment
from stepwatch.ecosystems.dependencies.versions import allows, installed_at, installed_version
from stepwatch.store.git import ask_project
from stepwatch.store.objects import object_id


class _Seen(msgspec.Struct):
    """A manifest as it was at an install."""

    installed: float
    id: str
    needs: set[Need]


def outdated_manifests(room: Room, plan: Plan, lent: list[Lent]) -> list[bytes]:
    record = room.state / "installed-manifests"
    seen = load(record, dict[bytes, _Seen])
    before, found, date_of = dict(seen), [], cache(installed_at)
    active = active_environments(room.original)
    for path, entry in plan.manifests().items():
        file = room.original / os.fsdecode(path)
        kind = kind_of(file.name)
        serving = [it for it in lent if _kind(it) == kind and it.place.parent in file.parents]
        folders = [each.source for each in reversed(serving)]
        is_home = any(each.place.parent == file.parent for each in serving)
        if kind == "python" and not folders and file.parent == room.original:
            folders, is_home = active, True
        if not folders:
            continue
        installed = max(date_of(kind, folder) for folder in folders)
        if not (path in seen and seen[path].installed == installed):
            seen.pop(path, None)
            if (data := _if_older(file, installed)) is not None:
                seen[path] = _Seen(installed, object_id(b"blob", data), needs(file.name, data))
        if path in seen:
            was = seen[path]
            if was.id != entry.id and was.needs != needs(file.name, plan.data(entry)):
                found.append(path)
            continue
        now, then = needs(file.name, plan.data(entry)), _committed(room, file, installed)
        if then is None:
            now = {need for need in now if is_home and not need.is_optional}
        if _is_unmet(kind, folders, now, then):
            found.append(path)
    if seen != before:
        save(record, seen)
    return found


def _kind(lent: Lent) -> str | None:
    if is_environment(lent.source):
        return "python"
    return {"node_modules": "node", "vendor": "vendor", "deps": "vendor"}.get(lent.place.name)


def _if_older(file: Path, date: float) -> bytes | None:
    try:
        return file.read_bytes() if file.is_file() and file.stat().st_mtime <= date else None
    except OSError:
        return None


def _committed(room: Room, file: Path, date: float) -> set[Need] | None:
    """A guess at what was installed from: the manifest may have had uncommitted changes."""
    if not room.repo:
        return None
    last = ask_project(room.original, "rev-list", "-1", f"--before=@{date:.0f}", "HEAD") or b""
    name = f"{last.decode().strip() or 'HEAD'}:./{file.relative_to(room.original)}"
    data = ask_project(room.original, "cat-file", "blob", name)
    return None if data is None else needs(file.name, data)


def _is_unmet(kind: str, folders: list[Path], now: set[Need], then: set[Need] | None) -> bool:
    """With no sure record of the install, what is installed has to bear the change out."""
    if kind == "vendor":
        return then is not None and now != then
    asked = defaultdict(list)
    for need in now:
        asked[need.package].append(need.versions)
    for need in now - (then or set()):
        version = installed_version(kind, folders, need.package)
        if version is None:
            if not (need.is_optional and _is_pin(need)):  # A lockfile lists other platforms' too.
                return True
        elif not any(allows(versions, version) for versions in asked[need.package]):
            return True
    dropped = {need.package for need in then or () if not need.is_optional}.difference(asked)
    return any(installed_version(kind, folders, package) is not None for package in dropped)


def _is_pin(need: Need) -> bool:
    return need.versions.lstrip("=")[:1].isdigit()
