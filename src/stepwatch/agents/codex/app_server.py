"""Asks a Codex of our own, over its standard input. Only it can tell what makes a hook trusted."""

import json
import os
import signal
import subprocess
import tempfile
import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import stepwatch
from stepwatch.agents.hook_command import is_hook_command
from stepwatch.errors import StepwatchError
from stepwatch.formats.untyped import Fields, fields, objects, string
from stepwatch.model.text import one_line

_TIMEOUT = 120
"""Seconds. A wrapper such as `npx` may have to fetch it first."""


@dataclass(frozen=True)
class ListedHook:
    """A hook that Codex would load."""

    key: str
    """Its source, its event and its place there."""
    hash: str
    source: str
    is_ours: bool


def list_hooks(program: Sequence[str], folder: Path) -> list[ListedHook]:
    """Gives all hooks that Codex would load in a folder, trusted or not."""
    places = objects(ask(program, "hooks/list", {"cwds": [str(folder)]}).get("data"))
    errors = [error for place in places for error in objects(place.get("errors"))]
    if errors:
        raise _failure(string(errors[0].get("message")))
    return [
        ListedHook(
            string(hook.get("key")),
            string(hook.get("currentHash")),
            string(hook.get("source")),
            is_hook_command(string(hook.get("command"))),
        )
        for place in places
        for hook in objects(place.get("hooks"))
    ]


def ask(program: Sequence[str], method: str, params: Fields) -> Fields:
    """Starts Codex's app server, calls one method, and gives its result."""
    client = {"name": "stepwatch", "version": stepwatch.__version__}
    messages = (
        {"id": 1, "method": "initialize", "params": {"clientInfo": client}},
        {"method": "initialized"},
        {"id": 2, "method": method, "params": params},
    )
    with tempfile.TemporaryFile() as errors:
        try:
            server = subprocess.Popen(
                [*program, "app-server"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
                start_new_session=True,
            )
        except OSError as error:
            cause = f'cannot start "{program[0]}": {error.strerror}'
            raise StepwatchError(cause, "install Codex, or put it on PATH") from None
        reply = _send_and_read_reply(server, "".join(json.dumps(one) + "\n" for one in messages))
        if "result" in reply:
            return fields(reply["result"])
        errors.seek(0)
        printed = errors.read().decode(errors="replace").splitlines()
        said = " ".join(line for line in printed if not line.startswith("WARNING"))
        raise _failure(string(fields(reply, "error").get("message"), said, "it gave no answer"))


def _send_and_read_reply(server: subprocess.Popen[bytes], messages: str) -> Fields:
    assert server.stdin and server.stdout
    timer = threading.Timer(_TIMEOUT, _kill, [server])
    timer.start()
    try:
        with suppress(BrokenPipeError), server:  # It ends when its input does.
            os.write(server.stdin.fileno(), messages.encode())
            for line in server.stdout:
                with suppress(ValueError):
                    reply = fields(json.loads(line))
                    if "error" in reply or (reply.get("id") == 2 and "result" in reply):
                        return reply
        return {}
    finally:
        timer.cancel()


def _kill(server: subprocess.Popen[bytes]) -> None:
    with suppress(OSError):
        os.killpg(server.pid, signal.SIGKILL)


def _failure(cause: str) -> StepwatchError:
    return StepwatchError(
        f"Codex could not set up hooks: {one_line(cause, 400)}",
        "see whether it starts by itself, and whether it is up to date",
    )
