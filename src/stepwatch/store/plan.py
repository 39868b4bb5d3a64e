"""What has to change on disk to get from one checkpoint to another. It touches nothing."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from stepwatch import system
from stepwatch.model.checkpoints import Checkpoint
from stepwatch.store.ignore import CACHES
from stepwatch.store.objects import Objects
from stepwatch.store.trees import Entry, Gap, content, differences, find, parents, read_tree


@dataclass(frozen=True)
class Swap:
    path: bytes
    now: Entry | None
    want: Entry | None


@dataclass
class Plan:
    swaps: list[Swap] = field(default_factory=list)
    """A folder comes before its content."""
    kept: dict[bytes, str] = field(default_factory=dict)
    """Paths that differ but stay as they are, and why."""
    lost: list[bytes] = field(default_factory=list)
    """Paths that were there at the target, unsaved, and have gone since."""
    outgrown: list[bytes] = field(default_factory=list)
    """Files that the target holds, and that stay since they are now too large to be saved first."""
    new_places: list[bytes] = field(default_factory=list)
    """Paths that stay, and to which those may have been moved."""
    warnings: list[str] = field(default_factory=list)
    data: dict[bytes, str] = field(default_factory=dict)
    """The paths that stay because a program keeps its data there, or may come to."""
    refused: list[bytes] = field(default_factory=list)
    """Paths that should go back and cannot: data that the user named, and what is `outgrown`."""
    modes: dict[bytes, int] = field(default_factory=dict)
    """What each folder that is touched must end up with."""


def look_up(objects: Objects, checkpoint: Checkpoint, path: bytes) -> tuple[Entry | None, bool]:
    """What a checkpoint holds at a path, and whether that is ignored."""
    if entry := find(objects, checkpoint.tree, path):
        return entry, False
    return find(objects, checkpoint.ignored, path), True


def is_within(path: bytes, limits: Sequence[bytes]) -> bool:
    return any(path == limit or path.startswith(limit + b"/") for limit in limits)


def stored_spellings(objects: Objects, trees: Sequence[str], path: bytes) -> list[bytes]:
    """Gives the paths in these trees that a case-folding disk takes for this one."""
    found = [(b"", tree) for tree in trees]
    for name in path.split(b"/"):
        wanted = system.folded(os.fsdecode(name))
        found = [
            (folder + b"/" + stored, content(entry))
            for folder, tree in found
            for stored, entry in read_tree(objects, tree).items()
            if system.folded(os.fsdecode(stored)) == wanted
        ]
    return sorted({spelling[1:] for spelling, _ in found})


def differing_paths(objects: Objects, one: Checkpoint, other: Checkpoint) -> list[bytes]:
    pairs = (one.tree, other.tree), (one.ignored, other.ignored)
    found = {path for old, new in pairs for path, _, _ in differences(objects, old, new)}
    return sorted(found, key=lambda path: path.split(b"/"))


def blind_spots(objects: Objects, current: Checkpoint, target: Checkpoint) -> list[bytes]:
    """Paths that the target holds and that are ignored now. They must be saved first."""
    found = []
    for path in differing_paths(objects, current, target):
        (now, _), (want, _) = look_up(objects, current, path), look_up(objects, target, path)
        if now and now.gap and want and not want.gap:
            found.append(path)
    return found


def make_plan(
    objects: Objects,
    current: Checkpoint,
    target: Checkpoint,
    limits: Sequence[bytes],
    may_remove_ignored: Callable[[bytes], bool],
    staying: Mapping[bytes, str],
    stored: Mapping[bytes, Entry],
) -> Plan:
    """Plans the way from one checkpoint to another.

    `staying`: files and folders that must be left as they are, and why.
    `stored`: files that `current` lacks for their size, and whose bytes the store has all the same.
    """
    plan = Plan()
    swaps: dict[bytes, Swap] = {}
    on_demand: set[bytes] = set()
    above_limits = {parent for limit in limits for parent in parents(limit)}
    for path in differing_paths(objects, current, target):
        now, now_ignored = look_up(objects, current, path)
        if path in stored:
            now, now_ignored = stored[path], False
        want, want_ignored = look_up(objects, target, path)
        if now == want or (now and want and now.is_folder and now.mode == want.mode):
            continue
        if limits and not is_within(path, limits):
            if path in above_limits and want and want.is_folder and not (now and now.is_folder):
                swaps[path] = Swap(path, now, want)
                on_demand.add(path)
        elif stays := next((each for each in (path, *parents(path)) if each in staying), None):
            plan.kept[stays] = staying[stays]
        elif now and now.gap:
            if not (want and want.gap):
                plan.kept[path] = f"not saved: {now.gap.reason}"
            if now.gap == Gap.TOO_LARGE and want and not want.gap:
                plan.outgrown.append(path)
        elif want and want.gap:
            if now:
                plan.kept[path] = f"was not saved at that point: {want.gap.reason}"
            elif not path.endswith(CACHES):
                plan.lost.append(path)
        elif now and not want and now_ignored and not now.is_folder:
            in_the_way = any(p in swaps and swaps[p].want for p in _folders_lost(swaps, path))
            if in_the_way or may_remove_ignored(path):
                swaps[path] = Swap(path, now, None)
            else:
                plan.kept[path] = "ignored, and not made by the agent"
        else:
            swaps[path] = Swap(path, now, want)
            if want and want.is_folder and want_ignored and not now:
                on_demand.add(path)  # Made only if something in it can be brought back.
    _drop_blocked(plan, swaps)
    needed = {parent for path in swaps.keys() - on_demand for parent in parents(path)}
    plan.swaps = [swap for path, swap in swaps.items() if path not in on_demand or path in needed]
    for path in needed:
        now, _ = look_up(objects, current, path)
        if now and now.is_folder:
            plan.modes[path] = now.mode
    plan.modes |= {s.path: s.want.mode for s in plan.swaps if s.want and s.want.is_folder}
    return plan


def _folders_lost(swaps: dict[bytes, Swap], path: bytes) -> list[bytes]:
    """The folders above a path that are to stop being folders."""
    return [
        parent
        for parent in parents(path)
        if (swap := swaps.get(parent)) and not (swap.want and swap.want.is_folder)
    ]


def _drop_blocked(plan: Plan, swaps: dict[bytes, Swap]) -> None:
    """A folder that holds something unsaved can neither go nor become a file."""
    for path in list(plan.kept):
        for parent in _folders_lost(swaps, path):
            if swaps.pop(parent).want:
                plan.kept[parent] = "is now a folder that holds unsaved files"
