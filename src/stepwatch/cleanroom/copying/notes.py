"""What the user should know about a room: what it lacks, and what it took as it is now."""

import os
from collections.abc import Iterator

from stepwatch.cleanroom.copying.dependencies import DependencyFolder
from stepwatch.cleanroom.copying.manifests import changed_manifests
from stepwatch.cleanroom.copying.plan import CopyPlan
from stepwatch.cleanroom.room import Room
from stepwatch.cleanroom.spec import RoomSpec
from stepwatch.ecosystems.file_names import CACHE_ENDINGS
from stepwatch.model.text import listed, path_text
from stepwatch.model.verdicts import NOT_IN_THE_COPY, OLDER_THAN_ITS_SOURCE
from stepwatch.store.trees import Gap


def room_notes(
    room: Room,
    plan: CopyPlan,
    dependencies: list[DependencyFolder],
    spec: RoomSpec,
    outdated: list[bytes],
) -> tuple[str, ...]:
    """Gives the notes. `outdated` has the builds that are left out for being of another source."""
    large = plan.large_files(room.original)
    explained = {*large, *outdated, *plan.build_folders()}
    missing = list(_missing(room, plan, dependencies, explained))
    changed = []
    if spec.fresh:
        outdated = []
    else:
        changed = changed_manifests(room, plan, dependencies)
    by_agent = [path for path in outdated if path in spec.written_by_agent]
    older = [path for path in outdated if path not in by_agent]
    notes = {
        f"{NOT_IN_THE_COPY}: {{}}": missing,
        "ignored, and written by an agent, so not lent: {}": by_agent,
        f"{OLDER_THAN_ITS_SOURCE}, so not lent: {{}}": older,
        "too large to save, so taken as it is now: {}": large,
        "reused dependencies, although {} changed since they were installed: "
        "`fresh` builds from nothing": changed,
    }
    return tuple(
        note.format(listed([*map(path_text, paths)])) for note, paths in notes.items() if paths
    )


def _missing(
    room: Room, plan: CopyPlan, dependencies: list[DependencyFolder], explained: set[bytes]
) -> Iterator[bytes]:
    """Yields what the project has and the room lacks. A folder ends in a slash."""
    for path, gap in plan.gaps().items():
        if path in explained or path.endswith(CACHE_ENDINGS):
            continue
        if gap not in (Gap.IGNORED_FOLDER, Gap.UNREADABLE, Gap.TOO_LARGE):
            continue
        place = room.original / os.fsdecode(path)
        if not any(place.is_relative_to(each.place) for each in dependencies):
            yield path + b"/" if gap == Gap.IGNORED_FOLDER else path
