"""Claude Code: its config, its tools and the Messages API."""

import json
from collections.abc import Iterator
from pathlib import Path
from secrets import token_hex
from urllib.parse import urlsplit

from tests.rig.agent import KEY, Json, Permissions, Request, Response
from tests.rig.script import Call, Edit, Read, Shell, Spawn, Tool, Turn, Write, parts

_ALLOWED = ["Agent", "Bash", "Edit", "NotebookEdit", "Read", "Write"]


class Claude:
    name = "claude"
    installer = "npm"
    package = "@anthropic-ai/claude-code"
    version = "2.1.358"
    sessions = ".claude/projects/*/*.jsonl"
    config = (".claude/settings.json",)
    ready = "❯"
    deaf_seconds = 0.3
    permission = "Do you want to proceed?", ("Enter",)

    def headless(self, prompt: str) -> list[str]:
        return ["claude", "-p", prompt]

    def interactive(self, permissions: Permissions) -> list[str]:
        return ["claude"]

    def seed(self, home: Path, project: Path, url: str, permissions: Permissions) -> dict[str, str]:
        answered = {
            "customApiKeyResponses": {"approved": [KEY], "rejected": []},
            "hasCompletedOnboarding": True,
            "hasSeenAutoDefaultNudge": True,
            "projects": {str(project): {"hasTrustDialogAccepted": True}},
        }
        rules = {
            "allow": {"defaultMode": "acceptEdits", "allow": _ALLOWED},
            "ask": {"defaultMode": "default"},
        }[permissions]
        (home / ".claude").mkdir()
        (home / ".claude.json").write_text(json.dumps(answered))
        (home / ".claude/settings.json").write_text(json.dumps({"permissions": rules}))
        switches = (
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
            "DISABLE_AUTOUPDATER",
            "DISABLE_ERROR_REPORTING",
            "DISABLE_TELEMETRY",
        )
        return {"ANTHROPIC_API_KEY": KEY, "ANTHROPIC_BASE_URL": url} | dict.fromkeys(switches, "1")

    def wants_turn(self, request: Request) -> bool:
        return urlsplit(request.path).path == "/v1/messages" and bool(request.body.get("tools"))

    def subagent(self, request: Request) -> tuple[str, str] | None:
        agent_id = request.headers.get("x-claude-code-agent-id")
        if agent_id is None:
            return None
        content = request.body["messages"][0]["content"]
        return agent_id, content if isinstance(content, str) else content[-1]["text"]

    def respond(self, request: Request, turn: Turn, project: Path) -> Response | None:
        path = urlsplit(request.path).path
        if path == "/v1/messages/count_tokens":
            return Response.document({"input_tokens": _tokens(request.body)})
        if path != "/v1/messages":
            return None
        message = _message(request.body, [_block(part, project) for part in parts(turn)])
        if not request.body.get("stream"):
            return Response.document(message)
        return Response.stream({"type": kind, **fields} for kind, fields in _stream(message))


def _block(part: str | Call, project: Path) -> Json:
    if isinstance(part, str):
        return {"type": "text", "text": part}
    name, arguments = _tool(part, project)
    return {"type": "tool_use", "id": f"toolu_{token_hex(12)}", "name": name, "input": arguments}


def _tool(call: Call, project: Path) -> tuple[str, Json]:
    match call:
        case Shell(command, background):
            return "Bash", {"command": command} | (
                {"run_in_background": True} if background else {}
            )
        case Read(path):
            return "Read", {"file_path": str(project / path)}
        case Write(path, text):
            return "Write", {"file_path": str(project / path), "content": text}
        case Edit(path, old, new):
            return "Edit", {"file_path": str(project / path), "old_string": old, "new_string": new}
        case Spawn(prompt, _, background):
            return "Agent", {
                "description": prompt[:40],
                "prompt": prompt,
                "subagent_type": "general-purpose",
                "run_in_background": background,
            }
        case Tool(name, arguments):
            return name, dict(arguments)
    raise TypeError(f"Claude Code has no tool for {call!r}")


def _message(body: Json, blocks: list[Json]) -> Json:
    calls = any(block["type"] == "tool_use" for block in blocks)
    return {
        "id": f"msg_{token_hex(12)}",
        "type": "message",
        "role": "assistant",
        "model": body.get("model"),
        "content": blocks,
        "stop_reason": "tool_use" if calls else "end_turn",
        "stop_sequence": None,
        "usage": {"input_tokens": _tokens(body), "output_tokens": _tokens(blocks)},
    }


def _tokens(value: object) -> int:
    """A made-up count. It stays low, since compaction would take turns from the script."""
    return min(len(json.dumps(value)) // 4, 100_000)


def _stream(message: Json) -> Iterator[tuple[str, Json]]:
    yield "message_start", {"message": message | {"content": [], "stop_reason": None}}
    for index, block in enumerate(message["content"]):
        if block["type"] == "text":
            empty, delta = {"text": ""}, {"type": "text_delta", "text": block["text"]}
        else:
            arguments = json.dumps(block["input"])
            empty, delta = {"input": {}}, {"type": "input_json_delta", "partial_json": arguments}
        yield "content_block_start", {"index": index, "content_block": block | empty}
        yield "content_block_delta", {"index": index, "delta": delta}
        yield "content_block_stop", {"index": index}
    ending = {"stop_reason": message["stop_reason"], "stop_sequence": None}
    yield "message_delta", {"delta": ending, "usage": message["usage"]}
    yield "message_stop", {}
