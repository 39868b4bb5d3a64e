"""The live runs of other projects that share files with this one, from a folder above or below."""

from collections.abc import Iterator
from pathlib import Path

from stepwatch.repo.repository import Repo
from stepwatch.runs.client import connect
from stepwatch.store.project import Project, known_projects


def live_neighbours(project: Project) -> Iterator[Project]:
    """Yields each project with a live run whose folder holds this one's, or lies inside it."""
    for other in known_projects():
        outer, inner = sorted((project.root, other.root))
        if outer not in inner.parents or _is_set_apart(inner, outer):
            continue
        if connection := connect(other):
            connection.close()
            yield other


def _is_set_apart(inner: Path, outer: Path) -> bool:
    """Whether a linked worktree lies between them, which the outer one's checkpoints leave out."""
    between = (folder for folder in (inner, *inner.parents) if outer in folder.parents)
    return any(repo and repo.is_linked_worktree for repo in map(Repo.at, between))
