"""Finds the folders of installed dependencies that a checkpoint needs."""

import os
from pathlib import Path
from typing import NamedTuple

from stepwatch.cleanroom.copying.plan import Plan
from stepwatch.cleanroom.room import Room
from stepwatch.ecosystems.dependencies.places import above, active_environments, is_environment
from stepwatch.store.git import ask_project
from stepwatch.store.trees import Gap

NAMES = (
    "node_modules", ".venv", "venv", "vendor", "deps", ".yarn/cache", ".yarn/unplugged", ".tox",
    ".nox", ".pixi", "__pypackages__",
)  # fmt: skip
NODE_CACHES = (".cache", ".vite", ".vite-temp", ".vitest", ".tmp", ".astro")
"""In node_modules. They were made from the working code."""


class Lent(NamedTuple):
    place: Path
    """Where the project, or a folder above it, has it."""
    source: Path
    """The real folder, if that is a link."""

    @property
    def caches(self) -> tuple[str, ...]:
        return NODE_CACHES if self.place.name == "node_modules" else ()

    def is_far(self, room: Room) -> bool:
        return not self.source.is_relative_to(room.original_top)


def find_lent(room: Room, plan: Plan) -> list[Lent]:
    """As installed now, also where the checkpoint is older than the install."""
    root, gaps = room.original, plan.gaps()
    homes = {b""} | {path[: path.rfind(b"/") + 1] for path in plan.manifests()}
    paths = {home + name.encode() for home in homes for name in NAMES}
    for path in (*plan.links(), *(p for p, gap in gaps.items() if gap == Gap.IGNORED_FOLDER)):
        is_named = (b"/" + path).endswith((b"/node_modules", b".egg-info"))
        if is_named or is_environment(root / os.fsdecode(path)):
            paths.add(path)
    active = [f for f in active_environments(root) if room.original_top in f.parents]
    paths.update(os.fsencode(f.relative_to(root)) for f in active if root in f.parents)
    found = [lent for path in paths if (lent := _in_project(root, plan, gaps, path))]
    found += [Lent(folder, folder.resolve()) for folder in active if root not in folder.parents]
    for home in above(root):
        places = (home / name for name in NAMES if os.path.isdir(home / name))
        found += [Lent(p, p.resolve()) for p in places if _is_installed(p)]
    found = [it for it in found if it.source not in (root, *root.parents)]
    found += [Lent(it.source, it.source) for it in found if not it.is_far(room)]
    outermost: list[Lent] = []
    for lent in sorted(set(found)):
        if not (outermost and outermost[-1].place in lent.place.parents):
            outermost.append(lent)
    return outermost


def _in_project(root: Path, plan: Plan, gaps: dict[bytes, Gap], path: bytes) -> Lent | None:
    if not os.path.isdir(os.fsencode(root) + b"/" + path):
        return None
    place = root / os.fsdecode(path)
    lent = Lent(place, place.resolve())
    if place.is_symlink():
        entry = plan.file(path)
        if entry and not entry.is_link:
            return None
        if root in lent.source.parents and not plan.is_free(
            os.fsencode(lent.source.relative_to(root))
        ):
            return None  # It leads to the project's own code.
        if entry:
            return lent
    if not plan.is_free(path):
        return None
    return lent if gaps.get(path) == Gap.IGNORED_FOLDER or _is_installed(place) else None


def _is_installed(place: Path) -> bool:
    """A later step may have put the project's own code in a folder such as `vendor`."""
    if place.name == "node_modules" or is_environment(place):
        return True
    return ask_project(place.parent, "check-ignore", "-q", "--", place.name) is not None


def large_files(room: Room, plan: Plan) -> list[bytes]:
    """Too large to save, so lent as they are now."""
    large = (path for path, gap in plan.gaps().items() if gap == Gap.TOO_LARGE)
    return [path for path in large if os.path.isfile(room.original / os.fsdecode(path))]
