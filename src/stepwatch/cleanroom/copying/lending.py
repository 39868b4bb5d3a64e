"""Decides which of the builds and ignored files that a project has in place a room gets."""

import os
from dataclasses import dataclass, field

from stepwatch.cleanroom.copying.builds import InPlace, Kind, Survey, is_small_enough_to_copy
from stepwatch.cleanroom.copying.lent import Lent
from stepwatch.cleanroom.copying.plan import Plan
from stepwatch.cleanroom.room import Room
from stepwatch.cleanroom.spec import RoomSpec
from stepwatch.store.objects import Objects


@dataclass
class Lending:
    """What becomes of all that the project has in place."""

    folders: list[Lent] = field(default_factory=list)
    files: list[bytes] = field(default_factory=list)
    left_out: list[InPlace] = field(default_factory=list)
    outdated: list[InPlace] = field(default_factory=list)


def decide_lending(
    room: Room, plan: Plan, objects: Objects, layout: RoomSpec, lent: list[Lent], private: bool
) -> Lending:
    """Decides what is lent, and takes the outdated builds out of the plan."""
    places = (each.place for each in lent if room.original in each.place.parents)
    dependencies = [os.fsencode(place.relative_to(room.original)) for place in places]
    result = Lending()
    for each in Survey(room.original, plan, objects, layout).found(dependencies):
        place = room.original / os.fsdecode(each.path)
        is_lent = (each.is_current or layout.includes_outdated) and (
            each.is_saved or not layout.fresh
        )
        if is_lent and each.is_folder and not (private or is_small_enough_to_copy(place)):
            is_lent = False
        if not is_lent:
            result.left_out.append(each)
            if not each.is_current and (each.kind != Kind.OTHER or each.path in layout.needed):
                result.outdated.append(each)
            if each.kind != Kind.OTHER:
                plan.edit(each.path, None)
        elif each.is_folder:
            result.folders.append(Lent(place, place))
        elif not each.is_saved and place.is_file():
            plan.edit(each.path, None)
            plan.add_folder(os.path.dirname(each.path))
            result.files.append(each.path)
    return result
