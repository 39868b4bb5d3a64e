"""The files that `git clean` and other git commands would lose, as git itself tells."""

import filecmp
import os
from collections.abc import Iterator, Sequence

from stepwatch.shell.arguments import Arguments
from stepwatch.shell.file_kinds import is_cache, is_rebuildable
from stepwatch.shell.places import UNKNOWN, Places, absolute

_WOULD_REMOVE = "Would remove "
_SUBMODULE_MODE = "160000 "


def cleaned(given: Arguments, folder: str, places: Places) -> Iterator[str]:
    """Gives the paths that `git clean` would delete with these arguments."""
    options = [option for option in ("-d", "-x", "-X") if given.has(option)]
    options += ["-f" for _ in given.values("-f --force")]
    options += [f"--exclude={pattern}" for pattern in given.values("-e --exclude")]
    paths: Sequence[str] = given.operands
    if any(UNKNOWN in path for path in paths):
        paths = ["."]
    argv = ("-c", "core.quotePath=true", "clean", "--dry-run", *options, "--", *paths)
    for line in (places.ask_git(folder, *argv) or "").splitlines():
        if line.startswith(_WOULD_REMOVE):
            yield absolute(folder, _unquoted(line.removeprefix(_WOULD_REMOVE)))


def _unquoted(name: str) -> str:
    """Reads an unusual name, which git quotes as C does, byte by byte."""
    if not name.startswith('"'):
        return name
    return os.fsdecode(name[1:-1].encode().decode("unicode_escape").encode("latin-1"))


def changed_in_worktree(folder: str, paths: Sequence[str], places: Places) -> list[str]:
    """Gives the changed tracked files among the paths, if the folder is in another worktree."""
    tree = places.other_worktree(folder)
    if tree is None:
        return []
    if any(UNKNOWN in path for path in paths):
        paths = []
    changed = [
        absolute(tree, name)
        for state, name in _status(folder, paths, places) or ()
        if state.strip() not in ("??", "!!", "D")
    ]
    return [path for path in changed if places.other_worktree(path)]


def untracked_in_submodules(paths: Sequence[str], folder: str, places: Places) -> Iterator[str]:
    """Gives what git has no copy of in the submodules among the paths, or with none, in all."""
    if any(UNKNOWN in path for path in paths):
        paths = []
    entries = places.ask_git(folder, "ls-files", "--stage", "-z", "--", *paths) or ""
    for entry in entries.split("\0"):
        submodule = absolute(folder, entry.partition("\t")[2])
        if entry.startswith(_SUBMODULE_MODE) and os.path.lexists(f"{submodule}/.git"):
            yield from cleaned(Arguments(["-ffdx"]), submodule, places)
            yield from untracked_in_submodules([], submodule, places)


def _status(tree: str, paths: Sequence[str], places: Places) -> list[tuple[str, str]] | None:
    """Gives the state and name of each file that differs from HEAD. None if git cannot be asked.

    `git status` would run the repo's filters on changed files, so each is turned off.
    """
    filters = places.ask_git(tree, "config", "-z", "--name-only", "--get-regexp", r"^filter\.")
    if filters is None or "=" in filters:  # `-c` cannot name such a filter.
        return None
    no_filters = [word for key in filters.split("\0")[:-1] for word in ("-c", f"{key}=")]
    options = ("--porcelain", "-z", "--no-renames", "--untracked-files=normal", "--ignored")
    argv = (*no_filters, "status", *options, "--ignore-submodules=dirty", "--", *paths)
    entries = (places.ask_git(tree, *argv) or "").split("\0")[:-1]
    return [(entry[:2], entry[3:].rstrip("/")) for entry in entries]


def only_in_worktree(tree: str, places: Places, *, with_changes: bool = True) -> list[str] | None:
    """Names the work that would go with a worktree. None if git cannot be asked."""
    status = _status(tree, [], places)
    if status is None:
        return None
    lost = []
    for state, name in status:
        if state.strip() == "D" or is_cache(name):
            continue
        if state == "!!":
            is_lost = _is_own_data(name, tree, places.root)
        else:
            is_lost = with_changes and not os.path.islink(os.path.join(tree, name))
        if is_lost:
            lost.append(name)
    elsewhere = ("--not", "--branches", "--remotes", "--tags", "--")
    if places.ask_git(tree, "rev-list", "-1", "HEAD", *elsewhere):
        lost.append("commits on no branch")
    return lost


def _is_own_data(name: str, tree: str, root: str) -> bool:
    """Whether an ignored path is neither built, nor a link, nor a copy of the project's file."""
    path, original = os.path.join(tree, name), os.path.join(root, name)
    if is_rebuildable(os.path.basename(name)) or os.path.islink(path):
        return False
    try:
        return not filecmp.cmp(path, original, shallow=False)
    except OSError:
        return True
