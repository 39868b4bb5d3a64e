"""State folders whose runs did not happen in a work tree of the user's: bundles and trials.

They are laid out like a project's, so the same code replays, diffs and verifies their runs.
Nothing in them may save or restore the files at their `root`, which only lends dependencies.
"""

from enum import StrEnum
from pathlib import Path

from stepwatch.store.project import Project, state_home

ATTEMPT_ID = r"t\d+-[0-9a-f]{4}-\d+"
"""Its trial's id, and its number there."""
RUNNING = "running"
"""The lock in a trial's folder that its runner holds."""
BUNDLE_MARK = "stepwatch-bundle"
"""The name of a bundle's first member, which is empty. Its manifest can only be written last."""


class Detached(StrEnum):
    """Each value is the file that marks such a folder."""

    BUNDLE = "bundle.json"
    TRIAL = "trial.json"


def detached(project: Project | None) -> Detached | None:
    return next((kind for kind in Detached if project and (project.state / kind).exists()), None)


def is_bundle(path: Path) -> bool:
    """By its first bytes, so that one that is cut short is still known for what it is."""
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
    """Newest first."""
    marks = trials_folder(project).glob(f"t*/{Detached.TRIAL}")
    newest = sorted(marks, key=lambda mark: mark.stat().st_mtime_ns, reverse=True)
    return [Project(project.root, mark.parent) for mark in newest]
