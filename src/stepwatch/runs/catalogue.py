"""The runs and sessions that a user can choose from. Listing them is quick, reading them is not."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Self

from msgspec import Struct

from stepwatch.agents.registry import agents
from stepwatch.errors import StepwatchError
from stepwatch.formats.registry import Session, find_session, read_session
from stepwatch.model.rows import Remark, RemarkKind
from stepwatch.model.run import Run
from stepwatch.model.states import Mode, State
from stepwatch.model.text import one_line
from stepwatch.model.verdicts import Verdict
from stepwatch.runs.client import live_status
from stepwatch.runs.recordings import Recording, open_journal
from stepwatch.store.detached import trials_of
from stepwatch.store.project import Project, known_projects

MAX_ENTRIES = 300
"""Recordings of this project, and as many of all the others."""
_URGENCY = {State.WAITING: 0, State.HELD: 1, State.IDLE: 2}


class RunSummary(Struct, frozen=True):
    """What the picker shows of a run."""

    agent: str
    folder: str
    prompt: str
    steps: int
    verdict: Verdict | None
    at: float
    sessions: frozenset[str] = frozenset()
    """The agent's own files, for a recorded run."""

    @classmethod
    def of(cls, run: Run) -> Self:
        remarks = (row for row in run.rows if isinstance(row, Remark))
        prompts = (remark.text for remark in remarks if remark.kind == RemarkKind.PROMPT)
        return cls(
            agent="no agent" if run.info.mode == Mode.MANUAL else run.info.agent,
            folder=one_line(Path(run.info.project).name),
            prompt=one_line(run.info.label or next(prompts, "")),
            steps=len(run.steps),
            verdict=run.verdict,
            at=run.last_active_at,
            sessions=frozenset(run.sessions),
        )


class CatalogueEntry(Struct, frozen=True, eq=False):
    """A run or a session that has been found, and not yet read."""

    path: Path
    at: float
    open: Callable[[], Recording]
    live: Project | None = None
    """Its project, if the run is live."""
    state: State = State.NONE
    read_once: Callable[[], Run] | None = None
    """A quicker way to its run than `open`, which works only once."""

    def summary(self) -> RunSummary:
        """Reads the run and sums it up. Raises if it cannot be read."""
        return RunSummary.of(self.read_once() if self.read_once else self.open().run)


def all_entries(project: Project | None) -> list[CatalogueEntry]:
    """Lists the live runs, those that wait for the user first; then this project's; then all."""
    own = [*_runs_of(project), *sessions_of(project)] if project else []
    own_paths = {entry.path for entry in own}
    others = [entry for other in known_projects() for entry in _runs_of(other)]
    others += sessions_of(None)
    others = [entry for entry in others if entry.path not in own_paths]
    live = [entry for entry in (*own, *others) if entry.live]
    live.sort(key=lambda entry: (_URGENCY.get(entry.state, len(_URGENCY)), -entry.at))
    return [*live, *_newest_ended(own), *_newest_ended(others)]


def _newest_ended(entries: list[CatalogueEntry]) -> list[CatalogueEntry]:
    ended = (entry for entry in entries if not entry.live)
    return sorted(ended, key=lambda entry: entry.at, reverse=True)[:MAX_ENTRIES]


def _runs_of(project: Project) -> Iterator[CatalogueEntry]:
    """Lists a project's runs, and then the attempts of its trials."""
    with suppress(StepwatchError, OSError):  # Another version's project must not hide the rest.
        status = live_status(project)
        for journal in project.journals()[:MAX_ENTRIES]:
            if status and status["run"] == journal.stem:
                yield _journal_entry(journal, project, State(status["state"]))
            else:
                yield _journal_entry(journal)
        attempts = (journal for trial in trials_of(project) for journal in trial.journals())
        yield from map(_journal_entry, islice(attempts, MAX_ENTRIES))


def _journal_entry(
    journal: Path, live: Project | None = None, state: State = State.NONE
) -> CatalogueEntry:
    opener = partial(open_journal, journal)
    return CatalogueEntry(journal, journal.stat().st_mtime, opener, live, state)


def sessions_of(project: Project | None) -> Iterator[CatalogueEntry]:
    """Lists the agents' own sessions in a project, or in every project."""
    root = project.root if project else None
    for agent in agents():
        with suppress(StepwatchError, OSError):  # One agent's damaged store must not hide the rest.
            for stored in islice(agent.sessions(root), MAX_ENTRIES):
                opener = partial(_open_session, stored.session)
                yield CatalogueEntry(stored.session, stored.at, opener)


def _open_session(path: Path) -> Recording:
    return Recording(Run.of(read_session(path)))


def runs_in(path: Path, session: Session) -> list[CatalogueEntry]:
    """Lists the runs in a file that holds several, the last first."""

    def open_anew(number: int) -> Recording:
        return Recording(Run.of(find_session(path).events(number)))

    def read(number: int) -> Run:
        return Run.of(session.events(number))

    return [
        CatalogueEntry(path, 0, partial(open_anew, number), read_once=partial(read, number))
        for number in reversed(range(len(session.readers)))
    ]
