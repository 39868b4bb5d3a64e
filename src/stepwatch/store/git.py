"""Runs git on stepwatch's own checkpoint store."""

import os
import subprocess
from pathlib import Path

from stepwatch.repo.git import SAFE_VARIABLES, git_is_missing


def start_in_store(store: Path, *words: str) -> subprocess.Popen[bytes]:
    """Starts git on a store, so that no setting or variable of the user's changes what it does."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    without_config = {
        "GIT_DIR": str(store),
        "GIT_CONFIG_GLOBAL": os.devnull,
        "GIT_CONFIG_NOSYSTEM": "1",
        "GIT_ATTR_NOSYSTEM": "1",
    }
    try:
        return subprocess.Popen(
            ["git", "-c", f"core.attributesFile={os.devnull}", *words],
            cwd=store,
            env=inherited | SAFE_VARIABLES | without_config,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            process_group=0,  # Ctrl+C is for stepwatch, which still has a checkpoint to take.
        )
    except FileNotFoundError as error:
        if error.filename != "git":
            raise
        raise git_is_missing() from None


class BatchReader:
    """Reads objects through one long-lived `git cat-file --batch`."""

    def __init__(self, process: subprocess.Popen[bytes]) -> None:
        self._process = process

    def read(self, name: str) -> bytes | None:
        """Gives an object's bytes, or None if git does not have it."""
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
