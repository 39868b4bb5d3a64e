"""The outer keys of a JSON object, from as much of its start as is at hand."""

import re

_TOKEN = re.compile(rb'"((?:[^"\\]++|\\.)*+)"?(\s*:)?|[{}\[\]]')


def outer_keys(start: bytes) -> set[bytes]:
    """Its own, and as `key.inner` those of the objects right inside it."""
    keys: set[bytes] = set()
    depth, outer = 0, b""
    for token in _TOKEN.finditer(start if start.lstrip().startswith(b"{") else b""):
        if token[1] is None:
            depth += 1 if token[0] in b"{[" else -1
            if not depth:
                break
        elif token[2] and depth == 1:
            keys.add(outer := token[1])
        elif token[2] and depth == 2:
            keys.add(outer + b"." + token[1])
    return keys
