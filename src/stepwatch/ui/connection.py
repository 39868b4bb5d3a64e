"""The screen's way to a run: through a live supervisor, or from a recording."""

import asyncio
import json
import time
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self, TypeVar

from stepwatch.errors import StepwatchError
from stepwatch.model import events as ev
from stepwatch.model.run import Run
from stepwatch.model.states import Mode
from stepwatch.runs import requests as rq
from stepwatch.runs import wire
from stepwatch.runs.gradual_reading import GradualReading, reading_of_journal
from stepwatch.runs.orders import Orders
from stepwatch.runs.recordings import Recording
from stepwatch.store.journal import decode_event
from stepwatch.store.objects import Objects
from stepwatch.store.project import Project
from stepwatch.supervisor.process.backlog import Pieces, decode_backlog
from stepwatch.ui.attention import alert_for
from stepwatch.ui.supervisor_socket import SupervisorSocket

if TYPE_CHECKING:
    from stepwatch.runs.offline import Offline

T = TypeVar("T")
_READ_SECONDS = 0.008
_PAUSE_SECONDS = 0.001
"""A long run is read in slices, with pauses that let keys through."""
_REDRAW_SECONDS = 0.2
_ALLOWED_WHILE_LOADING = rq.Attach | rq.PauseAgent | rq.Leave | rq.Stop
"""Any other request might rest on a part of the run that the rest outdates."""


@dataclass(frozen=True)
class RunChanged:
    alert: str = ""
    """What the terminal is to be sent for it, such as the bell."""


@dataclass(frozen=True)
class AgentPrinted:
    data: bytes


@dataclass(frozen=True)
class AgentScreenRestored:
    """What the agent had printed before this screen attached."""

    pieces: Pieces


@dataclass(frozen=True)
class ConsentAsked:
    """A bundle's commands wait for the user's yes."""

    lines: list[str]
    answer: asyncio.Future[bool]


ConnectionUpdate = RunChanged | AgentPrinted | AgentScreenRestored | ConsentAsked


