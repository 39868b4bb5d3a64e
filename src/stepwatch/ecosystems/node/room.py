"""Gives the room's source to the project's own Node packages that are installed as copies.

Yarn 1, pnpm and `npm install --install-links` copy a `file:` dependency into `node_modules`. Tests
import that copy, so they would pass whatever has become of the source since.
"""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

import msgspec

from stepwatch.cleanroom.copying.plan import Plan
from stepwatch.cleanroom.room import Room, remove
from stepwatch.cleanroom.spec import RoomSpec
from stepwatch.store.objects import Objects
from stepwatch.store.trees import find, walk


class _Manifest(msgspec.Struct, rename="camel"):
    dependencies: dict[str, str] = {}
    dev_dependencies: dict[str, str] = {}


def refresh_node_copies(room: Room, plan: Plan, objects: Objects, layout: RoomSpec) -> None:
    """Writes only to the room's own copy or overlay of `node_modules`."""
    for source, installed in _copied_packages(room, plan):
        for name in _known_files(source, plan, objects, layout):
            place, original = installed / name, room.tree / os.fsdecode(source) / name
            if not place.parent.resolve().is_relative_to(installed):
                continue
            remove(place)
            if original.is_file():
                place.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(original, place)


def _copied_packages(room: Room, plan: Plan) -> Iterator[tuple[bytes, Path]]:
    """Yields the source folder of each such package, and where the room has it installed."""
    tree = room.tree.resolve()
    for path, entry in plan.manifests().items():
        home, name = os.path.split(os.fsdecode(path))
        if name != "package.json" or b'"file:' not in (text := plan.data(entry)):
            continue
        try:
            manifest = msgspec.json.decode(text.decode("utf-8-sig"), type=_Manifest)
        except (msgspec.MsgspecError, UnicodeError):
            continue
        for package, wanted in (manifest.dependencies | manifest.dev_dependencies).items():
            source = os.fsencode(os.path.normpath(os.path.join(home, wanted.removeprefix("file:"))))
            if not (wanted.startswith("file:") and plan.is_folder(source)):
                continue
            for folder in (Path(home), *Path(home).parents):
                installed = (tree / folder / "node_modules" / package).resolve()
                is_a_copy = installed.is_relative_to(tree) and (
                    "node_modules" in installed.relative_to(tree).parts
                )
                if is_a_copy and installed.is_dir():
                    yield source, installed
                    break


def _known_files(folder: bytes, plan: Plan, objects: Objects, layout: RoomSpec) -> set[str]:
    """Gives the names below a folder that the room has, or had or will have at another point."""
    top = folder + b"/"
    inside = ((sub, it) for sub, it in plan.listings.items() if sub.startswith(top))
    names = {sub[len(top) :] + name for sub, listing in inside for name in listing.files}
    for point in filter(None, (layout.start, layout.judged)):
        if (entry := find(objects, point.tree, folder)) and entry.is_folder:
            names.update(name for name, each in walk(objects, entry.id) if not each.is_folder)
    return {os.fsdecode(name) for name in names}
