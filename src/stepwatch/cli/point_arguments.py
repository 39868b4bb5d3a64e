"""For `diff` and `verify`: whose points they are, this project's or a detached run's."""

import os
import re
from pathlib import Path

from stepwatch.cli.current_project import this_project
from stepwatch.errors import StepwatchError
from stepwatch.model.text import clip
from stepwatch.runs.history import open_source
from stepwatch.store.detached import ATTEMPT_ID, is_bundle
from stepwatch.store.project import Project


def place_and_points(words: list[str], *, most: int) -> tuple[Project, Path | None, list[str]]:
    """The journal is None for this project's own run."""
    first = words[0] if words else ""
    is_detached = is_bundle(Path(first)) or re.fullmatch(ATTEMPT_ID, first) is not None
    if not is_detached and first.endswith(".stepwatch"):
        flaw = (
            "is no bundle, or is damaged at its start" if os.path.exists(first) else "is not there"
        )
        raise StepwatchError(f"{first} {flaw}", "`stepwatch export -o FILE` writes one")
    points = [*map(clip, words[is_detached:])]
    if len(points) > most:
        raise StepwatchError(
            f"unrecognized arguments: {' '.join(points[most:])}",
            "only a bundle or an attempt's id may stand before the points",
        )
    if not is_detached:
        return this_project(), None, points
    recording = open_source(first)
    if recording.project is None:
        raise StepwatchError(
            f"{first} holds a raw session, which has no checkpoints",
            "`stepwatch replay` shows the diffs that it logged",
        )
    return recording.project, recording.journal, points
