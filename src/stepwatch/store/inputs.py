"""The files outside a checkpoint's own tree that checks see: `.env`, say, or a very large one."""

import hashlib
import re

from stepwatch.ecosystems.file_names import COMPILED
from stepwatch.model.checkpoints import Checkpoint
from stepwatch.model.text import path_text
from stepwatch.store.objects import Objects
from stepwatch.store.trees import Gap, TreeEntry, differences, walk

_OUTPUT = re.compile(
    rb"(?:\.(?:log(?:\.\d+)?|out|pid|tmp|bak|orig|sw[a-p]|prof|lcov|DS_Store|\w*cache|\w*history)"
    rb"|\.(?:db|sqlite3?)(?:-wal|-shm|-journal)?|~)\Z|\A\.?coverage(?:\.|\Z)|\Ajunit.*\.xml\Z"
)
"""What servers, editors and the agent's own tests keep writing. No verdict would ever last."""
_DATABASE = re.compile(rb"\.(?:db|sqlite3?)(?:-wal)?\Z")


def is_input(name: bytes, entry: TreeEntry | None) -> bool:
    """Whether an entry in the tree of ignored files may change what a check finds."""
    if entry is None or entry.is_folder:
        return False
    is_compiled = entry.gap == Gap.IGNORED_FILE and bool(COMPILED.search(name))
    is_seen = is_compiled or entry.gap in (None, Gap.TOO_LARGE)
    return is_seen and not _OUTPUT.search(name)


def input_mark(path: bytes, entry: TreeEntry) -> int:
    """Gives a number that stands for one input as it is.

    Those of many files are joined with XOR, so that a step costs only what it changed.
    """
    text = b"%o %s %s" % (entry.mode, entry.id.encode(), path)
    return int.from_bytes(hashlib.sha256(text).digest()[:8])


def has_database_changed(objects: Objects, old: Checkpoint, new: Checkpoint) -> bool:
    """Whether an ignored database differs, which is no input though a check may read it."""
    paths = (path for path, _, _ in differences(objects, old.ignored, new.ignored))
    return any(map(_DATABASE.search, paths))


def inputs_of(objects: Objects, ignored: str) -> str:
    """Gives the `inputs` of a checkpoint with this tree of ignored files."""
    mark = 0
    for path, entry in walk(objects, ignored):
        if is_input(path.rpartition(b"/")[2], entry):
            mark ^= input_mark(path, entry)
    return mark_text(mark)


def mark_text(mark: int) -> str:
    """Gives the joined marks of all inputs as a checkpoint holds them."""
    return f"{mark:016x}" if mark else ""


def changed_inputs(
    objects: Objects, old: Checkpoint, new: Checkpoint, *, is_copy: bool = False
) -> tuple[str, ...]:
    """Gives the inputs that differ between two checkpoints.

    `is_copy`: they are of two work trees, where a large file's markers never agree.
    """
    return tuple(
        path_text(path)
        for path, *sides in differences(objects, old.ignored, new.ignored)
        if any(is_input(path.rpartition(b"/")[2], side) for side in sides)
        if not (is_copy and all(side and side.gap for side in sides))
    )
