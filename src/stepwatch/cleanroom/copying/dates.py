"""Dates a room's files as the project has them, for a tool that decides by dates alone.

Otherwise the order in which they happened to be written would decide whether a generated file that
git tracks is made again.
"""

import os
import time
from pathlib import Path

from stepwatch.cleanroom.copying.fill import FilledFolder
from stepwatch.cleanroom.copying.plan import CopyPlan
from stepwatch.cleanroom.copying.records import mark
from stepwatch.cleanroom.spec import RoomSpec
from stepwatch.ecosystems.project_copy import ProjectCopy
from stepwatch.ecosystems.registry import ROOM_SUPPORT
from stepwatch.store.objects import Objects
from stepwatch.store.plan import differing_paths


def needs_project_dates(plan: CopyPlan, copy: ProjectCopy) -> bool:
    """Whether a tool wants the project's dates, and none needs every change to be dated now."""
    is_wanted = any(support.needs_project_dates(copy) for support in ROOM_SUPPORT)
    return is_wanted and not plan.build_folders()


def date_as_in_project(
    project: Path, tree: Path, filled: dict[bytes, FilledFolder], objects: Objects, spec: RoomSpec
) -> None:
    """Sets each file's date, and updates `filled`. A file of another version is dated now."""
    judged = spec.judged or spec.checkpoint
    others = {*spec.edits, *differing_paths(objects, spec.checkpoint, judged)}
    original, copy, now = os.fsencode(project) + b"/", os.fsencode(tree) + b"/", time.time_ns()
    for folder, record in filled.items():
        for index, name in enumerate(record.names):
            path = folder + name
            try:
                date = now if path in others else os.lstat(original + path).st_mtime_ns
            except OSError:
                date = now
            if os.lstat(copy + path).st_mtime_ns != date:
                os.utime(copy + path, ns=(date, date), follow_symlinks=False)
                record.marks[index] = mark(os.lstat(copy + path))
