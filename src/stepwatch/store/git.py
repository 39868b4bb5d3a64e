"""Runs git so that no setting or variable of the user's changes what it does."""

import os
import subprocess
from pathlib import Path

from stepwatch.errors import StepwatchError

_FOR_FETCHING = "GIT_SSH", "GIT_SSL", "GIT_ASKPASS", "GIT_PROXY_COMMAND"
_PATIENCE = 600


def _environment() -> dict[str, str]:
    env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    return env | {"LC_ALL": "C", "GIT_OPTIONAL_LOCKS": "0", "GIT_NO_LAZY_FETCH": "1"}


def _start(argv: list[str], folder: Path, env: dict[str, str]) -> subprocess.Popen[bytes]:
    try:
        return subprocess.Popen(
            ["git", *argv],
            cwd=folder,
            env=env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            process_group=0,  # Ctrl+C is for stepwatch, which still has a checkpoint to take.
        )
    except FileNotFoundError as error:
        if error.filename != "git":
            raise
        raise StepwatchError("git is not installed", "install git, and put it on PATH") from None


def start_in_store(store: Path, *argv: str) -> subprocess.Popen[bytes]:
    """git on stepwatch's own object store, blind to the user's config."""
    blind = {
        "GIT_DIR": str(store),
        "GIT_CONFIG_GLOBAL": os.devnull,
        "GIT_CONFIG_NOSYSTEM": "1",
        "GIT_ATTR_NOSYSTEM": "1",
    }
    options = ["-c", f"core.attributesFile={os.devnull}"]
    return _start([*options, *argv], store, _environment() | blind)


def start_in_project(folder: Path, *argv: str) -> subprocess.Popen[bytes]:
    """git on the user's repo. Only for commands that read, and that run no filter or hook."""
    return _start(["-c", "core.fsmonitor=false", *argv], folder, _environment())


def ask_project(folder: Path, *argv: str) -> bytes | None:
    """The output of a reading command; None if it fails."""
    process = start_in_project(folder, *argv)
    output, _ = process.communicate()
    return output if process.returncode == 0 else None


def run_with_users_tools(
    folder: Path, argv: list[str | bytes], env: dict[str, str], given: bytes
) -> subprocess.CompletedProcess[bytes]:
    """Runs git so that it may start the user's filters, and fetch. It can ask for no password."""
    theirs = {name: value for name, value in os.environ.items() if name.startswith(_FOR_FETCHING)}
    env = _environment() | theirs | env | {"GIT_NO_LAZY_FETCH": "0", "GIT_TERMINAL_PROMPT": "0"}
    try:
        return subprocess.run(
            ["git", "-c", "core.fsmonitor=false", *argv],
            cwd=folder,
            env=env,
            input=given,
            capture_output=True,
            start_new_session=True,
            timeout=_PATIENCE,
        )
    except subprocess.TimeoutExpired:
        raise StepwatchError(
            f"git gave no answer in {_PATIENCE} s", "a filter or a remote may be waiting for input"
        ) from None


class BatchReader:
    """Reads objects through one long-lived `git cat-file --batch`."""

    def __init__(self, process: subprocess.Popen[bytes]) -> None:
        self._process = process

    def read(self, name: str) -> bytes | None:
        requests, answers = self._process.stdin, self._process.stdout
        assert requests and answers
        requests.write(name.encode() + b"\n")
        requests.flush()
        header = answers.readline().split()
        if len(header) != 3:
            return None
        data = answers.read(int(header[2]))
        return data if answers.read(1) else None

    def close(self) -> None:
        self._process.kill()
        self._process.communicate()
