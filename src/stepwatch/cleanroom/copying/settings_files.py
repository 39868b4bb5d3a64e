"""Turns the absolute paths in a project's settings to its plain copy."""

import re

from stepwatch.cleanroom.copying.plan import Plan
from stepwatch.cleanroom.copying.repoint import Moves
from stepwatch.cleanroom.spec import RoomSpec
from stepwatch.store.objects import Objects
from stepwatch.store.snapshot import File
from stepwatch.store.trees import walk

_SETTINGS = re.compile(rb"\A\.env|\.(?:env|ini|cfg|conf|toml|ya?ml|properties|json)\Z|rc\Z")
_MAX_SETTINGS, _MAX_SETTINGS_SIZE = 200, 100_000


def repoint_settings(plan: Plan, objects: Objects, layout: RoomSpec, moves: Moves) -> None:
    """Turns to the copy the paths in ignored files, and in the settings near the project's top."""
    if not moves.folders:
        return
    ignored = [path for path, entry in walk(objects, layout.checkpoint.ignored) if not entry.gap]
    near = (item for item in plan.listings.items() if item[0].count(b"/") < 2)
    settings = [folder + n for folder, it in near for n in it.files if _SETTINGS.search(n)]
    for path in {*ignored, *settings[:_MAX_SETTINGS]}:
        entry = plan.file(path)
        if entry and not entry.is_link and len(data := plan.data(entry)) < _MAX_SETTINGS_SIZE:
            moved = moves.settings(data)
            if moved != data:
                plan.edit(path, File(entry.mode, moved))
