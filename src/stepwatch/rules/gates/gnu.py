"""GNU's tools under the names that Homebrew gives them, such as `gfind` and `grm`."""

import posixpath

_TOOLS = """
    find xargs rm rmdir unlink shred mv cp ln install dd truncate tee touch chmod chown chgrp tar
    sort uniq tac tr cat ls grep echo printf env nice nohup stdbuf
"""
PREFIXED = frozenset(f"g{name}" for name in _TOOLS.split())


def without_prefix(program: str) -> str:
    """Gives the usual name of such a tool, and any other program as it is."""
    folder, name = posixpath.split(program)
    if name in PREFIXED:
        return posixpath.join(folder, name[1:])
    return program
