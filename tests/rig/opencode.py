"""opencode: its config and its tools."""

import json
from pathlib import Path

from tests.rig.agent import KEY, Json, Permissions, Request, Response
from tests.rig.chat import completion
from tests.rig.script import Call, Edit, Read, Shell, Spawn, Tool, Turn, Write, parts

_CONFIG = ".config/opencode/opencode.json"


class Opencode:
    name = "opencode"
    installer = "npm"
    package = "opencode-ai"
    version = "1.19.5"
    sessions = ".local/share/opencode/opencode.db"
    config = (_CONFIG,)
    ready = "Build · scripted"
    deaf_seconds = 0.6
    permission = "Permission required", ("Enter",)

    def headless(self, prompt: str) -> list[str]:
        return ["opencode", "run", prompt]

    def interactive(self, permissions: Permissions) -> list[str]:
        return ["opencode"]

    def seed(self, home: Path, project: Path, url: str, permissions: Permissions) -> dict[str, str]:
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{url}/v1", "apiKey": KEY},
            "models": {"scripted": {}, "other": {}},
        }
        config = {
            "$schema": "https://opencode.ai/config.json",  # Or it would write that in.
            "model": "rig/scripted",
            "provider": {"rig": provider},
            "permission": dict.fromkeys(("bash", "edit", "external_directory"), permissions),
        }
        # As after its first start with a network. Or it would try to install that at each start.
        (home / _CONFIG).with_name("node_modules").mkdir(parents=True)
        lock = {"packages": {"": {"dependencies": {"@opencode-ai/plugin": self.version}}}}
        (home / _CONFIG).with_name("package-lock.json").write_text(json.dumps(lock))
        (home / _CONFIG).write_text(json.dumps(config))
        switches = ("AUTOUPDATE", "DEFAULT_PLUGINS", "LSP_DOWNLOAD", "MODELS_FETCH")
        return {f"OPENCODE_DISABLE_{name}": "1" for name in switches}

    def wants_turn(self, request: Request) -> bool:
        return bool(request.body.get("tools"))

    def subagent(self, request: Request) -> tuple[str, str] | None:
        if "x-parent-session-id" not in request.headers:
            return None
        first = next(one for one in request.body["messages"] if one["role"] == "user")
        return request.headers["x-session-affinity"], first["content"]

    def respond(self, request: Request, turn: Turn, project: Path) -> Response | None:
        text = "\n".join(part for part in parts(turn) if isinstance(part, str))
        calls = [_tool(part, project) for part in parts(turn) if isinstance(part, Call)]
        return completion(request, text, calls)


def _tool(call: Call, project: Path) -> tuple[str, Json]:
    match call:
        case Shell(command, background):
            line = f"({command}) >/dev/null 2>&1 &" if background else command
            return "bash", {"command": line, "description": "Run a command"}
        case Read(path):
            return "read", {"filePath": str(project / path)}
        case Write(path, text):
            return "write", {"filePath": str(project / path), "content": text}
        case Edit(path, old, new):
            return "edit", {"filePath": str(project / path), "oldString": old, "newString": new}
        case Spawn(prompt):
            return "task", {
                "description": prompt[:40],
                "prompt": prompt,
                "subagent_type": "general",
            }
        case Tool(name, arguments):
            return name, dict(arguments)
    raise TypeError(f"opencode has no tool for {call!r}")
