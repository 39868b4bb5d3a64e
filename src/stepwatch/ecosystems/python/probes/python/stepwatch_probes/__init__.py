"""Importing this redirects a plain copy's imports, and puts a probe on each runner as it loads."""

from __future__ import annotations

import importlib
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_PROBES = {"_pytest.config": ".for_pytest", "unittest.runner": ".for_unittest"}


class _Watcher:
    @classmethod
    def find_spec(cls, name: str, path: Any = None, target: Any = None) -> Any:
        if name not in _PROBES:
            return None
        from importlib.machinery import PathFinder

        spec: Any = PathFinder.find_spec(name, path)
        if spec is None or not hasattr(spec.loader, "get_code"):
            return None
        execute = spec.loader.exec_module

        def exec_module(module: Any) -> None:
            execute(module)
            importlib.import_module(_PROBES[name], __name__).install(module)

        spec.loader.exec_module = exec_module
        return spec


os.environ.pop("STEPWATCH_HOPS", None)  # The stand-in has reached a real Python.
if os.environ.get("STEPWATCH_COPY"):
    importlib.import_module(".redirect", __name__)
if os.environ.get("STEPWATCH_INSTALLS"):
    importlib.import_module(".installed", __name__)
if os.environ.get("STEPWATCH_PROBES"):
    sys.meta_path.insert(0, _Watcher)
