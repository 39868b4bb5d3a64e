"""Finds and folds a run that a user names: by its id, by a file, or as the latest."""

import os
from dataclasses import dataclass
from pathlib import Path

from stepwatch.errors import StepwatchError
from stepwatch.model.run import Run
from stepwatch.model.text import one_line
from stepwatch.readers.formats import Session, find_session
from stepwatch.store.journal import is_journal, read_journal
from stepwatch.store.project import Project, known_projects
from stepwatch.supervisor.client import live_status


@dataclass(frozen=True)
class Recording:
    run: Run
    project: Project | None = None
    """Whose store holds its checkpoints. None for a raw session, or a journal on its own."""
    journal: Path | None = None


def open_journal(journal: Path) -> Recording:
    state, project = journal.resolve().parent.parent, None
    if (state / "root").is_file():
        project = Project.stored_in(state)
        project.check_format()
    status = live_status(project) if project else None
    run = Run.of(read_journal(journal))
    is_live = status is not None and status["run"] == journal.stem
    if not is_live and (end := run.end_by_death()):
        run.apply(end)
    return Recording(run, project, journal)


def open_latest(project: Project) -> Recording:
    if journals := project.journals():
        return open_journal(journals[0])
    raise StepwatchError(
        f"no run has been recorded in {project.root}",
        "start one with `stepwatch run -- claude`, or name a session file",
    )


def open_source(source: str) -> Recording:
    return read_source(find_source(source))


def read_source(source: Path | Session) -> Recording:
    return open_journal(source) if isinstance(source, Path) else Recording(Run.of(source.events()))


def find_source(source: str) -> Path | Session:
    """A journal, or a session."""
    path = Path(source)
    if is_journal(path):
        return path
    if not os.path.lexists(path) and "/" not in source and not path.suffix:
        for project in known_projects():
            if is_journal(journal := project.runs / f"{source}.jsonl"):
                return journal
        raise StepwatchError(
            f'"{one_line(source, 80)}" is neither a run nor a file',
            "give a run's id, as `stepwatch log` shows it, or the path of a session",
        )
    return find_session(path)
