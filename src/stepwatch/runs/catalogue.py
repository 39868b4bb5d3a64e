"""The runs and sessions that a user can choose from. Listing them is quick, reading them is not."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path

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
_WAITING = (State.WAITING, State.HELD, State.IDLE)


class RunSummary(Struct, frozen=True):
    agent: str
    folder: str
    prompt: str
    steps: int
    verdict: Verdict | None
    at: float
    sessions: frozenset[str] = frozenset()
    """The agent's own files, for a recorded run."""

    @classmethod
    def of(cls, run: Run) -> "Summary":
        prompts = (
            row for row in run.rows if isinstance(row, Remark) and row.kind == RemarkKind.PROMPT
        )
        words = run.info.label or next((prompt.text for prompt in prompts), "")
        agent = "no agent" if run.info.mode == Mode.MANUAL else run.info.agent
        folder = one_line(Path(run.info.project).name)
        return cls(
            agent,
            folder,
            one_line(words),
            len(run.steps),
            run.verdict,
            run.last_active_at,
            frozenset(run.sessions),
        )


class CatalogueEntry(Struct, frozen=True, eq=False):
    path: Path
    at: float
    open: Callable[[], Recording]
    live: Project | None = None
    state: State = State.NONE
    summarise: Callable[[], Run] | None = None
    """A quicker way to its run than `open`, which works only once."""

    def summary(self) -> RunSummary:
        """May raise."""
        return RunSummary.of(self.summarise() if self.summarise else self.open().run)


def _raw(path: Path) -> Recording:
    return Recording(Run.of(read_session(path)))


def _runs(project: Project) -> Iterator[CatalogueEntry]:
    with suppress(StepwatchError, OSError):  # Another version's project must not hide the rest.
        status = live_status(project)
        for journal in project.journals()[:MAX_ENTRIES]:
            live = project if status and status["run"] == journal.stem else None
            state = State(status["state"]) if status and live else State.NONE
            yield CatalogueEntry(
                journal, journal.stat().st_mtime, partial(open_journal, journal), live, state
            )
        for journal in islice(
            (j for trial in trials_of(project) for j in trial.journals()), MAX_ENTRIES
        ):
            yield CatalogueEntry(journal, journal.stat().st_mtime, partial(open_journal, journal))


def sessions_of(project: Project | None) -> Iterator[CatalogueEntry]:
    """With none, those of every project."""
    root = project.root if project else None
    for agent in agents():
        with suppress(StepwatchError, OSError):  # One agent's damaged store must not hide the rest.
            for stored in islice(agent.sessions(root), MAX_ENTRIES):
                yield CatalogueEntry(stored.session, stored.at, partial(_raw, stored.session))


def all_entries(project: Project | None) -> list[CatalogueEntry]:
    """Live runs, those that wait for the user on top; then this project's; then the others'."""
    own = [*_runs(project), *sessions_of(project)] if project else []
    taken = {entry.path for entry in own}
    others = [e for other in known_projects() for e in _runs(other)] + [*sessions_of(None)]
    others = [entry for entry in others if entry.path not in taken]

    def newest(entries: list[CatalogueEntry]) -> list[CatalogueEntry]:
        return sorted((e for e in entries if not e.live), key=lambda e: e.at, reverse=True)[
            :MAX_ENTRIES
        ]

    def urgency(entry: CatalogueEntry) -> tuple[int, float]:
        return (*_WAITING, entry.state).index(entry.state), -entry.at

    live = sorted((entry for entry in (*own, *others) if entry.live), key=urgency)
    return [*live, *newest(own), *newest(others)]


def runs_in(path: Path, session: Session) -> list[CatalogueEntry]:
    """Of a file that holds several, the last first."""

    def opened(number: int) -> Recording:
        return Recording(Run.of(find_session(path).events(number)))

    def read(number: int) -> Run:
        return Run.of(session.events(number))

    numbers = reversed(range(len(session.readers)))
    return [
        CatalogueEntry(path, 0, partial(opened, n), summarise=partial(read, n)) for n in numbers
    ]
