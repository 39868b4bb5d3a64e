"""Dates a room's files as the project has them, for `make`, which decides by dates alone.

Otherwise the order in which they happened to be written would decide whether a generated file that
git tracks is made again.
"""

import os
import re
import time
from pathlib import Path

from stepwatch.cleanroom.copying.fill import Made
from stepwatch.cleanroom.copying.plan import Plan
from stepwatch.cleanroom.copying.records import mark
from stepwatch.cleanroom.spec import RoomSpec
from stepwatch.store.objects import Objects
from stepwatch.store.plan import differing_paths

_MAKEFILES = (b"Makefile", b"makefile", b"GNUmakefile")
_MAY_MAKE_A_FILE = re.compile(
    rb"(?m)^[^\s:#=.][^:#=\n]*[./%$][^:#=\n]*:(?!=)|^[%$][^:#=\n]*:(?!=)|^-?include |\$\(MAKE\)"
)


def has_rules_for_files(plan: Plan) -> bool:
    """Whether dates matter to a Makefile, and not to Cargo, which needs changes dated now."""
    found = filter(None, map(plan.file, _MAKEFILES))
    return not plan.crates() and any(_MAY_MAKE_A_FILE.search(plan.data(each)) for each in found)


def date_as_in_project(
    project: Path, tree: Path, made: dict[bytes, Made], objects: Objects, layout: RoomSpec
) -> None:
    """Sets each file's date, and updates `made`. A file of another version is dated now."""
    judged = layout.judged or layout.checkpoint
    others = {*layout.edits, *differing_paths(objects, layout.checkpoint, judged)}
    original, copy, now = os.fsencode(project) + b"/", os.fsencode(tree) + b"/", time.time_ns()
    for folder, it in made.items():
        for place, name in enumerate(it.names):
            path = folder + name
            try:
                date = now if path in others else os.lstat(original + path).st_mtime_ns
            except OSError:
                date = now
            if os.lstat(copy + path).st_mtime_ns != date:
                os.utime(copy + path, ns=(date, date), follow_symlinks=False)
                it.marks[place] = mark(os.lstat(copy + path))
