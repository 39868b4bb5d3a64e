"""The points that `diff` and `verify` take, which a bundle or an attempt's id may precede."""

import os
import re
from pathlib import Path

from stepwatch.cli.current_project import this_project
from stepwatch.cli.parser import POINT_HELP
from stepwatch.errors import StepwatchError
from stepwatch.model.text import clip
from stepwatch.runs.recordings import open_source
from stepwatch.store.detached import ATTEMPT_ID, is_bundle
from stepwatch.store.project import Project

POINTS_HELP = f"{POINT_HELP} A bundle, or the id of a trial's attempt, may stand before the points."


def run_and_points(words: list[str], *, max_points: int) -> tuple[Project, Path | None, list[str]]:
    """Gives the project and the journal that the points belong to, and the points.

    The journal is None for this project's own run.
    """
    if not words or not _names_detached_run(words[0]):
        points = _checked_points(words, max_points)
        return this_project(), None, points
    points = _checked_points(words[1:], max_points)
    recording = open_source(words[0])
    if recording.project is None:
        raise StepwatchError(
            f"{words[0]} holds a raw session, which has no checkpoints",
            "`stepwatch replay` shows the diffs that it logged",
        )
    return recording.project, recording.journal, points


def _names_detached_run(word: str) -> bool:
    """Whether a word is a bundle or an attempt's id. Raises if it only looks like a bundle."""
    if is_bundle(Path(word)) or re.fullmatch(ATTEMPT_ID, word):
        return True
    if not word.endswith(".stepwatch"):
        return False
    hint = "`stepwatch export -o FILE` writes one"
    if os.path.exists(word):
        raise StepwatchError(f"{word} is no bundle, or is damaged at its start", hint)
    raise StepwatchError(f"{word} is not there", hint)


def _checked_points(words: list[str], max_points: int) -> list[str]:
    points = [clip(word) for word in words]
    if len(points) > max_points:
        raise StepwatchError(
            f"unrecognized arguments: {' '.join(points[max_points:])}",
            "only a bundle or an attempt's id may stand before the points",
        )
    return points
