"""The files outside a checkpoint's own tree that checks see: `.env`, say, or a very large one."""

import hashlib
import re

from stepwatch.model.checkpoints import Checkpoint
from stepwatch.model.text import path_text
from stepwatch.store.objects import Objects
from stepwatch.store.trees import Entry, Gap, differences

_OUTPUT = re.compile(
    rb"(?:\.(?:log(?:\.\d+)?|out|pid|tmp|bak|orig|sw[a-p]|prof|lcov|DS_Store|\w*cache|\w*history)"
    rb"|\.(?:db|sqlite3?)(?:-wal|-shm|-journal)?|~)\Z|\A\.?coverage(?:\.|\Z)|\Ajunit.*\.xml\Z"
)
"""What servers, editors and the agent's own tests keep writing. No verdict would ever last."""


def is_input(name: bytes, entry: Entry | None) -> bool:
    """For an entry of the tree `ignored`."""
    is_seen = entry is not None and not entry.is_folder and entry.gap in (None, Gap.TOO_LARGE)
    return is_seen and not _OUTPUT.search(name)


def input_mark(path: bytes, entry: Entry) -> int:
    """Those of many files are joined with XOR, so that a step costs only what it changed."""
    text = b"%o %s %s" % (entry.mode, entry.id.encode(), path)
    return int.from_bytes(hashlib.sha256(text).digest()[:8])


def changed_inputs(
    objects: Objects, old: Checkpoint, new: Checkpoint, *, is_copy: bool = False
) -> tuple[str, ...]:
    """`is_copy`: they are of two work trees, where a large file's markers never agree."""
    return tuple(
        path_text(path)
        for path, *sides in differences(objects, old.ignored, new.ignored)
        if any(is_input(path.rpartition(b"/")[2], side) for side in sides)
        if not (is_copy and all(side and side.gap == Gap.TOO_LARGE for side in sides))
    )
