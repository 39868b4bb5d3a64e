"""A made-up Claude Code session with the mix of real ones.

The figures were measured on 11 public files of 10.4 MB, with 3,334 records, 745 calls and 61
turns. Of their 253 shell commands 196 are distinct, and a seventh of their lines are not ASCII.
"""

import json
import math
import random
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import count
from pathlib import Path
from typing import Any
from uuid import UUID

from benchmarks.session_text import Texts

ROOT = "/Users/dev/workspace/shop"
_TOOLS = {"Bash": 253, "Edit": 172, "Read": 131, "Grep": 82, "TodoWrite": 96, "Write": 11}
_CALLS, _TURNS = 745, 61
_Fields = dict[str, Any]


class Session:
    def __init__(self) -> None:
        self._ids = random.Random(0)
        self._id = self._parent = self._uuid()
        self._now = datetime(2026, 1, 1, tzinfo=UTC)
        self.start_over()

    def start_over(self) -> None:
        """The same turns again, under new ids."""
        self._chance = random.Random(1)
        self._texts = Texts(self._chance)

    def turn(self) -> Iterator[_Fields]:
        backups = {self._texts.path(): {"version": 1, "backupFileName": "0" * 80} for _ in range(8)}
        yield {"type": "file-history-snapshot", "snapshot": {"trackedFileBackups": backups}}
        yield self._user(self._texts.prose(self._size(150, 900)))
        while True:
            yield from self._step()
            if self._chance.random() < _TURNS / _CALLS:
                break
        yield self._reply(self._uuid(), {"type": "text", "text": self._texts.closing()}, "end_turn")
        for subtype in ("stop_hook_summary", "turn_duration", "informational"):
            yield self._record("system", subtype=subtype, content=self._texts.prose(200))

    def _step(self) -> Iterator[_Fields]:
        texts, reply, id = self._texts, self._uuid(), f"toolu_{self._ids.getrandbits(96):024x}"
        if self._happens(450):
            thought = {"thinking": texts.prose(self._size(200, 500)), "signature": "Eu8B" * 190}
            yield self._reply(reply, {"type": "thinking", **thought})
        if self._happens(315):
            yield self._reply(reply, {"type": "text", "text": texts.prose(self._size(100, 140))})
        tool = self._chance.choices([*_TOOLS], [*_TOOLS.values()])[0]
        arguments, output, details = self._call(tool)
        yield self._reply(reply, {"type": "tool_use", "id": id, "name": tool, "input": arguments})
        if self._happens(422):
            data = {"type": "bash_progress", "fullOutput": texts.code(self._size(100, 350))}
            yield self._record("progress", data=data, parentToolUseID=id)
        if self._happens(109):
            said = self._user(texts.code(self._size(1500, 4300)))
            data = {"type": "agent_progress", "agentId": "a1", "message": said}
            yield self._record("progress", data=data, parentToolUseID=id)
        result = {"type": "tool_result", "tool_use_id": id, "content": output}
        yield self._user([result | {"is_error": self._happens(50)}], toolUseResult=details)

    def _call(self, tool: str) -> tuple[_Fields, str, _Fields]:
        """Its arguments, what the model was told, and what is logged beside that."""
        texts, path = self._texts, f"{ROOT}/{self._texts.path()}"
        match tool:
            case "Bash":
                command, output = texts.command(self._size(325, 1300))
                arguments = {"command": command, "description": texts.prose(35)}
                return arguments, output, {"stdout": output, "stderr": "", "interrupted": False}
            case "Edit":
                old, new = texts.code(self._size(350, 520)), texts.code(self._size(500, 750))
                lines = [f"-{line}" for line in old.split("\n")]
                lines += [f"+{line}" for line in new.split("\n")]
                details = {"filePath": path, "oldString": old, "newString": new}
                details |= {"originalFile": texts.code(self._size(11_000, 14_000))}
                details |= {"structuredPatch": [{"oldStart": 9, "newStart": 9, "lines": lines}]}
                arguments = {"file_path": path, "old_string": old, "new_string": new}
                return arguments, f"The file {path} has been updated.\n{_numbered(new)}", details
            case "Read":
                text = texts.code(self._size(2100, 4800))
                return {"file_path": path}, _numbered(text), {"file": {"content": text}}
            case "Grep":
                text = texts.code(self._size(600, 2300))
                return {"pattern": texts.name(), "path": path}, text, {"content": text}
            case "Write":
                text = texts.code(2500)
                details = {"type": "create", "filePath": path, "content": text}
                return {"file_path": path, "content": text}, "File created successfully", details
        todos = [{"content": texts.prose(80), "status": "in_progress"} for _ in range(4)]
        return {"todos": todos}, texts.prose(self._size(200, 1200)), {"newTodos": todos}

    def _reply(self, id: str, block: _Fields, stop: str | None = None) -> _Fields:
        usage: _Fields = {"input_tokens": 3, "cache_creation_input_tokens": 512}
        usage |= {"cache_read_input_tokens": 80_000, "output_tokens": self._chance.randrange(1, 4)}
        usage |= {"cache_creation": {"ephemeral_5m_input_tokens": 512, "ephemeral_1h_tokens": 0}}
        message = {"model": "claude", "id": f"msg_{id[:24]}", "type": "message"}
        message |= {"role": "assistant", "content": [block], "stop_reason": stop}
        message |= {"stop_sequence": None, "usage": usage | {"service_tier": "standard"}}
        return self._record("assistant", message=message, requestId=f"req_{id[:24]}")

    def _user(self, content: object, **more: object) -> _Fields:
        return self._record("user", message={"role": "user", "content": content}, **more)

    def _record(self, type: str, **fields: object) -> _Fields:
        parent, self._parent = self._parent, self._uuid()
        self._now += timedelta(milliseconds=1501)
        return {
            "parentUuid": parent,
            "isSidechain": False,
            "userType": "external",
            "cwd": ROOT,
            "sessionId": self._id,
            "version": "2.1.15",
            "gitBranch": "main",
            "slug": "made-up-session",
            "type": type,
            **fields,
            "uuid": self._parent,
            "timestamp": f"{self._now:%FT%T.%f}"[:-3] + "Z",
        }

    def _uuid(self) -> str:
        return str(UUID(int=self._ids.getrandbits(128), version=4))

    def _happens(self, times: int) -> bool:
        """As often as it did in the measured calls."""
        return self._chance.random() < times / _CALLS

    def _size(self, median: int, mean: int) -> int:
        spread = math.sqrt(2 * math.log(mean / median))
        return min(int(self._chance.lognormvariate(math.log(median), spread)) + 1, 50_000)


def _numbered(text: str) -> str:
    return "\n".join(f"{n:6}→{line}" for n, line in enumerate(text.split("\n"), 1))


def write_session(path: Path, size: int, *, repeating: bool = False) -> int:
    """Returns its number of steps. With `repeating`, it is its first 61 turns over and over."""
    session, steps = Session(), 0
    with path.open("wb") as file:
        for turn in count(1):
            for record in session.turn():
                steps += "toolUseResult" in record
                line = json.dumps(record, ensure_ascii=False, separators=(",", ":"))
                file.write(f"{line}\n".encode())
            if file.tell() >= size:
                break
            if repeating and turn % _TURNS == 0:
                session.start_over()
    return steps
