"""The messages of one agent. Each is recorded again under its id whenever it changes."""

import re
from collections.abc import Callable

from msgspec.structs import replace

from stepwatch.formats.gemini.parts import parts, plain_text, response_of
from stepwatch.formats.gemini.tools import describe_call, edit_diff, result_of
from stepwatch.formats.model_api import model_name
from stepwatch.formats.untyped import Fields, count, fields, objects, string, utc_time
from stepwatch.model import events as ev
from stepwatch.model.calls import MAIN, Action, Call, Outcome
from stepwatch.model.diffs import FileDiff
from stepwatch.model.text import clip

_NOT_TYPED = re.compile(
    r"<(?:session_context|loaded_context)>|System: |This is the Gemini CLI\. We are setting up"
    r"|Here is (?:the user's editor context|a summary of changes in the user's editor)"
)
_ADDED = re.compile(r"--- Content from referenced files ---|<hook_context>")
_SUMMARY = re.compile(r"(?:<scratchpad>.*?|```\w*\s*)?<state_snapshot>", re.DOTALL)
_NOT_SAID = re.compile(
    r"Got it\. Thanks for the (?:additional )?context!|\[The previous response was interrupted"
)
_CUT_SHORT = ("Request cancelled.", "Agent execution stopped: ")
_ENDS = {"success": Outcome.OK, "error": Outcome.FAILED, "cancelled": Outcome.DENIED}


def typed_words(prompt: str) -> str:
    """Gives a prompt without the files and the context that were added to it."""
    return _ADDED.split(prompt)[0].strip()


def is_typed(words: str) -> bool:
    return bool(words) and not _NOT_TYPED.match(words)


