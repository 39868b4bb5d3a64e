"""Finds what lies beside a project, and that its files reach by a path such as `../fixtures`.

A plain copy lies elsewhere, where such a path would lead nowhere and its tests would skip.
"""

import os
from pathlib import Path

from stepwatch.cleanroom.copying.mentions import names_above
from stepwatch.cleanroom.copying.plan import CopyPlan
from stepwatch.cleanroom.room import Room
from stepwatch.store.snapshot import Snapshot


def reached_beside(room: Room, plan: CopyPlan, tree: Snapshot) -> dict[Path, Path]:
    """Gives each such file or folder that the copy lacks, with its place in the copy."""
    own = {os.path.basename(path.rstrip(b"/")) for path in (*plan.listings, *plan.gaps())}
    own.update(plan.listings[b""].files)
    names = sorted(map(os.fsdecode, names_above(tree, room.state) - own))
    found = {}
    for above, copy in zip(room.original.parents, room.tree.parents, strict=False):
        if above == above.parent:
            break  # A test of `../etc/passwd` does not mean the system's own.
        for name in names:
            is_ours = room.folder.is_relative_to(above / name)
            if os.path.exists(above / name) and not (is_ours or os.path.lexists(copy / name)):
                found[above / name] = copy / name
        if above == room.original_top.parent:
            break
    return found
