"""The messages of one agent's session, as events that each have a lasting key."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from stepwatch.formats.calls import project_path
from stepwatch.formats.model_api import model_name
from stepwatch.formats.opencode.tools import (
    describe_call,
    edit_diffs,
    error_outcome,
    is_unique,
    result_of,
)
from stepwatch.formats.untyped import Fields, count, fields, items, objects, string, utc_time
from stepwatch.model import events as ev
from stepwatch.model.calls import MAIN, Action
from stepwatch.model.text import clip

KeyedEvents = Iterator[tuple[object, ev.Event]]

_STAMPED = re.compile(r"prt_[0-9a-f]{12}")
ID_TIME_LENGTH = len("prt_") + 12
"""So much of an id tells when it was made. The rest is random, and changes in a copy."""


def call_id(part: Fields, key: str, owners: dict[str, str], agent: str = MAIN) -> str:
    """Gives the provider's id, unless another call has it. The main agent's depend on no other."""
    id = string(part.get("callID"))
    may_own = bool(id) and (agent == MAIN or is_unique(id))
    if may_own and owners.setdefault(id, key) == key:
        return id
    return key[:ID_TIME_LENGTH] if _STAMPED.match(key) else key


@dataclass
class MessageReader:
    agent: str
    root: str
    cwd: str
    final: bool
    spawns: list[tuple[float, str]]
    """When which call gave this subagent work. A later call may take it up again."""
    owners: dict[str, str]
    """By a call's id, the first part that had it. Some providers use one id for many calls."""
    counted_from: float = 0
    """What is older was copied from the session that this one is a fork of."""

    def events(self, messages: list[object]) -> KeyedEvents:
        at = 0.0
        for n, message in enumerate(messages):
            info, parts = fields(fields(message).get("info")), items(fields(message).get("parts"))
            id = string(info.get("id"), f"{self.agent}#{n}")
            at = utc_time(fields(info.get("time")).get("created")) or at
            if not info or not all(isinstance(part, dict) for part in parts):
                yield ("damaged", id), ev.Skipped(at)
            if info.get("role") == "user" and self.agent == MAIN:
                yield from self._user(at, id, objects(parts))
            elif info.get("role") == "assistant":
                last = self.final
                if n + 1 < len(messages):
                    last = fields(messages[n + 1], "info").get("role") == "user"
                yield from self._reply(at, id, info, objects(parts), last)

    def _user(self, at: float, id: str, parts: list[Fields]) -> KeyedEvents:
        if any(part.get("type") == "compaction" for part in parts):
            return
        typed = "\n".join(filter(None, map(_words, parts)))
        tasks = (string(part.get("prompt")) for part in parts if part.get("type") == "subtask")
        files = ("[file]" for part in parts if part.get("type") == "file")
        typed = string(typed, next(tasks, ""), next(files, ""))
        if typed:
            yield ("prompt", id), ev.Prompted(at, clip(typed), clip(id))

    def _reply(
        self, at: float, id: str, info: Fields, parts: list[Fields], last: bool
    ) -> KeyedEvents:
        """Yields a reply's events. `last` says that no other reply follows it in its turn."""
        completed = utc_time(fields(info, "time").get("completed"))
        is_over = any((completed, info.get("error"), self.final))
        may_end_turn = is_over and self.agent == MAIN
        if is_over and at >= self.counted_from:
            yield from self._usage(at, id, info, parts)
        if info.get("summary") is True:
            if may_end_turn and not info.get("error"):
                yield ("compacted", id), ev.Compacted(at)
            return
        closing: list[str] = []
        for n, part in enumerate(parts):
            key, time = string(part.get("id"), f"{id}#{n}"), fields(part, "time")
            words = _words(part)
            if part.get("type") == "tool":
                closing = []
                yield from self._call(at, key, part, clip(id))
            elif words and (is_over or time.get("end")):
                closing.append(words)
                said_at = utc_time(time.get("start")) or at
                yield ("said", key), ev.Said(said_at, clip(words), self.agent)
        if may_end_turn:
            has_last_word = all((last, closing, completed))
            ends = _ends_turn(info.get("finish"), parts, has_last_word)
            yield from _turn_end(completed or at, id, fields(info, "error"), ends, closing)

    def _usage(self, at: float, id: str, info: Fields, parts: list[Fields]) -> KeyedEvents:
        tokens, model, reply = _tokens(info, parts), "", clip(id)
        if self.agent == MAIN:
            model = model_name(info.get("modelID"))
            if at:  # A fork's copy has a new id, but the same time.
                reply = f"{at}:{tokens[0]}:{tokens[1]}"
        if any(tokens) or model:
            yield ("tokens", id, tokens), ev.TokensUsed(at, reply, *tokens, model)

    def _call(self, at: float, key: str, part: Fields, reply: str) -> KeyedEvents:
        state, tool = fields(part.get("state")), string(part.get("tool"))
        status, time = state.get("status"), fields(state.get("time"))
        if status == "pending" and not self.final:  # Its arguments are still on their way.
            return
        id = call_id(part, key, self.owners, self.agent)
        at, arguments = utc_time(time.get("start")) or at, fields(state.get("input"))
        earlier = [call for since, call in self.spawns if since <= at]
        parent = earlier[-1] if earlier else next((call for _, call in self.spawns), None)
        call = describe_call(id, tool, arguments, self.root, self.agent, parent, self.cwd)
        yield ("started", key), ev.CallStarted(at, call, reply)
        at, metadata = utc_time(time.get("end")) or at, fields(state.get("metadata"))
        if status == "error":
            error = string(state.get("error"))
            yield ("ended", key), ev.CallEnded(at, call.id, error_outcome(error), clip(error))
        elif status == "completed":
            outcome, output = result_of(tool, string(state.get("output")), metadata)
            edited = call.action == Action.WRITE
            diffs = edit_diffs(arguments, metadata, self._place) if edited else ()
            yield ("ended", key), ev.CallEnded(at, call.id, outcome, output, diffs)

    def _place(self, path: str) -> str:
        return project_path(path, self.root, self.cwd)


