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
    """Gives the journal or the session that a user means. A bundle is unpacked for its journal."""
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
    """Gives the journal of the run or the trial's attempt with this id, in any project."""
    if "/" in id:
        return None
    trial_id = id.rpartition("-")[0]
    for project in known_projects():
        for runs in (project.runs, trials_folder(project) / trial_id / "runs"):
            journal = runs / f"{id}.jsonl"
            if is_journal(journal):
                return journal
    return None
