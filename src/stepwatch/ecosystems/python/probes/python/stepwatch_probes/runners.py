"""Puts a probe on each runner as it loads."""

from __future__ import annotations

import importlib
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_PROBES = {"_pytest.config": ".for_pytest", "unittest.runner": ".for_unittest"}
if os.environ.get("STEPWATCH_COMPILED"):
    _PROBES["_pytest.assertion.rewrite"] = ".compiled"


class _RunnerFinder:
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
            importlib.import_module(_PROBES[name], __package__).install(module)

        spec.loader.exec_module = exec_module
        return spec


sys.meta_path.insert(0, _RunnerFinder)