def _ends_turn(finish: object, parts: list[Fields], has_last_word: bool) -> bool:
    """Whether a reply ends its turn, by the reason that it gives or else by coming last."""
    if finish == "tool-calls":
        return False
    if has_last_word:
        return True
    made_call = any(part.get("type") == "tool" for part in parts)
    return finish not in (None, "unknown") and not made_call


def _turn_end(at: float, id: str, error: Fields, ends: bool, closing: list[str]) -> KeyedEvents:
    name = string(error.get("name"))
    if name == "MessageAbortedError":
        yield ("turn", id), ev.TurnEnded(at, interrupted=True)
    elif name and name != "ContextOverflowError":  # After that one it compacts and goes on.
        message = string(fields(error, "data").get("message"), name)
        yield ("error", id), ev.Noticed(at, clip(message))
        yield ("turn", id), ev.TurnEnded(at)
    elif ends:
        yield ("turn", id), ev.TurnEnded(at, clip("\n".join(closing)))


def _words(part: Fields) -> str:
    """Gives a part's text, unless opencode itself added it."""
    if part.get("type") != "text" or part.get("synthetic") or part.get("ignored"):
        return ""
    return string(part.get("text")).strip()


def _tokens(info: Fields, parts: list[Fields]) -> tuple[int, int]:
    """Sums the tokens in and out. An older message has many replies, and counts only the last."""
    input = output = 0
    for reply in [part for part in parts if part.get("type") == "step-finish"] or [info]:
        tokens = fields(reply.get("tokens"))
        cache = fields(tokens.get("cache"))
        read = count(tokens.get("input")) + count(cache.get("read")) + count(cache.get("write"))
        written, reasoned = count(tokens.get("output")), count(tokens.get("reasoning"))
        # Only the total tells whether the output includes the reasoning.
        if count(tokens.get("total")) != read + written:
            written += reasoned
        input, output = input + read, output + written
    return input, output
