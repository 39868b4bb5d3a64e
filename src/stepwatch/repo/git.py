"""Runs git on the user's repo through GitPython, so that no variable of theirs redirects it."""

import os
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from stepwatch.errors import StepwatchError

SAFE_VARIABLES = {"LC_ALL": "C", "GIT_OPTIONAL_LOCKS": "0", "GIT_NO_LAZY_FETCH": "1"}
"""With these, a command that reads neither refreshes the index nor fetches."""
_FETCH_VARIABLES = "GIT_SSH", "GIT_SSL", "GIT_ASKPASS", "GIT_PROXY_COMMAND"
_FILTER_TIMEOUT = 600


def git_is_missing() -> StepwatchError:
    """Makes the error for a machine that has no git."""
    return StepwatchError("git is not installed", "install git, and put it on PATH")


def ask_git(folder: Path, *words: str, given: bytes = b"") -> bytes | None:
    """Gives the output of a git command, or None if it fails.

    On the user's repo it is only for commands that read, and that run no filter or hook.
    """
    done = _run(folder, words, SAFE_VARIABLES, given)
    if done.returncode != 0:
        return None
    return done.stdout


def git_output(folder: Path, *words: str) -> bytes:
    """Gives the output of a command as `ask_git` does, but nothing if it fails."""
    return ask_git(folder, *words) or b""


def run_with_users_tools(
    folder: Path, words: Sequence[str | bytes], variables: Mapping[str, str], given: bytes
) -> subprocess.CompletedProcess[bytes]:
    """Runs git so that it may start the user's filters, and fetch. It can ask for no password."""
    variables = {
        **SAFE_VARIABLES,
        **{name: value for name, value in os.environ.items() if name.startswith(_FETCH_VARIABLES)},
        **variables,
        "GIT_NO_LAZY_FETCH": "0",
        "GIT_TERMINAL_PROMPT": "0",
    }
    try:
        return _run(folder, words, variables, given, _FILTER_TIMEOUT)
    except subprocess.TimeoutExpired:
        raise StepwatchError(
            f"git gave no answer in {_FILTER_TIMEOUT} s",
            "a filter or a remote may be waiting for input",
        ) from None


def _run(
    folder: Path,
    words: Sequence[str | bytes],
    variables: Mapping[str, str],
    given: bytes,
    timeout: float | None = None,
) -> subprocess.CompletedProcess[bytes]:
    """Runs git in a folder, with no `GIT_` variables but these."""
    try:
        from git import Git  # It takes 100 ms to load, and many commands never come here.
    except ImportError:  # That is how GitPython says that it cannot start git.
        raise git_is_missing() from None

    # Not GitPython's working folder: where that is missing, it would run in our own instead.
    command = ["git", "-C", str(folder), "-c", "core.fsmonitor=false", *map(os.fsdecode, words)]
    started = Git().execute(
        [*_without_inherited(variables), *command],
        istream=subprocess.PIPE,
        as_process=True,
        env=variables,
        start_new_session=True,  # Ctrl+C is for stepwatch, which still has a checkpoint to take.
    )
    assert started.proc
    with started.proc as process:
        try:
            output, errors = process.communicate(given, timeout)
        finally:
            process.kill()
    return subprocess.CompletedProcess(command, process.returncode, output, errors)


def _without_inherited(variables: Mapping[str, str]) -> list[str]:
    """Gives the words that start a command without the user's other `GIT_` variables.

    GitPython can only add to the environment, and a `GIT_DIR` there would name another repo.
    """
    inherited = [name for name in os.environ if name.startswith("GIT_") and name not in variables]
    if not inherited:
        return []
    return ["env", *(f"-u{name}" for name in inherited)]
