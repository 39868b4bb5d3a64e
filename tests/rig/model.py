"""The scripted model: an HTTP server on loopback."""

import json
import threading
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from tests.rig.agent import Agent, Request, Response
from tests.rig.script import Say, Spawn, Turn, parts

_LAST_WORD = Say("Done.")
_TITLE = Say(json.dumps({"title": "Scripted session"}))


class Model:
    """Answers the main agent from `script`, and says "Done." whenever that is empty."""

    def __init__(self, turns: Iterable[Turn], agent: Agent, project: Path) -> None:
        self.script = deque(turns)
        self.requests: list[Request] = []
        """The main agent's requests for a turn."""
        self.all_requests: list[Request] = []
        """Those, the subagents' and the side requests."""
        self._agent, self._project = agent, project
        self._spawned: list[Spawn] = []
        self._subscripts: dict[str, deque[Turn]] = {}
        self._arrival = threading.Condition()
        self._closed = threading.Event()
        self._server = _Server(self)
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()

    @property
    def name(self) -> str:
        """As the main agent asked for it. The Gemini API has it in the path."""
        first = self.requests[0]
        return first.body.get("model") or first.path.partition(":")[0].rpartition("/")[2]

    def wait_for(self, n: int, timeout: float = 60) -> Request:
        """Request `n`, from 1. Once it has come, the calls of the turns before it are over."""
        with self._arrival:
            if not self._arrival.wait_for(lambda: len(self.requests) >= n, timeout):
                raise TimeoutError(f"waited for request {n}, but only {len(self.requests)} came")
            return self.requests[n - 1]

    def heard(self, text: str) -> bool:
        """Whether any request so far holds that text."""
        return any(text in said for sent in self.all_requests for said in strings(sent.body))

    def answer(self, request: Request) -> Response | None:
        with self._arrival:
            self.all_requests.append(request)
            turn = self._next_turn(request) if self._agent.wants_turn(request) else _TITLE
            self._spawned += [part for part in parts(turn) if isinstance(part, Spawn)]
            self._arrival.notify_all()
        self._closed.wait(turn.delay)
        return self._agent.respond(request, turn, self._project)

    def close(self) -> None:
        self._closed.set()
        self._server.shutdown()
        self._server.server_close()

    def _next_turn(self, request: Request) -> Turn:
        subagent = self._agent.subagent(request)
        if subagent:
            script = self._script_of(*subagent)
        else:
            self.requests.append(request)
            script = self.script
        return script.popleft() if script else _LAST_WORD

    def _script_of(self, agent_id: str, prompt: str) -> deque[Turn]:
        if agent_id not in self._subscripts:
            self._subscripts[agent_id] = deque()
            spawn = next((s for s in self._spawned if s.prompt.strip() == prompt.strip()), None)
            if spawn:
                self._spawned.remove(spawn)
                self._subscripts[agent_id] += spawn.turns
        return self._subscripts[agent_id]


def strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from strings(item)


class _Server(ThreadingHTTPServer):
    def __init__(self, model: Model) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.model = model


class _Handler(BaseHTTPRequestHandler):
    server: _Server

    def handle(self) -> None:
        with suppress(ConnectionError):  # Tests stop agents that are waiting for an answer.
            super().handle()

    def do_POST(self) -> None:
        try:
            body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))))
        except ValueError:
            self.send_error(400)
            return
        headers = {name.lower(): value for name, value in self.headers.items()}
        response = self.server.model.answer(Request(self.path, headers, body))
        if response is None:
            self.send_error(404)
            return
        self.send_response(200)
        self.send_header("Content-Type", response.content_type)
        self.send_header("Content-Length", str(len(response.data)))
        self.end_headers()
        self.wfile.write(response.data)

    def do_GET(self) -> None:
        self.send_error(404)

    do_HEAD = do_GET

    def log_message(self, format: str, *args: object) -> None:
        """Silent: the requests are kept on the model."""
