"""Starts opencode with the plugin, which it is told of through its environment."""

import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from stepwatch.agents.agent import Launch, RunSetup
from stepwatch.agents.environment import require_passed_on
from stepwatch.agents.opencode.command_line import OpencodeCommand
from stepwatch.agents.opencode.config import CONTENT, variables
from stepwatch.agents.opencode.conversation import is_copy
from stepwatch.errors import StepwatchError
from stepwatch.files import replace_file
from stepwatch.model.text import inert


def launch(argv: Sequence[str], command: OpencodeCommand, setup: RunSetup) -> Launch:
    """Gives the user's command, with the variables that have it load the plugin."""
    env = command.environment(os.environ)
    _check(command, env, setup)
    opening = setup.folder / "opening.json"
    added = variables(env, socket=str(setup.socket), opening=str(opening))
    program = [word for word in command.program if not word.startswith(f"{CONTENT}=")]
    require_passed_on(program, {CONTENT: added[CONTENT]})
    flags = list(argv[len(command.program) :])
    opening.unlink(missing_ok=True)
    prompt = _first_prompt(command)
    if prompt:
        replace_file(opening, json.dumps(prompt).encode())
        if "body" in prompt:
            flags = [word for word in flags if not word.startswith("--prompt=")]
    return Launch([*program, *flags], added)


def _is_on(env: Mapping[str, str], name: str) -> bool:
    return env.get(name, "").lower() in ("1", "true", "yes", "on", "y")


def check_start(command: OpencodeCommand, env: Mapping[str, str]) -> None:
    """Raises if opencode would load no plugin, or leave its calls to a server."""
    if command.has("--pure") or _is_on(env, "OPENCODE_PURE"):
        cause = "--pure" if command.has("--pure") else "OPENCODE_PURE"
        raise StepwatchError(
            f"opencode loads no plugins with {cause}, so it could not be held", f"leave out {cause}"
        )
    if command.subcommand == "attach" or command.has("--attach"):
        raise StepwatchError(
            "an attached opencode leaves its calls to the server, so it could not be held",
            "supervise the server: stepwatch run -- opencode serve",
        )


def _check(command: OpencodeCommand, env: Mapping[str, str], setup: RunSetup) -> None:
    """Raises for a start that could not be held, checkpointed or sent back."""
    check_start(command, env)
    if command.folder and not Path(command.folder).resolve().is_relative_to(setup.root):
        raise StepwatchError(
            f"opencode would work in {inert(command.folder)}, outside {inert(str(setup.root))}",
            "start stepwatch in that folder",
        )
    native = "OPENCODE_EXPERIMENTAL_NATIVE_LLM"
    if setup.retries and command.subcommand == "run" and _is_on(env, native):
        raise StepwatchError(
            f"with {native}, `opencode run` exits before its turn could be sent back",
            f"leave out {native} or --retries",
        )


def _first_prompt(command: OpencodeCommand) -> dict[str, object] | None:
    """Gives the prompt with which a copy is resumed, for the plugin to send.

    The UI would drop that prompt, and `run` would quote it.
    """
    session = command.value("--session")
    text = " ".join(command.words) if command.subcommand else command.value("--prompt")
    if not (is_copy(session) and text) or command.has("--mini"):
        return None
    if command.subcommand:
        return {"session": session, "text": text}
    provider, _, model = command.value("-m", "--model").partition("/")
    chosen = {"model": {"providerID": provider, "modelID": model}} if model else {}
    return {"session": session, "text": text, "body": chosen}
