"""The program that an agent runs as a hook: forwards its input, prints the answer.

Usage: python -I -S hook_client.py SOCKET run|installed SECONDS FALLBACK

It runs several times in every step, so it stands alone and imports only what is built in.
FALLBACK is printed when no answer comes: the supervisor has died, or SECONDS have passed and the
agent is about to give up on the hook and run the call. An installed hook that is not being held
prints nothing, so that the agent is free when nobody supervises it.
"""

import _signal  # type: ignore[import-not-found]
import _socket
import posix
import sys


def _read(link: _socket.socket, size: int) -> bytes:
    data = b""
    while len(data) < size:
        if not (piece := link.recv(size - len(data))):
            raise ConnectionError
        data += piece
    return data


def _give_up(*_: object) -> None:
    raise ConnectionError


def _ask(path: str, mode: str, seconds: float, fallback: bytes) -> bytes:
    payload = mode.encode() + b"\n" + sys.stdin.buffer.read()
    bound = mode == "run"
    try:
        for number in (_signal.SIGTERM, _signal.SIGHUP, _signal.SIGINT):
            _signal.signal(number, _give_up)  # To die in silence would let the call run.
        link = _socket.socket(_socket.AF_UNIX)
        link.settimeout(seconds)
        link.connect(path if bound else posix.readlink(path))
        link.sendall(b"H" + len(payload).to_bytes(4, "big") + payload)
        while (header := _read(link, 5))[:1] == b"P":
            bound = True
        return _read(link, int.from_bytes(header[1:], "big"))
    except OSError:
        return fallback if bound else b""


if __name__ == "__main__":
    answer = _ask(sys.argv[1], sys.argv[2], float(sys.argv[3]), sys.argv[4].encode())
    try:
        sys.stdout.buffer.write(answer)
        sys.stdout.buffer.flush()
    finally:  # With no traceback if the agent has been ended meanwhile.
        posix._exit(0)
