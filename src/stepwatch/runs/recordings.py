"""Folds a run that a user names, or a project's latest."""

from pathlib import Path

from msgspec import Struct

from stepwatch.agents.names import EXAMPLE_AGENT
from stepwatch.errors import StepwatchError
from stepwatch.formats.registry import Session
from stepwatch.model.rows import Remark, RemarkKind
from stepwatch.model.run import Run
from stepwatch.model.states import Mode
from stepwatch.runs.sources import find_source
from stepwatch.store.detached import trials_of
from stepwatch.store.journal import read_journal
from stepwatch.store.project import Project


class Recording(Struct, frozen=True):
    """A run that has been read, and where it came from."""

    run: Run
    project: Project | None = None
    """Whose store holds its checkpoints. None for a raw session, or a journal on its own."""
    journal: Path | None = None

    @property
    def is_foreign(self) -> bool:
        """Whether it came in a bundle."""
        return self.run.info.bundled


def store_of(journal: Path) -> tuple[Project | None, bool]:
    """Gives the project that holds a journal's checkpoints, if any, and whether its run is live."""
    from stepwatch.runs.client import live_status

    state = journal.resolve().parent.parent
    if not (state / "root").is_file():
        return None, False
    project = Project.stored_in(state)
    project.check_format()
    if getattr(next(read_journal(journal), None), "mode", None) == Mode.SESSION:
        return None, False  # A raw session in a bundle has no checkpoints.
    status = live_status(project)
    return project, status is not None and status["run"] == journal.stem


def open_journal(journal: Path) -> Recording:
    """Reads a journal, and ends its run if the supervisor has died."""
    project, is_live = store_of(journal)
    run = Run.of(read_journal(journal))
    if not is_live and (end := run.end_by_death()):
        run.apply(end)
    return Recording(run, project, journal)


def open_latest(project: Project) -> Recording:
    return open_journal(latest_journal(project))


def latest_journal(project: Project) -> Path:
    if journals := project.journals():
        return journals[0]
    raise StepwatchError(
        f"no run has been recorded in {project.root}",
        f"start one with `stepwatch run -- {EXAMPLE_AGENT}`, or name a session file",
    )


def error_if_only_a_trial(project: Project, latest: Run) -> StepwatchError | None:
    """Gives an error if the latest run holds nothing but the files that a trial started from."""
    if latest.info.mode != Mode.MANUAL or latest.verdicts.verifications:
        return None
    if any(isinstance(row, Remark) and row.kind == RemarkKind.NAME for row in latest.rows):
        return None
    attempts = (journal for trial in trials_of(project) for journal in trial.journals())
    attempt = next(attempts, None)
    if attempt is None:
        return None
    return StepwatchError(
        "there has been no run here but a trial, whose attempts are runs of their own",
        f"name one, such as {attempt.stem}; `stepwatch trial --resume` lists them",
    )


def open_source(source: str) -> Recording:
    return read_source(find_source(source))


def read_source(source: Path | Session) -> Recording:
    """Reads a journal or a session, whole."""
    if isinstance(source, Path):
        return open_journal(source)
    return Recording(Run.of(source.events()))
