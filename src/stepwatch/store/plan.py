"""Plans what has to change on disk to get from one checkpoint to another. It touches nothing."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from stepwatch import system
from stepwatch.ecosystems.file_names import CACHE_ENDINGS
from stepwatch.model.checkpoints import Checkpoint
from stepwatch.store.objects import Objects
from stepwatch.store.trees import Gap, TreeEntry, content, differences, find, parents, read_tree


@dataclass(frozen=True)
class Swap:
    """What is at a path, and what is to be there. None is nothing."""

    path: bytes
    now: TreeEntry | None
    want: TreeEntry | None


@dataclass(frozen=True)
class PlanRules:
    """What a plan may and may not touch. Whatever they say, it never replaces unsaved bytes."""

    limits: Sequence[bytes] = ()
    """If there are any, only these paths and what is under them may change."""
    staying: Mapping[bytes, str] = field(default_factory=dict)
    """Files and folders that must be left as they are, and why."""
    stored: Mapping[bytes, TreeEntry] = field(default_factory=dict)
    """Files that are too large for the current checkpoint, and that the store has all the same."""
    may_remove_ignored: Callable[[bytes], bool] = lambda _path: False


@dataclass
class Plan:
    """All that a rollback is going to change, and what it leaves."""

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


def look_up(objects: Objects, checkpoint: Checkpoint, path: bytes) -> tuple[TreeEntry | None, bool]:
    """Gives what a checkpoint holds at a path, and whether that is ignored."""
    entry = find(objects, checkpoint.tree, path)
    if entry:
        return entry, False
    return find(objects, checkpoint.ignored, path), True


def is_within(path: bytes, limits: Sequence[bytes]) -> bool:
    """Whether a path is one of these, or lies under one."""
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
    """Gives the paths that differ, ignored ones too, with a folder before its content."""
    pairs = (one.tree, other.tree), (one.ignored, other.ignored)
    found = {path for old, new in pairs for path, _, _ in differences(objects, old, new)}
    return sorted(found, key=lambda path: path.split(b"/"))


def unsaved_counterparts(objects: Objects, current: Checkpoint, target: Checkpoint) -> list[bytes]:
    """Gives the paths that the target holds, and that the current checkpoint has not saved."""
    found = []
    for path in differing_paths(objects, current, target):
        now, _ = look_up(objects, current, path)
        want, _ = look_up(objects, target, path)
        if now and now.gap and want and not want.gap:
            found.append(path)
    return found


def make_plan(objects: Objects, current: Checkpoint, target: Checkpoint, rules: PlanRules) -> Plan:
    """Plans the way from one checkpoint to another."""
    planner = _Planner(objects, current, target, rules)
    for path in differing_paths(objects, current, target):
        planner.add(path)
    return planner.finish()


class _Planner:
    """Decides on each differing path, a folder before its content."""

    def __init__(
        self, objects: Objects, current: Checkpoint, target: Checkpoint, rules: PlanRules
    ) -> None:
        self._objects = objects
        self._current = current
        self._target = target
        self._rules = rules
        self._above_limits = {parent for limit in rules.limits for parent in parents(limit)}
        self._plan = Plan()
        self._swaps: dict[bytes, Swap] = {}
        self._on_demand: set[bytes] = set()
        """Folders that are made only if something inside them is brought back."""

    def add(self, path: bytes) -> None:
        now, is_ignored_now = look_up(self._objects, self._current, path)
        if path in self._rules.stored:
            now, is_ignored_now = self._rules.stored[path], False
        want, was_ignored = look_up(self._objects, self._target, path)
        swap = Swap(path, now, want)
        if _changes_nothing(swap):
            return
        if self._rules.limits and not is_within(path, self._rules.limits):
            if path in self._above_limits and _makes_folder(swap):
                self._add_on_demand(swap)
        elif self._is_told_to_stay(path) or self._has_unsaved_side(swap):
            return
        elif is_ignored_now and now and not now.is_folder and want is None:
            self._remove_ignored_file(swap)
        elif was_ignored and now is None and _makes_folder(swap):
            self._add_on_demand(swap)
        else:
            self._swaps[path] = swap

    def finish(self) -> Plan:
        plan = self._plan
        self._keep_folders_with_kept_content()
        certain = self._swaps.keys() - self._on_demand
        needed_folders = {parent for path in certain for parent in parents(path)}
        plan.swaps = [
            swap for path, swap in self._swaps.items() if path in certain or path in needed_folders
        ]
        for path in needed_folders:
            now, _ = look_up(self._objects, self._current, path)
            if now and now.is_folder:
                plan.modes[path] = now.mode
        for swap in plan.swaps:
            if swap.want and swap.want.is_folder:
                plan.modes[swap.path] = swap.want.mode
        return plan

    def _add_on_demand(self, swap: Swap) -> None:
        self._swaps[swap.path] = swap
        self._on_demand.add(swap.path)

    def _is_told_to_stay(self, path: bytes) -> bool:
        """Whether the rules keep a path or a folder above it. If so, the plan now names that."""
        for candidate in (path, *parents(path)):
            if candidate in self._rules.staying:
                self._plan.kept[candidate] = self._rules.staying[candidate]
                return True
        return False

    def _has_unsaved_side(self, swap: Swap) -> bool:
        """Whether either checkpoint lacks a path's bytes. If so, the plan now says what follows."""
        gap_now = swap.now.gap if swap.now else None
        gap_then = swap.want.gap if swap.want else None
        if gap_now and not gap_then:
            self._plan.kept[swap.path] = f"not saved: {gap_now.reason}"
            if gap_now == Gap.TOO_LARGE and swap.want:
                self._plan.outgrown.append(swap.path)
        elif gap_then and not gap_now:
            if swap.now:
                self._plan.kept[swap.path] = f"was not saved at that point: {gap_then.reason}"
            elif not swap.path.endswith(CACHE_ENDINGS):
                self._plan.lost.append(swap.path)
        return bool(gap_now or gap_then)

    def _remove_ignored_file(self, swap: Swap) -> None:
        """Removes it if the rules allow that, or if a file has to take its folder's place."""
        is_in_the_way = any(self._swaps[folder].want for folder in self._folders_going(swap.path))
        if is_in_the_way or self._rules.may_remove_ignored(swap.path):
            self._swaps[swap.path] = swap
        else:
            self._plan.kept[swap.path] = "ignored, and not made by the agent"

    def _folders_going(self, path: bytes) -> list[bytes]:
        """Gives the folders above a path that are to be removed, or to become files."""
        going = []
        for parent in parents(path):
            swap = self._swaps.get(parent)
            if swap and not (swap.want and swap.want.is_folder):
                going.append(parent)
        return going

    def _keep_folders_with_kept_content(self) -> None:
        for path in list(self._plan.kept):
            for folder in self._folders_going(path):
                if self._swaps.pop(folder).want:
                    self._plan.kept[folder] = "is now a folder that holds unsaved files"


def _changes_nothing(swap: Swap) -> bool:
    """Whether both sides are the same, but for a folder's content, which has swaps of its own."""
    if swap.now and swap.want and swap.now.is_folder:
        return swap.now.mode == swap.want.mode
    return swap.now == swap.want


def _makes_folder(swap: Swap) -> bool:
    is_folder_now = swap.now is not None and swap.now.is_folder
    return swap.want is not None and swap.want.is_folder and not is_folder_now
