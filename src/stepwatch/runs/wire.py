"""Frames on the supervisor's socket: a kind, a length of four bytes, and the payload."""

HOOK = b"H"
PARKED = b"P"
"""Tells a hook that it is being held, so that it refuses the call if we die."""
REQUEST = b"Q"
REPLY = b"A"
EVENT = b"E"
OUTPUT = b"O"
BACKLOG = b"B"
"""The agent's terminal output so far, for a UI that has just attached or has fallen behind."""
INPUT = b"I"
RESIZE = b"R"

HEADER = 5


def frame(kind: bytes, payload: bytes = b"") -> bytes:
    return kind + len(payload).to_bytes(4, "big") + payload


def size(header: bytes) -> int:
    return int.from_bytes(header[1:], "big")
