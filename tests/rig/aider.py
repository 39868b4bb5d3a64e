"""Aider: its config, and its edits and commands, which are blocks of text in a reply."""

import json
from pathlib import Path

from tests.rig.agent import Permissions, Request, Response
from tests.rig.chat import completion, litellm_variables
from tests.rig.script import Call, Edit, Shell, Turn, Write, parts

_MAIN, _WEAK = "scripted", "scripted-weak"


class Aider:
    name = "aider"
    installer = "pip"
    package = "aider-chat"
    version = "0.86.2"
    sessions = "project/.aider.chat.history.md"
    config = (".aider.conf.yml",)
    ready = "diff>"
    deaf_seconds = 0.3
    permission = "Run shell command?", ("y", "Enter")

    def headless(self, prompt: str) -> list[str]:
        return ["aider", "--message", prompt]

    def interactive(self, permissions: Permissions) -> list[str]:
        return ["aider"]

    def seed(self, home: Path, project: Path, url: str, permissions: Permissions) -> dict[str, str]:
        off = "analytics auto-lint check-update detect-urls gitignore show-model-warnings"
        lines = [f"{name}: false" for name in (*off.split(), "show-release-notes")]
        lines += [f"model: openai/{_MAIN}", f"weak-model: openai/{_WEAK}"]
        (home / ".aider.conf.yml").write_text(
            "\n".join([*lines, "edit-format: diff", "map-tokens: 0"])
        )
        known = {"max_input_tokens": 200_000, "litellm_provider": "openai", "mode": "chat"}
        models = {f"openai/{name}": known for name in (_MAIN, _WEAK)}
        (home / ".aider.model.metadata.json").write_text(json.dumps(models))
        return litellm_variables(url)

    def wants_turn(self, request: Request) -> bool:
        return request.body.get("model") == _MAIN

    def subagent(self, request: Request) -> None:
        return None

    def respond(self, request: Request, turn: Turn, project: Path) -> Response | None:
        return completion(request, "\n\n".join(map(_block, parts(turn))))


def _block(part: str | Call) -> str:
    match part:
        case str():
            return part
        case Shell(command):
            return f"```bash\n{command}\n```"
        case Write(path, new):
            old = ""
        case Edit(path, old, new):
            pass
        case _:
            raise TypeError(f"Aider has no block for {part!r}")
    return f"{path}\n```\n<<<<<<< SEARCH\n{old}=======\n{new}>>>>>>> REPLACE\n```"
