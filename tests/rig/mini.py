"""mini-swe-agent: its config, and its one tool, which is a shell."""

import os
import shlex
import venv
from pathlib import Path

from tests.rig.agent import Permissions, Request, Response
from tests.rig.chat import completion, litellm_variables
from tests.rig.namespace import AGENTS_FOLDER, search_path
from tests.rig.script import Call, Edit, Read, Shell, Turn, Write, parts

SUBMIT = "echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT"
_SETTINGS = "MSWEA_CONFIGURED=true\nMSWEA_MODEL_NAME=openai/scripted\n"
_REPLACE = (
    "import pathlib, sys; path, old, new = sys.argv[1:]; file = pathlib.Path(path); "
    "text = file.read_text(); assert old in text; file.write_text(text.replace(old, new, 1))"
)


class Mini:
    name = "mini"
    installer = "pip"
    package = "mini-swe-agent"
    version = "2.4.6"
    sessions = ".config/mini-swe-agent/*.traj.json"
    config = (".config/mini-swe-agent/.env",)
    ready = "want"
    """In its first question, and in the one at a turn's end."""
    submit = ("Escape", "Enter")
    """Its first prompt takes several lines."""
    deaf_seconds = 0.3
    permission = "Execute 1 action(s)?", ("Enter",)

    def headless(self, prompt: str) -> list[str]:
        return ["mini", "-y", "--exit-immediately", "-t", prompt]

    def interactive(self, permissions: Permissions) -> list[str]:
        return ["mini", "-y"] if permissions == "allow" else ["mini"]

    def seed(self, home: Path, project: Path, url: str, permissions: Permissions) -> dict[str, str]:
        (home / self.config[0]).parent.mkdir(parents=True)
        (home / self.config[0]).write_text(f"{_SETTINGS}MSWEA_COST_TRACKING=ignore_errors\n")
        agents = Path(os.environ[AGENTS_FOLDER])
        programs = _install_as_pipx_does(home, (agents / "bin/mini").resolve())
        return litellm_variables(url) | {"PATH": f"{programs}:{search_path(agents)}"}

    def shorten_start(self, home: Path) -> dict[str, str]:
        (package,) = home.glob(".local/mini/lib/*/site-packages/litellm")
        package.unlink()
        package.with_suffix(".py").symlink_to(Path(__file__).with_name("small_litellm.py"))
        return {}

    def wants_turn(self, request: Request) -> bool:
        return request.path.endswith("/chat/completions")

    def subagent(self, request: Request) -> None:
        return None

    def respond(self, request: Request, turn: Turn, project: Path) -> Response | None:
        """It has no way to end a turn but to submit."""
        words = "\n\n".join(part for part in parts(turn) if isinstance(part, str))
        commands = [_command(part) for part in parts(turn) if isinstance(part, Call)] or [SUBMIT]
        if request.body.get("tools"):
            return completion(request, words, [("bash", {"command": c}) for c in commands])
        blocks = (f"```mswea_bash_command\n{command}\n```" for command in commands)
        return completion(request, "\n\n".join([f"THOUGHT: {words}", *blocks]))


def _install_as_pipx_does(home: Path, script: Path) -> Path:
    """Each HOME gets a Python of its own, since `hooks install` writes beside the package."""
    shared, own, programs = script.parents[1], home / ".local/mini", home / ".local/bin"
    venv.create(own, symlinks=True)
    packages = next(own.glob("lib/*/site-packages"))
    for entry in next(shared.glob("lib/*/site-packages")).iterdir():
        (packages / entry.name).symlink_to(entry)
    programs.mkdir()
    code = "from minisweagent.run.mini import app\napp()\n"
    (programs / "mini").write_text(f"#!{own}/bin/python -E\n{code}")
    (programs / "mini").chmod(0o755)
    return programs


def _command(call: Call) -> str:
    match call:
        case Shell(command, background):
            return f"({command}) >/dev/null 2>&1 &" if background else command
        case Read(path):
            return shlex.join(["cat", path])
        case Write(path, text):
            folder = shlex.quote(os.path.dirname(path) or ".")
            return f"mkdir -p {folder} && printf %s {shlex.quote(text)} > {shlex.quote(path)}"
        case Edit(path, old, new):
            return shlex.join(["python3", "-c", _REPLACE, path, old, new])
    raise TypeError(f"mini-swe-agent has no command for {call!r}")
