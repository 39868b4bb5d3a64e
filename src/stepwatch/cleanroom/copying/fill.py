"""Makes a room's tree match a plan. All that earlier checks left or altered goes, caches too."""

import os
import stat
from pathlib import Path

import msgspec

from stepwatch.cleanroom.copying.plan import CopyPlan, FolderListing
from stepwatch.cleanroom.copying.records import lstat_if_there, mark
from stepwatch.cleanroom.room import remove
from stepwatch.store.restore import write_entry


class FilledFolder(msgspec.Struct, array_like=True, gc=False):
    """A folder as it was left for the last check."""

    listing: FolderListing
    mark: int
    names: list[bytes]
    marks: list[int]
    size: int


def fill(
    tree: Path, plan: CopyPlan, before: dict[bytes, FilledFolder]
) -> dict[bytes, FilledFolder]:
    """Makes a tree match a plan, and gives its new record. An untouched file costs one `lstat`."""
    root = os.fsencode(tree) + b"/"
    filled = {}
    modes = {b"": stat.S_IFDIR | 0o755}
    for path, listing in plan.listings.items():
        place = root + path
        info = _make_folder(place[:-1], modes[path] | stat.S_IRWXU)
        modes.update((path + name + b"/", sub[0]) for name, sub in listing.folders.items())
        handle = os.open(place, os.O_RDONLY | os.O_DIRECTORY)
        try:
            was = before.get(path)
            has_same_plan = was is not None and was.listing is listing
            if not (was and has_same_plan and was.mark == mark(info)):
                _remove_strays(place, listing)
            if was and has_same_plan and _is_untouched(handle, was):
                was.mark = mark(os.fstat(handle))
                filled[path] = was
            else:
                filled[path] = _write_files(place, handle, plan, listing, was)
        finally:
            os.close(handle)
    return filled


def _make_folder(place: bytes, mode: int) -> os.stat_result:
    info = lstat_if_there(place)
    if info and info.st_mode == mode:
        return info
    if not (info and stat.S_ISDIR(info.st_mode)):
        remove(place)
        os.mkdir(place)
    os.chmod(place, stat.S_IMODE(mode))
    return os.lstat(place)


def _remove_strays(place: bytes, listing: FolderListing) -> None:
    """Removes from a folder all that its listing lacks."""
    for name in set(os.listdir(place)).difference(listing.files, listing.folders):
        remove(place + name)


def _is_untouched(handle: int, was: FilledFolder) -> bool:
    try:
        return was.marks == [mark(os.lstat(name, dir_fd=handle)) for name in was.names]
    except FileNotFoundError:
        return False


def _write_files(
    place: bytes, handle: int, plan: CopyPlan, listing: FolderListing, was: FilledFolder | None
) -> FilledFolder:
    """Writes those of a folder's files that are not there as the plan has them."""
    old, old_marks = {}, {}
    if was:
        old = was.listing.files
        old_marks = dict(zip(was.names, was.marks, strict=True))
    files = listing.files
    marks = []
    size = 0
    for name, entry in files.items():
        info = lstat_if_there(name, handle)
        if not (info and old.get(name) == entry and old_marks[name] == mark(info)):
            if info:
                remove(place + name)
            write_entry(name, entry, plan.data(entry), handle)
            info = os.lstat(name, dir_fd=handle)
        marks.append(mark(info))
        size += info.st_blocks * 512
    return FilledFolder(listing, mark(os.fstat(handle)), list(files), marks, size)
