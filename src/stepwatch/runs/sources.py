"""Finds what a user names: a run by its id, a journal, a bundle or a session."""

import os
from pathlib import Path

from stepwatch.errors import StepwatchError
from stepwatch.formats.registry import Session, find_session
from stepwatch.model.text import one_line
from stepwatch.store.detached import is_bundle, trials_folder
from stepwatch.store.journal import is_journal
from stepwatch.store.project import known_projects


def find_source(source: str) -> Path | Session:
    """A journal, or a session. A bundle is unpacked, and gives its journal."""
    path = Path(source)
    if is_journal(path):
        return path
    if is_bundle(path):
        from stepwatch.store.unpack import unpack

        return unpack(path)
    if not os.path.lexists(path) and "/" not in source and not path.suffix:
        if journal := find_run(source):
            return journal
        if find_run(f"{source}-1"):
            raise StepwatchError(f"{source} is a trial", f"name one attempt, such as {source}-1")
        raise StepwatchError(
            f'"{one_line(source, 80)}" is neither a run nor a file',
            "give a run's id, as `stepwatch log` shows it, or the path of a bundle or a session",
        )
    return find_session(path)


def find_run(id: str) -> Path | None:
    """Its journal, in any project. An attempt's id begins with its trial's."""
    for project in known_projects() if "/" not in id else ():
        for runs in (project.runs, trials_folder(project) / id.rpartition("-")[0] / "runs"):
            if is_journal(journal := runs / f"{id}.jsonl"):
                return journal
    return None
