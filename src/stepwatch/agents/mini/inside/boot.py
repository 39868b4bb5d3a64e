"""Runs as Python starts, and waits for mini-swe-agent to be imported.

A wrapper such as `poetry run` is Python too. It never imports the agent, so nothing happens to it.
"""

import importlib
import importlib.util
import os
import runpy
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

_HERE = os.path.dirname(__file__)
_PACKAGE = "_stepwatch_in_mini"
_MODULES = ("minisweagent.agents", "minisweagent.models", "minisweagent.agents.utils.prompt_user")


class _Finder:
    """An import hook that patches each module before another can take names from it."""

    def __init__(self, settings: dict[str, str]) -> None:
        self._settings = settings
        self._patches: Any = None

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name in _MODULES else None
        if spec and spec.loader:
            loader: Any = spec.loader
            execute = loader.exec_module

            def execute_and_patch(module: ModuleType) -> None:
                execute(module)
                self._patches = self._patches or _load("patches").Patches(self._settings)
                self._patches.apply(module)

            loader.exec_module = execute_and_patch
        return spec


def _load(name: str) -> Any:
    """Imports a file of this folder, as part of a package with a name of its own."""
    spec = ModuleSpec(_PACKAGE, None, is_package=True)
    spec.submodule_search_locations = [_HERE]
    sys.modules.setdefault(_PACKAGE, importlib.util.module_from_spec(spec))
    return importlib.import_module(f"{_PACKAGE}.{name}")


def as_installed(settings: dict[str, str]) -> None:
    """Adds the import hook from a .pth file, once, though Python may read that twice."""
    with suppress(OSError):
        is_inside = f"{os.getcwd()}/".startswith(f"{settings['root']}/")
        if is_inside and not any(getattr(f, "_settings", None) == settings for f in sys.meta_path):
            sys.meta_path.insert(0, _Finder(settings))


def as_sitecustomize(settings: dict[str, str]) -> None:
    """Adds the import hook from PYTHONPATH, and loads any `sitecustomize` that ours hides."""
    sys.meta_path.insert(0, _Finder(settings))
    sys.path[:] = [entry for entry in sys.path if entry != settings["folder"]]
    ours = sys.modules.pop("sitecustomize")
    try:
        if importlib.util.find_spec("sitecustomize"):
            importlib.import_module("sitecustomize")
    finally:
        sys.modules.setdefault("sitecustomize", ours)


def as_launcher(settings: dict[str, str]) -> None:
    """Adds the import hook, and runs the script or `-m MODULE` that follows, as Python would."""
    sys.meta_path.insert(0, _Finder(settings))
    is_module = sys.argv[1] == "-m"
    del sys.argv[: 2 if is_module else 1]
    if sys.path[0] == os.path.realpath(settings["folder"]):
        sys.path[0] = os.getcwd() if is_module else os.path.dirname(os.path.realpath(sys.argv[0]))
    if is_module:
        runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
    else:
        runpy.run_path(sys.argv[0], run_name="__main__")
