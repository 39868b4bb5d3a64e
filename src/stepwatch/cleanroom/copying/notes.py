"""What the user should know about a room: what it lacks, and what it took as it is now."""

import os

from stepwatch.cleanroom.copying.lent import Lent, large_files
from stepwatch.cleanroom.copying.outdated import outdated_manifests
from stepwatch.cleanroom.copying.plan import Plan
from stepwatch.cleanroom.room import Room
from stepwatch.cleanroom.spec import RoomSpec
from stepwatch.model.text import listed, path_text
from stepwatch.model.verdicts import NOT_IN_THE_COPY
from stepwatch.store.ignore import CACHES
from stepwatch.store.trees import Gap


def room_notes(
    room: Room, plan: Plan, lent: list[Lent], layout: RoomSpec, outdated: list[bytes]
) -> tuple[str, ...]:
    """`outdated`: the builds that are left out for being of another source."""
    large, places = large_files(room, plan), [each.place for each in lent]
    builds = [os.path.join(home, b"target") for home in plan.crates()]
    missing = [
        path_text(path) + ("/" if gap == Gap.IGNORED_FOLDER else "")
        for path, gap in plan.gaps().items()
        if gap in (Gap.IGNORED_FOLDER, Gap.UNREADABLE, Gap.TOO_LARGE)
        and not path.endswith(CACHES)
        and path not in (*large, *builds, *outdated)
        and not any((room.original / os.fsdecode(path)).is_relative_to(place) for place in places)
    ]
    notes = [f"{NOT_IN_THE_COPY}: {listed(missing)}"] if missing else []
    agents = [path_text(path) for path in outdated if path in layout.written_by_agent]
    older = [path_text(path) for path in outdated if path not in layout.written_by_agent]
    if agents and not layout.fresh:
        notes.append(f"ignored, and written by an agent, so not lent: {listed(agents)}")
    if older and not layout.fresh:
        notes.append(f"older than its source, so not lent: {listed(older)}")
    if large:
        notes.append(
            f"too large to save, so taken as it is now: {listed([*map(path_text, large)])}"
        )
    if not layout.fresh and (changed := outdated_manifests(room, plan, lent)):
        notes.append(
            f"reused dependencies, although {listed([*map(path_text, changed)])} changed since "
            "they were installed: `fresh` builds from nothing"
        )
    return tuple(notes)
