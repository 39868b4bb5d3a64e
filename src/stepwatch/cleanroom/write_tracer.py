"""A program for Linux that runs a command, and lists each path that it tries to change.

    python write_tracer.py LIST COMMAND...

A guard tells nobody what it has denied. So a seccomp filter holds each call that writes until its
path has been read here. The call then goes on, and meets the guard as before. A signal can break
off a call that is held, so no verdict on a test may rest on a traced run.

It imports nothing of stepwatch's, since it runs among a check's own variables.
"""

import ctypes
import fcntl
import os
import select
import struct
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

_OPENS, _MAKES, _CHANGES = "opens", "makes", "changes"


class _Target(NamedTuple):
    """A path among a call's arguments."""

    effect: str
    path: int
    folder: int | None = None
    """The argument with the descriptor that the path starts from."""


_TARGETS = {
    "open": [_Target(_OPENS, 0)],
    "creat": [_Target(_OPENS, 0)],
    "truncate": [_Target(_CHANGES, 0)],
    "unlink": [_Target(_CHANGES, 0)],
    "rmdir": [_Target(_CHANGES, 0)],
    "mkdir": [_Target(_MAKES, 0)],
    "link": [_Target(_MAKES, 1)],
    "symlink": [_Target(_MAKES, 1)],
    "rename": [_Target(_CHANGES, 0), _Target(_CHANGES, 1), _Target(_MAKES, 1)],
    "openat": [_Target(_OPENS, 1, 0)],
    "unlinkat": [_Target(_CHANGES, 1, 0)],
    "mkdirat": [_Target(_MAKES, 1, 0)],
    "linkat": [_Target(_MAKES, 3, 2)],
    "symlinkat": [_Target(_MAKES, 2, 1)],
    "renameat": [_Target(_CHANGES, 1, 0), _Target(_CHANGES, 3, 2), _Target(_MAKES, 3, 2)],
}
_FLAGS_ARGUMENT = {"open": 1, "openat": 2}
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC


class _Machine(NamedTuple):
    architecture: int
    seccomp: int
    calls: dict[int, str]


_MACHINES = {
    "x86_64": _Machine(0xC000003E, 317, {
        2: "open", 76: "truncate", 82: "rename", 83: "mkdir", 84: "rmdir", 85: "creat", 86: "link",
        87: "unlink", 88: "symlink", 257: "openat", 258: "mkdirat", 263: "unlinkat",
        264: "renameat", 265: "linkat", 266: "symlinkat", 316: "renameat",
    }),
    "aarch64": _Machine(0xC00000B7, 277, {
        34: "mkdirat", 35: "unlinkat", 36: "symlinkat", 37: "linkat", 38: "renameat",
        45: "truncate", 56: "openat", 276: "renameat",
    }),
}  # fmt: skip
_LOAD, _IF_EQUAL, _IF_ANY_BIT, _RETURN = 0x20, 0x15, 0x45, 0x06
_NUMBER_AT, _ARCHITECTURE_AT, _ARGUMENTS_AT = 0, 4, 16
_ALLOW, _HOLD = 0x7FFF0000, 0x7FC00000
_PR_SET_NO_NEW_PRIVS, _SET_FILTER, _NEW_LISTENER = 38, 1, 8
_RECEIVE, _SEND, _GO_ON = 0xC0502100, 0xC0182101, 1
_HELD_CALL = struct.Struct("QIIiIQ6Q")
_AT_FDCWD, _PATH_MAX = -100, 4096


def _filter(machine: _Machine) -> list[tuple[int, int, int, int]]:
    """Gives BPF instructions: a code, how many to skip if true and if false, and a value."""
    allow, hold = (_RETURN, 0, 0, _ALLOW), (_RETURN, 0, 0, _HOLD)
    program = [(_LOAD, 0, 0, _ARCHITECTURE_AT), (_IF_EQUAL, 1, 0, machine.architecture), allow]
    program.append((_LOAD, 0, 0, _NUMBER_AT))
    for number, name in machine.calls.items():
        action = [hold]
        if name in _FLAGS_ARGUMENT:
            flags_at = _ARGUMENTS_AT + 8 * _FLAGS_ARGUMENT[name]
            action = [(_LOAD, 0, 0, flags_at), (_IF_ANY_BIT, 0, 1, _WRITING), hold, allow]
        program += [(_IF_EQUAL, 0, len(action), number), *action]
    return [*program, allow]


def _hold_writes(machine: _Machine) -> int:
    """Gives the descriptor on which the held calls arrive. It is negative if the host refuses."""
    libc, program = ctypes.CDLL(None), _filter(machine)
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *each) for each in program))
    header = struct.pack("HP", len(program), ctypes.addressof(code))
    libc.prctl(_PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
    return int(libc.syscall(machine.seccomp, _SET_FILTER, _NEW_LISTENER, header))


def _path(pid: int, target: _Target, arguments: list[int]) -> bytes:
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        spelling = os.pread(memory.fileno(), _PATH_MAX, arguments[target.path]).partition(b"\0")[0]
    start = "cwd"
    if target.folder is not None:
        descriptor = ctypes.c_int(arguments[target.folder]).value
        if descriptor != _AT_FDCWD:
            start = f"fd/{descriptor}"
    path = os.path.join(os.fsencode(f"/proc/{pid}/{start}"), spelling)
    if target.effect == _OPENS:
        return os.path.realpath(path)
    folder, name = os.path.split(path.rstrip(b"/"))
    return os.path.join(os.path.realpath(folder), name)


def _paths_changed(pid: int, name: str, arguments: list[int]) -> Iterator[bytes]:
    """Yields the paths of a call, but for those at which it would fail with no guard too."""
    for target in _TARGETS[name]:
        path = _path(pid, target, arguments)
        if os.path.lexists(path):
            if target.effect != _MAKES:
                yield path
        elif target.effect != _CHANGES and os.path.isdir(os.path.dirname(path)):
            yield path


def _next_call(listener: int, machine: _Machine) -> list[bytes]:
    """Lets the next held call go on, and gives its paths."""
    held = bytearray(_HELD_CALL.size)
    fcntl.ioctl(listener, _RECEIVE, held)
    id, pid, _, number, _, _, *arguments = _HELD_CALL.unpack(held)
    try:
        return list(_paths_changed(pid, machine.calls[number], arguments))
    finally:
        fcntl.ioctl(listener, _SEND, struct.pack("QqiI", id, 0, 0, _GO_ON))


def main() -> int:
    list_file, *command = sys.argv[1:]
    # Once writes are held, this process can open no file for writing: nobody would answer.
    with open(list_file, "ab", buffering=0) as found:
        machine = _MACHINES.get(os.uname().machine)
        listener = _hold_writes(machine) if machine else -1
        if machine is None or listener < 0:
            return subprocess.call(command)
        process, seen = subprocess.Popen(command), set[bytes]()
        while process.poll() is None:
            if select.select([listener], [], [], 0.02)[0]:
                with suppress(OSError, OverflowError):  # It has ended, or gave no true address.
                    new = set(_next_call(listener, machine)) - seen
                    found.writelines(path + b"\0" for path in new)
                    seen |= new
        return process.returncode


if __name__ == "__main__":
    sys.exit(main())
