"""Codex CLI: its config, its tools and the Responses API, with plain tools and in code mode."""

import difflib
import json
import re
import shlex
from pathlib import Path
from secrets import token_hex
from urllib.parse import urlsplit

from tests.rig.agent import KEY, Json, Permissions, Request, Response
from tests.rig.script import Call, Edit, Read, Shell, Spawn, Tool, Turn, Write, parts

_CONFIG = """\
model = "{model}"
model_provider = "rig"
approval_policy = "{approval}"
sandbox_mode = "{sandbox}"
check_for_update_on_startup = false
analytics.enabled = false
notice.model_migrations."gpt-5.5" = "gpt-6-sol"

[features]
plugins = false
apps = false
daemon_auto_start = false
daemon_updates = false

[model_providers.rig]
name = "rig"
base_url = "{url}/v1"
wire_api = "responses"
env_key = "RIG_KEY"

[projects.{project}]
trust_level = "trusted"
"""


class Codex:
    """`Spawn` only starts a subagent. `Tool("wait_agent", {})` waits for it."""

    name = "codex"
    installer = "npm"
    package = "@openai/codex"
    version = "0.177.3"
    sessions = ".codex/sessions/*/*/*/*.jsonl"
    config = (".codex/config.toml",)
    ready = "Ask Codex to do anything"
    deaf_seconds = 0.6
    permission = "Would you like to run the following command?", ("y",)
    model = "gpt-5.5"

    def headless(self, prompt: str) -> list[str]:
        return ["codex", "exec", prompt]

    def interactive(self, permissions: Permissions) -> list[str]:
        return ["codex"]

    def seed(self, home: Path, project: Path, url: str, permissions: Permissions) -> dict[str, str]:
        approval, sandbox = {
            "allow": ("never", "danger-full-access"),
            "ask": ("on-request", "read-only"),
        }[permissions]
        folder = json.dumps(str(project), ensure_ascii=False)
        (home / ".codex").mkdir()
        (home / ".codex/config.toml").write_text(
            _CONFIG.format(
                model=self.model, approval=approval, sandbox=sandbox, url=url, project=folder
            )
        )
        return {"RIG_KEY": KEY}

    def wants_turn(self, request: Request) -> bool:
        """It asks for a title with a JSON schema."""
        return "format" not in (request.body.get("text") or {})

    def subagent(self, request: Request) -> tuple[str, str] | None:
        if "x-codex-parent-thread-id" not in request.headers:
            return None
        last = request.body["input"][-1].get("content") or [{}]
        task = last[-1].get("encrypted_content") or last[-1].get("text", "")
        return request.headers["thread-id"], task

    def respond(self, request: Request, turn: Turn, project: Path) -> Response | None:
        if urlsplit(request.path).path != "/v1/responses":
            return None
        said = parts(turn)
        calls = [_tool(part, project, request) for part in said if isinstance(part, Call)]
        items = [*(_message(part) for part in said if isinstance(part, str)), *self._items(calls)]
        # Made up and low, since compaction would take turns from the script.
        read, written = min(len(json.dumps(request.body)) // 4, 50_000), len(json.dumps(items)) // 4
        usage = {"input_tokens": read, "output_tokens": written, "total_tokens": read + written}
        head = {"id": f"resp_{token_hex(12)}"}
        events = [
            {"type": "response.created", "response": head},
            *({"type": "response.output_item.done", "item": item} for item in items),
            {"type": "response.completed", "response": head | {"usage": usage}},
        ]
        return Response.stream(events)

    def _items(self, calls: list[tuple[str, Json | str]]) -> list[Json]:
        return [_call(*call) for call in calls]


class CodexInCodeMode(Codex):
    """The model writes a script, and the calls of one reply are nested in that."""

    model = "gpt-6.2-sol"

    def _items(self, calls: list[tuple[str, Json | str]]) -> list[Json]:
        items, script = [], []
        for name, arguments in calls:
            if name in ("exec", "wait") or "." in name:
                items.append(_call(name, arguments))
            else:
                script.append(f"text(await tools.{name}({json.dumps(arguments)}));")
        return [*items, _call("exec", "\n".join(script))] if script else items


def _message(text: str) -> Json:
    content = [{"type": "output_text", "text": text}]
    return {
        "type": "message",
        "role": "assistant",
        "id": f"msg_{token_hex(12)}",
        "content": content,
    }


def _call(name: str, arguments: Json | str) -> Json:
    namespace, _, name = name.rpartition(".")
    call = {"call_id": f"call_{token_hex(12)}", "name": name}
    call |= {"namespace": namespace} if namespace else {}
    if isinstance(arguments, str):
        return call | {"type": "custom_tool_call", "input": arguments}
    return call | {"type": "function_call", "arguments": json.dumps(arguments)}


def _tool(call: Call, project: Path, request: Request) -> tuple[str, Json | str]:
    match call:
        case Shell(command, background):
            arguments = {"cmd": command, "yield_time_ms": 250 if background else 30_000}
            if '"sandbox_mode":"read-only"' in request.headers.get("x-codex-turn-metadata", ""):
                arguments |= {
                    "sandbox_permissions": "require_escalated",
                    "justification": "Needed.",
                }
            return "exec_command", arguments
        case Read(path):
            return "exec_command", {"cmd": shlex.join(["cat", path])}
        case Write(path, text):
            return _patch(f"*** Add File: {path}", *(f"+{line}" for line in text.splitlines()))
        case Edit(path, old, new):
            return _patch(f"*** Update File: {path}", *_hunks(project / path, old, new))
        case Spawn(prompt) if "tools" in request.body:
            return "multi_agent_v1.spawn_agent", {"message": prompt}
        case Spawn(prompt):
            return "collaboration.spawn_agent", {"message": prompt, "task_name": f"t{token_hex(3)}"}
        case Tool():
            return _named_tool(call, request)
    raise TypeError(f"Codex has no tool for {call!r}")


def _named_tool(call: Tool, request: Request) -> tuple[str, Json | str]:
    """Fills in the ids that a script cannot know beforehand."""
    match call.name:
        case "wait_agent" if "tools" in request.body:
            return "multi_agent_v1.wait_agent", {"targets": [_last("agent_id", request)]}
        case "wait_agent":
            return "collaboration.wait_agent", {"timeout_ms": 120_000}
        case "write_stdin":
            return call.name, {"session_id": int(_last("session.id", request)), **call.arguments}
        case "wait":
            return call.name, {"cell_id": _last("cell ID", request)}
    if set(call.arguments) == {"input"}:  # A tool that takes plain text.
        return call.name, call.arguments["input"]
    return call.name, dict(call.arguments)


def _last(name: str, request: Request) -> str:
    """An id that Codex has made up, from the last result that gives one."""
    results = json.dumps([item.get("output") for item in request.body["input"]])
    return re.findall(rf"{name}\W+([\w-]+)", results, re.IGNORECASE)[-1]


def _patch(*lines: str) -> tuple[str, str]:
    return "apply_patch", "\n".join(["*** Begin Patch", *lines, "*** End Patch\n"])


def _hunks(file: Path, old: str, new: str) -> list[str]:
    """Patches change whole lines. If `old` is not in the file, they fail to apply."""
    text = file.read_text() if file.is_file() else ""
    before, after = (text, text.replace(old, new, 1)) if old in text else (old, new)
    diff = list(difflib.unified_diff(before.splitlines(), after.splitlines(), lineterm=""))
    return ["@@" if line.startswith("@@") else line for line in diff[2:]]
