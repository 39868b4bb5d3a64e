"""Importing this redirects a plain copy's imports, probes the runners and watches the process."""

from __future__ import annotations

import _imp
import importlib
import os
import sys
from importlib.machinery import FileFinder, SourceFileLoader

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_MODULES = {
    "STEPWATCH_COMPILED": ".compiled",
    "STEPWATCH_COPY": ".redirect",
    "STEPWATCH_INSTALLS": ".installed",
    "STEPWATCH_PROBES": ".runners",
    "STEPWATCH_WATCH": ".watching",
}


class _OwnLoader(SourceFileLoader):
    """Gives the probes' code no file's name, or the project's own coverage would count it."""

    def get_code(self, fullname: str) -> Any:
        code: Any = super().get_code(fullname)
        _imp._fix_co_filename(code, f"<{fullname}>")  # type: ignore[attr-defined]
        return code


sys.path_importer_cache[__path__[0]] = FileFinder(__path__[0], (_OwnLoader, [".py"]))
os.environ.pop("STEPWATCH_HOPS", None)  # The stand-in has reached a real Python.
for _variable, _module in _MODULES.items():
    if os.environ.get(_variable):
        importlib.import_module(_module, __name__)
