"""Keeps glibc from holding on to memory that was freed. Elsewhere these do nothing."""

import ctypes

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8
_LARGE = 400_000
"""Bytes. It is more than asyncio asks for at each read of a socket."""


def _call(name: str, *arguments: int) -> None:
    if function := getattr(ctypes.CDLL(None), name, None):
        function(*arguments)


def keep_tight() -> None:
    """One heap for all threads, of which only one runs at a time, and no large buffer in it."""
    _call("mallopt", _M_MMAP_THRESHOLD, _LARGE)
    _call("mallopt", _M_TRIM_THRESHOLD, 2 * _LARGE)
    _call("mallopt", _M_ARENA_MAX, 1)


def give_back() -> None:
    """Freed pages stay for as long as anything lives beyond them."""
    _call("malloc_trim", 0)
