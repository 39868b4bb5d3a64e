"""State folders whose runs did not happen in a work tree of the user's: bundles and trials.

They are laid out like a project's, so the same code replays, diffs and verifies their runs.
Nothing in them may save or restore the files at their `root`, which only lends dependencies.
"""

from enum import StrEnum
from pathlib import Path

from stepwatch.store.project import Project, state_home

ATTEMPT_ID = r"t\d+-[0-9a-f]{4}-\d+"
"""An attempt's id: that of its trial, and its number there."""
RUNNING = "running"
"""The lock in a trial's folder that its runner holds."""
BUNDLE_MARK = "stepwatch-bundle"
"""The name of a bundle's first member, which is empty. Its manifest can only be written last."""


class Detached(StrEnum):
    """The kinds of such folders. Each value is the file that marks one."""

    BUNDLE = "bundle.json"
    TRIAL = "trial.json"


def detached(project: Project | None) -> Detached | None:
    """Tells whether a project's state is a bundle's or a trial's. None if it is neither."""
    if project is None:
        return None
    return next((kind for kind in Detached if (project.state / kind).exists()), None)


def is_bundle(path: Path) -> bool:
    """Whether a file starts as a bundle does. One that is cut short is still known so."""
    try:
        if not path.is_file():
            return False
        with path.open("rb") as file:
            head = file.read(30 + len(BUNDLE_MARK))
    except OSError:
        return False
    return head.startswith(b"PK\3\4") and head[30:] == BUNDLE_MARK.encode()


def bundles_folder() -> Path:
    return state_home() / "bundles"


def trials_folder(project: Project) -> Path:
    return project.state / "trials"


def trials_of(project: Project) -> list[Project]:
    """Gives the state folder of each of a project's trials, newest first."""
    marks = trials_folder(project).glob(f"t*/{Detached.TRIAL}")
    newest = sorted(marks, key=lambda mark: mark.stat().st_mtime_ns, reverse=True)
    return [Project(project.root, mark.parent) for mark in newest]
