"""Gives ids to calls. Gemini CLI's hooks name neither the call nor the agent that makes it."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from secrets import token_hex
from typing import NamedTuple

from stepwatch.agents.gemini.last_message import subagents_asking
from stepwatch.formats.gemini.tools import describe_call
from stepwatch.formats.untyped import Fields, fields, string
from stepwatch.model.calls import MAIN, Action, Call
from stepwatch.model.text import clip


class _OpenCall(NamedTuple):
    call: Call
    arguments: Fields


class OpenCalls:
    """The calls of one session that have not ended. A denied one stays until the turn ends."""

    def __init__(self) -> None:
        self._open: dict[str, _OpenCall] = {}
        self._refused: dict[str, _OpenCall] = {}
        """Those that stepwatch refused. No hook reports their end, unless they ran all the same."""

    def begin(self, payload: Fields, session: Path | None, root: str) -> Call:
        """Gives the call that a hook announces, with a new id."""
        call = _describe(payload, root, *self._caller(payload, session))
        self._open[call.id] = _OpenCall(call, fields(payload, "tool_input"))
        return call

    def end(self, payload: Fields, root: str) -> Call:
        """Gives the open call that is most like the one whose end a hook reports.

        The user, their hooks and the tool itself may have changed its arguments. Of equals it is
        the newest: an older one may have been denied, which no hook reports.
        """
        ended, arguments = _describe(payload, root, MAIN, None), fields(payload, "tool_input")

        def likeness(one: _OpenCall) -> tuple[bool, int]:
            same = [name for name, value in one.arguments.items() if arguments.get(name) == value]
            return one.arguments == arguments, len(same)

        candidates = [one for one in self._open.values() if one.call.tool == ended.tool]
        if not candidates:
            candidates = _same_calls(self._refused.values(), ended.tool, arguments)
        if not candidates:
            return ended
        call = max(reversed(candidates), key=likeness).call
        self._open.pop(call.id, None)
        self._refused.pop(call.id, None)
        return call

    def refuse(self, call: Call) -> None:
        if call.id in self._open:
            self._refused[call.id] = self._open.pop(call.id)

    def _caller(self, payload: Fields, session: Path | None) -> tuple[str, str | None]:
        """Gives the agent that makes a call, and the call that spawned it if only one can have."""
        spawns = [id for id, one in self._open.items() if one.call.action == Action.SPAWN]
        if not (spawns and session):
            return MAIN, None
        tool, arguments = string(payload.get("tool_name")), fields(payload, "tool_input")
        asking = subagents_asking(session, string(payload.get("session_id")), tool, arguments)
        unannounced = Counter(map(clip, asking))
        unannounced -= Counter(
            one.call.agent for one in _same_calls(self._open.values(), tool, arguments)
        )
        if not unannounced:
            return MAIN, None
        agent, _ = unannounced.most_common(1)[0]
        return agent, spawns[0] if len(spawns) == 1 else None


def _same_calls(calls: Iterable[_OpenCall], tool: str, arguments: Fields) -> list[_OpenCall]:
    return [one for one in calls if one.call.tool == tool and one.arguments == arguments]


def _describe(payload: Fields, root: str, agent: str, parent: str | None) -> Call:
    tool, cwd = string(payload.get("tool_name"), "?"), string(payload.get("cwd"))
    id = f"hook-{token_hex(8)}"
    return describe_call(id, tool, payload.get("tool_input"), root, agent, parent, cwd)
