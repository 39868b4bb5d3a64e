"""The records of one Codex thread, the main agent's or a subagent's, as events."""

from collections.abc import Callable
from dataclasses import dataclass, field

from stepwatch.formats.codex.calls import ThreadCalls
from stepwatch.formats.codex.results import content_text
from stepwatch.formats.codex.steps import ThreadSteps
from stepwatch.formats.codex.turns import CodexTurns
from stepwatch.formats.json_lines import DAMAGED_RECORD
from stepwatch.formats.model_api import model_name
from stepwatch.formats.untyped import Fields, count, fields, string, utc_time
from stepwatch.model import events as ev
from stepwatch.model.calls import MAIN
from stepwatch.model.text import clip

HOSTED = ("web_search_call", "image_generation_call")
CALLS = ("function_call", "custom_tool_call", "local_shell_call", "tool_search_call", *HOSTED)
OUTPUTS = ("function_call_output", "custom_tool_call_output", "tool_search_output")


@dataclass
class SharedState:
    """What all threads of a session have in common."""

    emit: Callable[[ev.Event], None]
    spawned: Callable[[str, str], None]
    """Is given a subagent's thread and the call that spawned it."""
    root: str
    calls: set[str] = field(default_factory=set)
    messages: set[tuple[object, int]] = field(default_factory=set)
    turns: dict[str, str] = field(default_factory=dict)
    """The agent that each turn belongs to."""


class Thread:
    def __init__(self, shared: SharedState, agent: str = MAIN, parent: str | None = None) -> None:
        self.cwd: str | None = None
        self._shared, self._agent, self._emit = shared, agent, shared.emit
        self._steps = ThreadSteps(self._emit, shared.calls, agent, parent)
        self._steps.root = shared.root
        self._calls = ThreadCalls(self._steps, shared.spawned)
        self._turns = CodexTurns(self._emit if agent == MAIN else lambda event: None)
        self._at = 0.0
        self._own_from = 0
        self._copied = False
        """A subagent's file may start with its parent's turns."""
        self._total = 0, 0
        self._has_usage_records = False
        self._model = ""

    def read(self, record: Fields) -> None:
        at = self._at = utc_time(record.get("timestamp")) or self._at
        kind, payload = string(record.get("type")), record.get("payload")
        lacks_payload = kind in ("response_item", "event_msg") and not fields(payload)
        if record is DAMAGED_RECORD or lacks_payload:
            self._emit(ev.Skipped(at))
            return
        if "payload" not in record:  # The oldest versions wrap nothing.
            kind, payload = "response_item", record
        payload = fields(payload)
        if 0 < count(record.get("ordinal")) < self._own_from:
            return
        if payload.get("type") in ("task_started", "turn_started"):
            turn = string(payload.get("turn_id"))
            owner = self._shared.turns.setdefault(turn, self._agent) if turn else self._agent
            self._copied = owner != self._agent
        if not self._copied:
            self._read(at, kind, payload)

    def _read(self, at: float, kind: str, payload: Fields) -> None:
        match kind:
            case "session_meta" | "turn_context":
                self._move_to(string(payload.get("cwd")))
                self._set_model(at, model_name(payload.get("model")))
                if self._agent != MAIN and not self._own_from:
                    self._own_from = count(payload.get("subagent_history_start_ordinal"))
            case "response_item":
                self._item(at, string(payload.get("type")), payload)
            case "event_msg":
                self._event(at, payload)
            case "compacted" if self._agent == MAIN:
                self._emit(ev.Compacted(at))
            case "token_usage_record" if string(payload.get("response_id")):
                self._has_usage_records = True
                id = clip(payload["response_id"])
                self._emit(ev.TokensUsed(at, id, *_tokens(payload.get("usage")), self._model))

    def _move_to(self, cwd: str) -> None:
        if cwd:
            self.cwd, self._steps.cwd = self.cwd or cwd, cwd
            self._steps.root = self._shared.root = self._shared.root or cwd

    def _set_model(self, at: float, model: str) -> None:
        """Tells of a new model at once, since some providers count no tokens."""
        if self._agent == MAIN and model not in ("", self._model):
            self._model = model
            self._emit(ev.TokensUsed(at, model, 0, 0, model))

    def _item(self, at: float, kind: str, item: Fields) -> None:
        id = string(item.get("call_id"), item.get("id"))
        if kind == "message":
            self._message(at, item)
        elif kind in CALLS and (id or kind in HOSTED):
            self._turns.replied(at)
            self._calls.called(at, id or f"{kind}-{len(self._shared.calls)}", item)
        elif kind in CALLS:
            self._emit(ev.Skipped(at))
        elif kind in OUTPUTS:
            self._calls.answered(at, id, item)

    def _message(self, at: float, item: Fields) -> None:
        if item.get("role") not in ("user", "assistant"):
            return
        words = content_text(item.get("content")).strip()
        id = string(item.get("id"))
        if id:
            if (id, hash(words)) in self._shared.messages:
                return
            self._shared.messages.add((id, hash(words)))
        if item["role"] == "user":
            if not self.cwd and words.startswith("<environment_context>"):
                cwd = words.replace("Current working directory: ", "<cwd>").partition("<cwd>")[2]
                self._move_to(cwd.partition("\n")[0].partition("</cwd>")[0].strip())
            self._turns.user(at, item.get("content"))
        elif words:
            self._turns.replied(at, "" if item.get("phase") == "commentary" else words)
            self._emit(ev.Said(at, clip(words), self._agent))

    def _event(self, at: float, payload: Fields) -> None:
        event = fields(payload.get("item")) if payload.get("type") == "item_completed" else payload
        kind = string(event.get("type"))
        if kind == "token_count":
            self._count_tokens(at, fields(event.get("info")))
        else:
            self._turns.event(at, kind, event)
            self._calls.event(at, utc_time(payload.get("started_at_ms")), kind, event)

    def _count_tokens(self, at: float, info: Fields) -> None:
        """Tells of a reply's tokens, under an id made of what a fork copies unchanged.

        The counts repeat whenever a rate limit changes; only a reply moves their total.
        """
        total = _tokens(info.get("total_token_usage"))
        if any(total) and total != self._total and not self._has_usage_records:
            id = clip(f"{self._turns.id or self._agent}:{total[0]}:{total[1]}")
            grown = max(total[0] - self._total[0], 0), max(total[1] - self._total[1], 0)
            last = _tokens(info.get("last_token_usage"))
            self._emit(ev.TokensUsed(at, id, *(last if any(last) else grown), self._model))
            self._total = total

    def finish(self) -> None:
        self._calls.finish(self._at)
        self._turns.finish()


def _tokens(usage: object) -> tuple[int, int]:
    """Gives the tokens in and out, which include what was cached and the reasoning."""
    return count(fields(usage).get("input_tokens")), count(fields(usage).get("output_tokens"))