class RunConnection:
    """Keeps `run` up to date, and carries requests. What happens is put in `updates`.

    With no supervisor, the requests that need no agent are served in this process.
    """

    def __init__(
        self, recording: Recording, reading: GradualReading | None = None, *, is_replay: bool = True
    ) -> None:
        """`reading` is for a recording that has not been read yet."""
        self.run = recording.run
        self.project = recording.project
        self.journal = recording.journal
        self.objects = Objects(self.project.store) if self.project else None
        self.is_replay = is_replay
        self.updates: asyncio.Queue[ConnectionUpdate] = asyncio.Queue()
        self.loading: float | None = None
        """The share of the run that has been read so far, from 0 to 1; None once it is whole."""
        self.has_terminal = False
        """The agent runs in a terminal of the supervisor's, which the screen can show."""
        self.owns_run = False
        """The run was started for a screen, and is not to go on unwatched."""
        self.is_new = False
        """No screen has attached to the run before."""
        self.stopped_here = False
        """The user stopped the run as they quit."""
        self.taken_up: Orders | None = None
        """Set as the screen ends, if the run is to go on."""
        self._reading = reading
        self._socket: SupervisorSocket | None = None
        if self.project and not is_replay:
            self._socket = SupervisorSocket(self.project, self._receive)
        self._offline: Offline | None = None
        self._is_whole = asyncio.Event()
        self._early_events: list[bytes] = []
        """Those that came before the journal had been read."""
        self._question_asked_at = 0.0

    @classmethod
    def live(cls, project: Project) -> Self:
        """A connection to the supervisor of the project's live run."""
        return cls(Recording(Run(), project), is_replay=False)

    @property
    def is_live(self) -> bool:
        return self._socket is not None and self._socket.is_open

    @property
    def can_pause(self) -> bool:
        """Whether a live agent is at liberty, and could be held."""
        status = self.run.status
        return self.is_live and status.in_control and not status.paused

    @property
    def has_checks(self) -> bool:
        """Whether the run has verdicts to show, or could get them. A raw session has none."""
        return self.project is not None or self.run.info.mode != Mode.SESSION

    async def open(self) -> None:
        """Connects, and reads enough of the run for a first screen."""
        if self._socket:
            await self._subscribe(self._socket)
        if self._reading:
            self._reading.take_start()
        if self._reading and not self._reading.is_whole:
            self.loading = self._reading.share()
        else:
            self._finish_loading()

    async def _subscribe(self, socket: SupervisorSocket) -> None:
        assert self.project
        await socket.open()
        following = await socket.ask(rq.Follow(), rq.Following)
        self.has_terminal = following.has_terminal
        self.owns_run = following.owned
        self.is_new = following.is_new
        self.journal = self.project.runs / f"{following.run}.jsonl"
        self._reading = reading_of_journal(
            self.run, self.journal, following.journal_size, is_live=True
        )

    async def follow(self) -> None:
        """Reads the rest of the run, and then waits for the supervisor's end, if there is one."""
        if self._reading:
            await self._read_rest(self._reading)
        if self._socket:
            await self._socket.wait_closed()
            death = self.run.end_by_death()
            if death:
                self._apply(death)
            self.updates.put_nowait(RunChanged())

    async def _read_rest(self, reading: GradualReading) -> None:
        try:
            while not reading.is_whole:
                self.loading = reading.share()
                self.updates.put_nowait(RunChanged())
                redraw_at = time.monotonic() + _REDRAW_SECONDS
                while not reading.is_whole and time.monotonic() < redraw_at:
                    await asyncio.sleep(_PAUSE_SECONDS)
                    reading.take_for(_READ_SECONDS)
        except (StepwatchError, OSError) as error:
            self.run.apply(ev.Skipped(0))
            self.run.apply(ev.Noticed(0, f"the rest could not be read: {error}"))
        self._finish_loading()

    def _finish_loading(self) -> None:
        for line in self._early_events:
            self._apply(decode_event(line))
        self._early_events.clear()
        self._reading = None
        self.loading = None
        self._is_whole.set()
        self.updates.put_nowait(RunChanged())

    def _receive(self, kind: bytes, payload: bytes) -> None:
        if kind == wire.OUTPUT:
            self.updates.put_nowait(AgentPrinted(payload))
        elif kind == wire.BACKLOG:
            self.updates.put_nowait(AgentScreenRestored(decode_backlog(payload)))
        elif kind == wire.EVENT and self._is_whole.is_set():
            self._apply(decode_event(payload))
        elif kind == wire.EVENT:
            self._early_events.append(payload)

    def _apply(self, event: ev.Event) -> None:
        before = self.run.status
        self.run.apply(event)
        self.run.compress_one_output()
        if self.run.status.question != before.question:
            self._question_asked_at = time.monotonic()
        self.updates.put_nowait(RunChanged(alert_for(event, self.run, before)))

    def question_age(self) -> float:
        """Seconds for which a gate's question has been on the screen."""
        return time.monotonic() - self._question_asked_at

    async def ask(self, request: rq.Request, reply_type: type[T]) -> T:
        """Has a request carried out, and returns its reply."""
        if self.project is None:
            raise StepwatchError(
                "a raw session has no checkpoints", "only a run that stepwatch recorded has them"
            )
        if self.loading is not None and not isinstance(request, _ALLOWED_WHILE_LOADING):
            raise StepwatchError("The run is still being read", "Try again in a moment")
        if self._socket and self._socket.is_open:
            return await self._socket.ask(request, reply_type)
        reply = await self._offline_server(self.project).ask(request)
        assert isinstance(reply, reply_type)
        return reply

    def _offline_server(self, project: Project) -> "Offline":
        from stepwatch.runs.offline import Offline  # It takes as long to load as Textual.

        if self._offline is None:
            self._offline = Offline(project, self.journal, self._apply, approve=self._ask_consent)
        return self._offline

    async def _ask_consent(self, lines: list[str]) -> bool:
        answer: asyncio.Future[bool] = asyncio.get_running_loop().create_future()
        self.updates.put_nowait(ConsentAsked(lines, answer))
        return await answer

    async def attach(self, columns: int, rows: int) -> None:
        """Tells the supervisor that a screen is there, and waits until the whole run is read."""
        await self.ask(rq.Attach((columns, rows)), str)
        await self._is_whole.wait()

    def send_input(self, data: bytes) -> None:
        """Types into the agent's terminal."""
        if self._socket:
            self._socket.send(wire.INPUT, data)

    def resize_terminal(self, columns: int, rows: int) -> None:
        if self._socket:
            self._socket.send(wire.RESIZE, json.dumps([columns, rows]).encode())

    async def close(self) -> None:
        if self._socket:
            self._socket.close()
        if self._offline:
            await self._offline.close()
        if self.objects:
            self.objects.close()
