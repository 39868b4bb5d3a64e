"""Finds the project that a folder belongs to. Kept light: `status` imports it."""

import os
from pathlib import Path

from stepwatch.errors import StepwatchError
from stepwatch.store.project import Project, folder_mark, known_projects, project_markers

_SYSTEM_FOLDERS = frozenset({
    "/Applications", "/Library", "/System", "/Users", "/Volumes", "/bin", "/boot", "/dev", "/etc",
    "/home", "/lib", "/media", "/mnt", "/opt", "/private", "/private/tmp", "/proc", "/run",
    "/sbin", "/srv", "/sys", "/tmp", "/usr", "/usr/bin", "/usr/lib", "/usr/local", "/var",
    "/var/tmp",
})  # fmt: skip


class NoProject(StepwatchError):
    """The folder is too wide to be a project."""


def current_folder() -> Path:
    try:
        return Path.cwd()
    except OSError:
        raise StepwatchError("the current folder no longer exists", "cd to your project") from None


def find_project(folder: Path) -> Project:
    """Gives the project with a live run around a folder, else the nearest that looks like one."""
    folder = folder.resolve()
    candidates = []
    for candidate in (folder, *folder.parents):
        if _why_too_wide(candidate):
            break
        candidates.append(Project(candidate))
        if os.path.lexists(candidate / ".git"):
            break
    if not candidates:
        raise NoProject(
            f"{folder} is not a project: it is {_why_too_wide(folder)}",
            "cd to the project's own folder; stepwatch saves and restores all that is in it",
        )
    for project in candidates:
        if project.socket.exists():
            return project
    for project in map(_with_history, candidates):
        if os.path.lexists(project.root / ".git"):
            return project
        if any(os.path.lexists(project.root / name) for name in project_markers()):
            return project
        if project.runs.is_dir():
            return project
    return candidates[0]


def _is_as_noted(project: Project) -> bool:
    """Whether the project's folder is the one that its state was last about."""
    try:
        return project.inode.read_bytes() == folder_mark(project.root)
    except OSError:
        return project.state.exists()


def _may_have_moved(known: Project) -> bool:
    """Whether a folder that this state was about may now be elsewhere. It loads nothing more."""
    try:
        return known.inode.read_bytes() != folder_mark(known.root) or known.had_others.exists()
    except OSError:
        return True


def _with_history(project: Project) -> Project:
    """Gives the project with its history, if it has been moved since that was stored."""
    if _is_as_noted(project) or not any(map(_may_have_moved, known_projects())):
        return project
    from stepwatch.store.moved_project import take_over_history

    return take_over_history(project)


def _why_too_wide(folder: Path) -> str | None:
    """Says what a folder is, if stepwatch must not save and restore all that is in it."""
    home = Path(os.path.expanduser("~")).resolve()
    if folder == home:
        return "your home folder"
    if str(folder) in _SYSTEM_FOLDERS or folder == folder.parent:
        return "a system folder"
    if folder == Path(os.environ.get("TMPDIR") or "/tmp").resolve():
        return "the folder for temporary files"
    if folder in home.parents and not os.path.lexists(folder / ".git"):
        return "above your home folder"
    return None
