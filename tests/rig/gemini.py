"""Gemini CLI: its config, its tools and the Gemini API."""

import json
from pathlib import Path

from tests.rig.agent import KEY, Json, Permissions, Request, Response
from tests.rig.script import Call, Edit, Read, Shell, Spawn, Tool, Turn, Write, parts

_ALLOW_ALL = (
    '[[rule]]\ntoolName = "*"\ndecision = "allow"\npriority = 900\nallowRedirection = true\n'
)
_LAST_CALL = "complete_task"


class Gemini:
    name = "gemini"
    installer = "npm"
    package = "@google/gemini-cli"
    version = "0.72.0"
    sessions = ".gemini/tmp/*/chats/session-*.jsonl"
    config = ".gemini/settings.json", ".gemini/trustedFolders.json"
    ready = "Type your message"
    deaf_seconds = 0.6
    permission = "Allow once", ("Enter",)

    def headless(self, prompt: str) -> list[str]:
        return ["gemini", "-p", prompt]

    def interactive(self, permissions: Permissions) -> list[str]:
        return ["gemini"]

    def seed(self, home: Path, project: Path, url: str, permissions: Permissions) -> dict[str, str]:
        settings = {
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
            "model": {"name": "gemini-2.5-pro"},
            "privacy": {"usageStatisticsEnabled": False},
            "security": {"auth": {"selectedType": "gemini-api-key"}},
        }
        folder = home / ".gemini"
        (folder / "policies").mkdir(parents=True)
        (folder / "settings.json").write_text(json.dumps(settings))
        (folder / "trustedFolders.json").write_text(json.dumps({str(project): "TRUST_FOLDER"}))
        if permissions == "allow":
            (folder / "policies/all.toml").write_text(_ALLOW_ALL)
        return {"GEMINI_API_KEY": KEY, "GOOGLE_GEMINI_BASE_URL": url}

    def shorten_start(self, home: Path) -> dict[str, str]:
        """As shipped it loads itself twice, the second time in a child process."""
        return {"GEMINI_CLI_NO_RELAUNCH": "true"}

    def wants_turn(self, request: Request) -> bool:
        return ":streamGenerateContent" in request.path and bool(_tools(request))

    def subagent(self, request: Request) -> tuple[str, str] | None:
        """Requests carry no id, so its prompt stands for one."""
        if _LAST_CALL not in _tools(request):
            return None
        prompt = request.body["contents"][0]["parts"][-1]["text"]
        return prompt, prompt

    def respond(self, request: Request, turn: Turn, project: Path) -> Response | None:
        if ":countTokens" in request.path:
            return Response.document({"totalTokens": 100})
        if "generatecontent" not in request.path.lower():
            return None
        said = [_part(part) for part in parts(turn)]
        if self.subagent(request) and all("text" in part for part in said):
            result = {"response": said[-1]["text"]}
            said = [{"functionCall": {"name": _LAST_CALL, "args": {"result": result}}}]
        candidate = {"content": {"role": "model", "parts": said}, "finishReason": "STOP"}
        usage = {"promptTokenCount": 1000, "candidatesTokenCount": 20, "totalTokenCount": 1020}
        reply = {"candidates": [candidate], "usageMetadata": usage}
        return Response.stream([reply]) if ":stream" in request.path else Response.document(reply)


def _tools(request: Request) -> list[str]:
    groups = request.body.get("tools") or []
    return [tool["name"] for group in groups for tool in group.get("functionDeclarations", [])]


def _part(part: str | Call) -> Json:
    if isinstance(part, str):
        return {"text": part}
    name, arguments = _tool(part)
    return {"functionCall": {"name": name, "args": arguments}}


def _tool(call: Call) -> tuple[str, Json]:
    match call:
        case Shell(command, background):
            flag = {"is_background": True} if background else {}
            return "run_shell_command", {"command": command} | flag
        case Read(path):
            return "read_file", {"file_path": path}
        case Write(path, text):
            return "write_file", {"file_path": path, "content": text}
        case Edit(path, old, new):
            change = {"old_string": old, "new_string": new}
            return "replace", {"file_path": path, "instruction": f"Edit {path}", **change}
        case Spawn(prompt):
            return "invoke_agent", {"agent_name": "generalist", "prompt": prompt}
        case Tool(name, arguments):
            return name, dict(arguments)
    raise TypeError(f"Gemini CLI has no tool for {call!r}")
