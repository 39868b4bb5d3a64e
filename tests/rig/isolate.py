"""Runs a command at the repo's root, with only loopback and a cleared environment. Linux only.

usage: python -m tests.rig.isolate DIR -- COMMAND…
"""

import fcntl
import os
import socket
import struct
import sys
from pathlib import Path

from tests.rig.namespace import AGENTS_FOLDER, OUTER_NETWORK, isolated, network, search_path

_SET_INTERFACE_FLAGS = 0x8914
_UP = 0x1


def main(arguments: list[str]) -> None:
    if len(arguments) < 3 or arguments[1] != "--":
        sys.exit(__doc__)
    if sys.platform != "linux":
        sys.exit("error: real agents run only in a network namespace, which needs Linux")
    agents, command = Path(arguments[0]).resolve(), arguments[2:]
    if isolated():
        _start_loopback()
        _become(command, dict(os.environ))
    env = {
        AGENTS_FOLDER: str(agents),
        OUTER_NETWORK: network(),
        "HOME": "/nonexistent",
        "LANG": "C.UTF-8",
        "PATH": search_path(agents),
    }
    if OUTER_NETWORK in os.environ:
        sys.exit(f"error: {OUTER_NETWORK} is set, but this is not a loopback-only namespace")
    os.chdir(Path(__file__).resolve().parents[2])
    again = [sys.executable, "-m", "tests.rig.isolate", str(agents), "--", *command]
    _become(["unshare", "-n" if os.geteuid() == 0 else "-rn", *again], env)


def _start_loopback() -> None:
    with socket.socket() as handle:
        fcntl.ioctl(handle, _SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", _UP))


def _become(argv: list[str], env: dict[str, str]) -> None:
    try:
        os.execvpe(argv[0], argv, env)
    except OSError as error:
        sys.exit(f"error: cannot run {argv[0]}: {error.strerror}")


if __name__ == "__main__":
    main(sys.argv[1:])
