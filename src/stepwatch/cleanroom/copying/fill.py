"""Makes a room's tree match a plan. All that earlier checks left or altered goes, caches too."""

import os
import stat
from pathlib import Path

import msgspec

from stepwatch.cleanroom.copying.plan import Listing, Plan
from stepwatch.cleanroom.copying.records import mark
from stepwatch.cleanroom.room import remove
from stepwatch.store.restore import write_entry


class Made(msgspec.Struct, array_like=True, gc=False):
    """A folder as it was left for the last check."""

    listing: Listing
    mark: int
    names: list[bytes]
    marks: list[int]
    size: int


def fill(tree: Path, plan: Plan, made: dict[bytes, Made]) -> dict[bytes, Made]:
    """An untouched file costs one `lstat`."""
    root, now = os.fsencode(tree) + b"/", {}
    modes = {b"": stat.S_IFDIR | 0o755}
    for path, listing in plan.listings.items():
        place, was = root + path, made.get(path)
        info = _folder(place[:-1], modes[path] | stat.S_IRWXU)
        modes.update((path + name + b"/", sub[0]) for name, sub in listing.folders.items())
        handle = os.open(place, os.O_RDONLY | os.O_DIRECTORY)
        try:
            is_same = was is not None and was.listing is listing
            if not (was and is_same and was.mark == mark(info)):
                is_same = _drop_strays(place, listing) and is_same
            if was and is_same and _is_untouched(handle, was):
                was.mark, now[path] = mark(os.fstat(handle)), was
            else:
                now[path] = _mend(place, handle, plan, listing, was)
        finally:
            os.close(handle)
    return now


def _folder(place: bytes, mode: int) -> os.stat_result:
    try:
        info = os.lstat(place)
    except FileNotFoundError:
        info = None
    if info and info.st_mode == mode:
        return info
    if not (info and stat.S_ISDIR(info.st_mode)):
        remove(place)
        os.mkdir(place)
    os.chmod(place, stat.S_IMODE(mode))
    return os.lstat(place)


def _drop_strays(place: bytes, listing: Listing) -> bool:
    """Says whether all files are still there."""
    names, files = set(os.listdir(place)), listing.files
    for name in names.difference(files, listing.folders):
        remove(place + name)
    return names.issuperset(files)


def _is_untouched(handle: int, was: Made) -> bool:
    try:
        return was.marks == [mark(os.lstat(name, dir_fd=handle)) for name in was.names]
    except FileNotFoundError:
        return False


def _mend(place: bytes, handle: int, plan: Plan, listing: Listing, was: Made | None) -> Made:
    old = was.listing.files if was else {}
    old_marks = dict(zip(was.names, was.marks, strict=True)) if was else {}
    files, marks, size = listing.files, [], 0
    for name, entry in files.items():
        try:
            info = os.lstat(name, dir_fd=handle)
        except FileNotFoundError:
            info = None
        if not (info and old.get(name) == entry and old_marks[name] == mark(info)):
            if info:
                remove(place + name)
            write_entry(name, entry, plan.data(entry), handle)
            info = os.lstat(name, dir_fd=handle)
        marks.append(mark(info))
        size += info.st_blocks * 512
    return Made(listing, mark(os.fstat(handle)), list(files), marks, size)
