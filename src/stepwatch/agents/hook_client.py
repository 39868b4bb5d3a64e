"""The program that an agent runs as a hook: forwards its input, prints the answer.

Usage: python -I -S hook_client.py SOCKET run|installed SECONDS FALLBACK

It runs several times in every step, so it stands alone and imports only what is built in.
FALLBACK is printed when no answer comes: the supervisor has died, or SECONDS have passed and the
agent is about to give up on the hook and run the call. An installed hook that is not being held
prints nothing, so that the agent is free when nobody supervises it. But a pause outlasts the
supervisor: the file `paused` beside the socket names the session, until the user's next prompt.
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


def _is_still_paused(socket: str, payload: bytes) -> bool:
    """Whether a supervisor that has gone left this hook's session paused. A prompt ends that."""
    import json
    import os

    file = os.path.join(os.path.dirname(socket), "paused")
    try:
        with open(file, "rb") as opened:
            session = os.fsdecode(opened.read())
        hook = json.loads(payload.decode(errors="replace"))
        transcript = os.path.splitext(hook.get("transcript_path") or "")[0]
        # Gemini CLI names a session's files by the first 8 signs of its id.
        if not any(sign and sign in session for sign in (hook.get("session_id"), transcript[-8:])):
            return False
        is_prompt = hook.get("hook_event_name") in ("UserPromptSubmit", "BeforeAgent")
        if is_prompt and not str(hook.get("prompt")).startswith("<"):  # Not the agent's own notice.
            os.unlink(file)
            return False
    except (OSError, ValueError):
        return False
    return True


def _ask(path: str, mode: str, seconds: float, fallback: bytes) -> bytes:
    """Sends the hook's input to the supervisor, and gives its answer or else the fallback."""
    given = sys.stdin.buffer.read()
    payload = mode.encode() + b"\n" + given
    is_supervised = mode == "run"
    try:
        for number in (_signal.SIGTERM, _signal.SIGHUP, _signal.SIGINT):
            _signal.signal(number, _give_up)  # To die in silence would let the call run.
        link = _socket.socket(_socket.AF_UNIX)
        link.settimeout(seconds)
        link.connect(path if is_supervised else posix.readlink(path))
        link.sendall(b"H" + len(payload).to_bytes(4, "big") + payload)
        while (header := _read(link, 5))[:1] == b"P":
            is_supervised = True
        return _read(link, int.from_bytes(header[1:], "big"))
    except OSError:
        return fallback if is_supervised or _is_still_paused(path, given) else b""


if __name__ == "__main__":
    answer = _ask(sys.argv[1], sys.argv[2], float(sys.argv[3]), sys.argv[4].encode())
    try:
        sys.stdout.buffer.write(answer)
        sys.stdout.buffer.flush()
    finally:  # With no traceback if the agent has been ended meanwhile.
        posix._exit(0)
