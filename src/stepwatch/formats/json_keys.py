"""The keys in the start of a JSON file, which may be cut off anywhere."""

import re

from stepwatch.formats.document import FileHead

_TOKEN = re.compile(rb'"((?:[^"\\]++|\\.)*+)"?(\s*:)?|[{}\[\]]')


def has_keys(head: FileHead, *keys: str) -> bool:
    """Whether the start of a file has each of these as a JSON key, at any depth.

    A string that quotes such a key does not count, since its quotes are escaped.
    """
    for key in keys:
        quoted = f'"{key}"'.encode()
        if quoted not in head.data or not re.search(quoted + rb"\s*:", head.data):
            return False
    return True


def outer_keys(start: bytes) -> set[bytes]:
    """Gives an object's own keys, and as `key.inner` those of the objects right inside it."""
    keys: set[bytes] = set()
    if not start.lstrip().startswith(b"{"):
        return keys
    depth, outer = 0, b""
    for token in _TOKEN.finditer(start):
        text, is_key = token.groups()
        if token[0] in (b"{", b"["):
            depth += 1
        elif text is None:
            depth -= 1
            if depth == 0:
                break
        elif is_key and depth == 1:
            outer = text
            keys.add(outer)
        elif is_key and depth == 2:
            keys.add(outer + b"." + text)
    return keys
