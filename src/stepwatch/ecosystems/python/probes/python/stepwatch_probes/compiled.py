"""Keeps compiled code for the runs that look for an early red, since a room has no bytecode.

Code is reused only for the very same source, and never by a run that is watched. Such a run may
end in a green, so it compiles all for itself, and leaves the code for later.
"""

from __future__ import annotations

import marshal
import os
import sys
from importlib.machinery import SourceFileLoader

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType
    from typing import Any

_FOLDER = os.environ["STEPWATCH_COMPILED"]
_ROOT = os.path.realpath(os.environ.get("STEPWATCH_ROOT", ".")) + "/"
_MAY_REUSE = not os.environ.get("STEPWATCH_WATCH")
_FILES = SourceFileLoader("", "")
"""It reads and writes as Python does for its own bytecode, whatever a test has patched."""


class _Entry:
    """The place for the code that one compiler makes of one file."""

    def __init__(self, compiler: str, path: str, source: bytes) -> None:
        self._facts = compiler, sys.version, sys.flags.optimize, path, source
        self._file = f"{_FOLDER}/{compiler}{path.replace('/', '-')[-180:]}"
        self._is_lasting = path.startswith(_ROOT) or "-packages/" in path

    def code(self) -> Any:
        """Gives the kept code, if it was made of this source."""
        try:
            facts, code = marshal.loads(_FILES.get_data(self._file))
        except (OSError, EOFError, ValueError, TypeError):
            return None
        return code if facts == self._facts else None

    def keep(self, code: CodeType) -> None:
        if self._is_lasting and not self.code():
            _FILES.set_data(self._file, marshal.dumps((self._facts, code)))


def _keep_modules() -> None:
    usual = SourceFileLoader.source_to_code

    def source_to_code(loader: Any, source: Any, path: Any, *more: Any, **options: Any) -> Any:
        is_plain = type(loader) is SourceFileLoader and (type(source), type(path)) == (bytes, str)
        if more or options or not is_plain:
            return usual(loader, source, path, *more, **options)
        entry = _Entry(sys.implementation.cache_tag, path, source)
        code = entry.code() if _MAY_REUSE else None
        if code is None:
            code = usual(loader, source, path)
            entry.keep(code)
        return code

    SourceFileLoader.source_to_code = source_to_code  # type: ignore[assignment]


def install(rewrite: Any) -> None:
    """Does the same for the code in which pytest has rewritten the assertions."""
    if not all(hasattr(rewrite, name) for name in ("_read_pyc", "_rewrite_test", "PYC_TAIL")):
        return
    read_pyc, rewrite_test = rewrite._read_pyc, rewrite._rewrite_test

    def entry_of(file: Any) -> _Entry:
        return _Entry(rewrite.PYC_TAIL[1:], str(file), _FILES.get_data(str(file)))

    def read_kept(file: Any, *more: Any, **options: Any) -> Any:
        return read_pyc(file, *more, **options) or entry_of(file).code()

    def rewrite_and_keep(file: Any, *more: Any, **options: Any) -> Any:
        entry = entry_of(file)
        made = rewrite_test(file, *more, **options)
        entry.keep(made[-1])
        return made

    rewrite._rewrite_test = rewrite_and_keep
    if _MAY_REUSE:
        rewrite._read_pyc = read_kept


_keep_modules()