class GeminiChat:
    def __init__(
        self,
        emit: Callable[[ev.Event], None],
        spawned: Callable[[str, str], None],
        agent: str = MAIN,
        parent: str | None = None,
    ) -> None:
        self.root = self.cwd = ""
        self.at = 0.0
        self.running: dict[str, tuple[Call, Fields]] = {}
        self.logs_calls_late = False
        """Older versions log a call only when it has ended."""
        self._emit, self._spawned, self._agent, self._parent = emit, spawned, agent, parent
        self._messages: set[str] = set()
        self._calls: set[str] = set()
        self._tokens: dict[str, tuple[int, int]] = {}
        self._texts: set[int] = set()
        self._latest = self._said = ""
        """The id of the latest reply, and what has been told of it."""
        self._closing: ev.TurnEnded | None = None
        self._open = False
        self._repeating = False
        """After a compaction, the messages that were kept may come again under new ids."""

    def read(self, id: str, message: Fields) -> None:
        self.at = utc_time(message.get("timestamp")) or self.at
        new = id not in self._messages
        self._messages.add(id)
        if message.get("type") == "gemini":
            self._reply(id, message, new)
        elif new and message.get("type") == "user":
            self._user(id, message)
        elif new and self._agent == MAIN:
            self._notice(message.get("type"), plain_text(message.get("content")).strip())

    def end_repeats(self) -> None:
        """Notes that Gemini CLI has finished putting its history on record."""
        self._repeating = False

    def finish(self) -> None:
        """Ends the turn if its last reply made no call, since nothing else marks the end."""
        if self._closing and self._agent == MAIN:
            self._emit(self._closing)
            self._open = False
        self._closing = None

    def _user(self, id: str, message: Fields) -> None:
        content = parts(message.get("content"))
        answers = [part for part in content if "functionResponse" in part]
        for part in answers:
            self._end(string(fields(part["functionResponse"]).get("id")), {"result": part})
        if answers or self._agent != MAIN:
            return
        typed = plain_text(message.get("displayContent") or content).strip()
        if _SUMMARY.match(typed):
            self.finish()
            self._repeating = True
            self._emit(ev.Compacted(self.at))
            return
        typed = typed_words(typed)
        if not typed and any("inlineData" in part for part in content):
            typed = "[image]"
        if is_typed(typed) and not self._is_repeated(typed):
            self.finish()
            self._open, self._latest = True, ""
            self._emit(ev.Prompted(self.at, clip(typed), clip(id)))

    def _is_repeated(self, words: str) -> bool:
        known = hash(words) in self._texts
        self._texts.add(hash(words))
        return known and self._repeating

    def _notice(self, kind: object, words: str) -> None:
        if kind == "info" and words.startswith(_CUT_SHORT) and self._open:
            self._open, self._closing = False, None
            self._emit(ev.TurnEnded(self.at, interrupted=True))
        elif kind == "info" and words.startswith(("Chat history compressed", "Context compressed")):
            self._emit(ev.Compacted(self.at))
        elif kind == "error" and words:
            self._emit(ev.Noticed(self.at, clip(words)))

    def _reply(self, id: str, message: Fields, new: bool) -> None:
        words, calls = plain_text(message.get("content")).strip(), objects(message.get("toolCalls"))
        if new and "model" in message:
            self.end_repeats()
        elif new and not calls:  # Put on record from the model's history.
            if self._repeating or _NOT_SAID.match(words):
                return
            asked = (fields(part.get("functionCall")) for part in parts(message.get("content")))
            calls = [call for call in asked if call.get("id")]
        self._count_tokens(id, message)
        if new:
            self._latest, self._said = id, ""
        if id == self._latest:
            if words and words != self._said:
                self._emit(ev.Said(self.at, clip(words.removeprefix(self._said)), self._agent))
                self._said, self._closing = words, ev.TurnEnded(self.at, clip(words))
            if calls:
                self._closing = None
        for n, call in enumerate(calls):
            self._call(string(call.get("id"), f"{id}#{n}"), call, clip(id))

    def _count_tokens(self, id: str, message: Fields) -> None:
        """Tells of a reply's tokens when they change. The input includes what was cached."""
        tokens = fields(message, "tokens")
        model = model_name(message.get("model")) if self._agent == MAIN else ""
        now = (
            count(tokens.get("input")) + count(tokens.get("tool")),
            count(tokens.get("output")) + count(tokens.get("thoughts")),
        )
        names_model_first = model and id not in self._tokens
        if names_model_first or (any(now) and now != self._tokens.get(id)):
            self._tokens[id] = now
            self._emit(ev.TokensUsed(self.at, clip(id), *now, model))

    def _call(self, id: str, record: Fields, reply: str) -> None:
        subagent = string(record.get("agentId"))
        if id not in self._calls:
            self._calls.add(id)
            self.logs_calls_late = string(record.get("status")) in _ENDS
            tool, arguments = string(record.get("name")), fields(record.get("args"))
            call = describe_call(
                id, tool, arguments, self.root, self._agent, self._parent, self.cwd
            )
            if subagent:
                call = replace(call, action=Action.SPAWN)
            self.running[id] = call, arguments
            self._emit(ev.CallStarted(self.at, call, reply))
        if subagent:
            self._spawned(subagent, clip(id))
        if string(record.get("status")) in _ENDS or record.get("result"):
            self._end(id, record)

    def _end(self, id: str, record: Fields) -> None:
        if id not in self.running:
            return
        call, arguments = self.running.pop(id)
        display, status = record.get("resultDisplay"), _ENDS.get(string(record.get("status")))
        output, error = response_of(record.get("result"))
        if status == Outcome.FAILED:
            error = string(error, output, display)
        outcome, output = result_of(call.tool, string(output, display), error)
        if status in (Outcome.FAILED, Outcome.DENIED) and outcome != Outcome.DENIED:
            outcome = status
        diffs: tuple[FileDiff, ...] = ()
        if call.action == Action.WRITE and outcome == Outcome.OK and call.paths:
            diffs = (edit_diff(call.paths[0], arguments, fields(display), output),)
        at = utc_time(record.get("timestamp")) or self.at
        self._emit(ev.CallEnded(at, call.id, outcome, output, diffs))
