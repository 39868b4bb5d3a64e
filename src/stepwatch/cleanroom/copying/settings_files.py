"""Turns the absolute paths in a project's settings to its plain copy."""

import re

from stepwatch.cleanroom.copying.plan import CopyPlan
from stepwatch.cleanroom.spec import RoomSpec
from stepwatch.ecosystems.path_map import PathMap
from stepwatch.store.objects import Objects
from stepwatch.store.snapshot import File
from stepwatch.store.trees import walk

_SETTINGS = re.compile(rb"\A\.env|\.(?:env|ini|cfg|conf|toml|ya?ml|properties|json)\Z|rc\Z")
_MAX_SETTINGS, _MAX_SETTINGS_SIZE = 200, 100_000


def repoint_settings(plan: CopyPlan, objects: Objects, spec: RoomSpec, paths: PathMap) -> None:
    """Turns to the copy the paths in ignored files, and in the settings near the project's top."""
    if not paths.folders:
        return
    ignored = [path for path, entry in walk(objects, spec.checkpoint.ignored) if not entry.gap]
    settings = []
    for folder, listing in plan.listings.items():
        if folder.count(b"/") < 2:
            settings += [folder + name for name in listing.files if _SETTINGS.search(name)]
    for path in {*ignored, *settings[:_MAX_SETTINGS]}:
        entry = plan.file(path)
        if entry is None or entry.is_link:
            continue
        old = plan.data(entry)
        new = paths.settings(old) if len(old) < _MAX_SETTINGS_SIZE else old
        if new != old:
            plan.edit(path, File(entry.mode, new))
