"""Runs hooks and keeps a session as Claude Code does, so that supervision of the demo is real."""

import json
import os
import subprocess
import time
import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from stepwatch.agents.scripted.tools import ToolUse

Json = dict[str, Any]


@dataclass(frozen=True)
class HookReply:
    """What the hooks of one event said."""

    text: str = ""
    refused: bool = False
    halt: bool = False


@dataclass(frozen=True)
class FinishedUse:
    ok: bool
    output: str
    reply: HookReply


class ImitatedSession:
    def __init__(self, settings: Sequence[Path], session: Path) -> None:
        self._settings, self._session = settings, session
        self._prompt_id = ""
        self._hook("SessionStart", source="startup")

    def _commands(self, event: str) -> list[str]:
        files = (json.loads(file.read_bytes()) for file in self._settings if file.exists())
        groups = (group for found in files for group in found.get("hooks", {}).get(event, ()))
        return [hook["command"] for group in groups for hook in group["hooks"]]

    def _hook(self, event: str, **details: object) -> HookReply:
        """Runs the hooks that the settings have for an event, and joins their answers."""
        payload = {
            "hook_event_name": event,
            "session_id": self._session.stem,
            "transcript_path": str(self._session),
            "prompt_id": self._prompt_id,
            **details,
        }
        answer: Json = {}
        for command in self._commands(event):
            data = json.dumps(payload).encode()
            output = subprocess.run(command, shell=True, input=data, stdout=subprocess.PIPE).stdout
            answer |= json.loads(output or "{}")
        answer |= answer.get("hookSpecificOutput", {})
        keys = "permissionDecisionReason", "additionalContext", "reason"
        return HookReply(
            next((answer[key] for key in keys if key in answer), ""),
            answer.get("permissionDecision") == "deny" or answer.get("decision") == "block",
            answer.get("continue") is False,
        )

    def _log(self, role: str, content: object, **message: object) -> None:
        record = {
            "type": role,
            "uuid": str(uuid.uuid4()),
            "timestamp": datetime.fromtimestamp(time.time(), UTC).isoformat(),
            "sessionId": self._session.stem,
            "promptId": self._prompt_id,
            "cwd": os.getcwd(),
            "message": {"role": role, "content": content, **message},
        }
        with self._session.open("a") as file:
            file.write(json.dumps(record) + "\n")

    def prompt(self, text: str) -> HookReply:
        self._prompt_id = str(uuid.uuid4())
        reply = self._hook("UserPromptSubmit", prompt=text)
        self._log("user", text)
        return reply

    def use(self, use: ToolUse) -> FinishedUse:
        """Logs a call, runs it unless a hook refuses it, and logs its result."""
        id = f"call_{uuid.uuid4().hex[:12]}"
        call = {"tool_name": use.tool, "tool_input": use.input, "tool_use_id": id}
        blocks: list[Json] = [{"type": "text", "text": use.say}] if use.say else []
        blocks.append({"type": "tool_use", "id": id, "name": use.tool, "input": use.input})
        self._log("assistant", blocks, stop_reason="tool_use")
        reply = self._hook("PreToolUse", **call)
        ok, output = (False, reply.text) if reply.refused else use.run()
        if ok:
            self._hook("PostToolUse", **call, tool_response=output)
        elif not reply.refused:
            self._hook("PostToolUseFailure", **call, error=output)
        result = {"type": "tool_result", "tool_use_id": id, "content": output, "is_error": not ok}
        self._log("user", [result])
        later = self._hook("PostToolBatch", tool_calls=[call | {"tool_response": output}])
        text = "\n".join(filter(None, [reply.text, later.text]))
        return FinishedUse(ok, output, HookReply(text, reply.refused, reply.halt))

    def finish(self, message: str) -> HookReply:
        """Ends the turn with a closing message."""
        self._log("assistant", [{"type": "text", "text": message}], stop_reason="end_turn")
        return self._hook("Stop", last_assistant_message=message)
