"""Gives ids to calls. Gemini CLI's hooks name neither the call nor the agent that makes it."""

from collections import Counter
from pathlib import Path
from secrets import token_hex

from stepwatch.agents.gemini.last_message import subagents_asking
from stepwatch.formats.gemini.tools import describe_call
from stepwatch.formats.untyped import Fields, fields, string
from stepwatch.model.calls import MAIN, Action, Call
from stepwatch.model.text import clip


class OpenCalls:
    """Those of one session. A call that is denied stays here until the turn ends."""

    def __init__(self) -> None:
        self._open: list[tuple[Call, Fields]] = []
        self._refused: list[tuple[Call, Fields]] = []
        """Those that stepwatch refused. No hook reports their end, unless they ran all the same."""

    def begin(self, payload: Fields, session: Path | None, root: str) -> Call:
        call = _describe(payload, root, *self._maker(payload, session))
        self._open.append((call, fields(payload.get("tool_input"))))
        return call

    def end(self, payload: Fields, root: str) -> Call:
        """The likest, since the user, their hooks and the tool itself may change its arguments.

        Of equals it is the newest: an older one may have been denied, which no hook reports.
        """
        ended, arguments = _describe(payload, root, MAIN, None), fields(payload.get("tool_input"))

        def likeness(entry: tuple[Call, Fields]) -> tuple[bool, int]:
            same = [name for name, value in entry[1].items() if arguments.get(name) == value]
            return entry[1] == arguments, len(same)

        candidates = [entry for entry in reversed(self._open) if entry[0].tool == ended.tool]
        if not candidates:
            candidates = [
                (call, given)
                for call, given in reversed(self._refused)
                if call.tool == ended.tool and given == arguments
            ]
        call = max(candidates, key=likeness)[0] if candidates else ended
        self._open = [entry for entry in self._open if entry[0].id != call.id]
        self._refused = [entry for entry in self._refused if entry[0].id != call.id]
        return call

    def refuse(self, call: Call) -> None:
        self._refused += [entry for entry in self._open if entry[0].id == call.id]
        self._open = [entry for entry in self._open if entry[0].id != call.id]

    def _maker(self, payload: Fields, session: Path | None) -> tuple[str, str | None]:
        """The agent, and the call that spawned it if only one can have."""
        spawns = [call.id for call, _ in self._open if call.action == Action.SPAWN]
        if not (spawns and session):
            return MAIN, None
        tool, arguments = string(payload.get("tool_name")), fields(payload.get("tool_input"))
        asking = subagents_asking(session, string(payload.get("session_id")), tool, arguments)
        asked = Counter(map(clip, asking))
        asked.subtract(c.agent for c, given in self._open if (c.tool, given) == (tool, arguments))
        for agent, left in asked.most_common(1):
            if left > 0:
                return agent, spawns[0] if len(spawns) == 1 else None
        return MAIN, None


def _describe(payload: Fields, root: str, agent: str, parent: str | None) -> Call:
    tool, cwd = string(payload.get("tool_name"), "?"), string(payload.get("cwd"))
    id = f"hook-{token_hex(8)}"
    return describe_call(id, tool, payload.get("tool_input"), root, agent, parent, cwd)
