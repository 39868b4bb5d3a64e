"""Tells whether a folder that is new at a known path is another project than the one before."""

import os
import re
from itertools import islice

from stepwatch.repo.git import ask_git
from stepwatch.repo.repository import Repo, tracked
from stepwatch.store.file_index import entry_on_disk, indexed_ids
from stepwatch.store.project import Project, project_markers

_HEAD = re.compile(rb'"head":"([0-9a-f]{40,64})"')
_MAX_COMPARED_FILES = 200


def is_other_project(project: Project) -> bool:
    """Whether the folder has work of its own, and neither the history's commits nor its files."""
    known = indexed_ids(project.state / "index")
    repo = Repo.at(project.root)
    if repo and repo.head()[0] and tracked(project.root):
        return not (_has_a_known_commit(project) or _has_most_files(project, known))
    names = set(os.listdir(project.root))
    known_names = {os.fsdecode(path.partition(b"/")[0]) for path in known}
    if not known_names or names.isdisjoint(project_markers()):
        return False
    return names.isdisjoint(known_names)


def _has_a_known_commit(project: Project) -> bool:
    """Whether the repo has a commit that a journal names, or git cannot tell."""
    commits = {id for journal in project.journals() for id in _HEAD.findall(journal.read_bytes())}
    asked = b"".join(id + b"\n" for id in commits)
    kinds = ask_git(project.root, "cat-file", "--batch-check=%(objecttype)", given=asked)
    return kinds is None or b"commit" in kinds.splitlines()


def _has_most_files(project: Project, known: dict[bytes, str]) -> bool:
    """Recognises a new clone that is shallow, or that lacks commits which were never pushed."""
    root, same = os.fsencode(project.root) + b"/", 0
    compared = list(islice(known.items(), _MAX_COMPARED_FILES))
    for path, id in compared:
        entry = entry_on_disk(root + path)
        if entry and entry.id == id:
            same += 1
    return same * 2 > len(compared)
