"""Loaded by every Python that a check starts in a plain copy.

An editable install points at the user's work tree, so a broken checkpoint would import the
working code and pass. This sends those imports to the copy.
"""

from __future__ import annotations

import importlib.machinery
import importlib.util
import os
import sys

_ORIGINAL = os.environ.get("STEPWATCH_ORIGINAL", "")
_FIRST_ORIGINAL = os.environ.get("STEPWATCH_FIRST_ORIGINAL", "")
_COPY = os.environ.get("STEPWATCH_COPY", "")


def _is_within(path: str, folder: str) -> bool:
    return (path + os.sep).startswith(folder + os.sep)


def _in_copy(path: str) -> str:
    real = os.path.realpath(path)
    original = next((o for o in (_ORIGINAL, _FIRST_ORIGINAL) if o and _is_within(real, o)), "")
    if not original or _is_within(real, _COPY):
        return path
    prefixes = (os.path.realpath(prefix) for prefix in (sys.prefix, sys.base_prefix))
    inner = (p for p in prefixes if p != original and _is_within(p, original))
    if any(_is_within(real, prefix) for prefix in inner):
        return path  # The interpreter's own library is not the project's source.
    return _COPY + real[len(original) :]


class _Redirect:
    """Redirects the installs that import through a finder of their own, and not by `sys.path`."""

    _search: tuple[str, ...] = ()

    @classmethod
    def mend_search_path(cls) -> None:
        """Turns `sys.path` to the copy. Start-up files and the project's code keep adding to it."""
        if tuple(sys.path) != cls._search:
            sys.path[:] = [_in_copy(e) if isinstance(e, str) else e for e in sys.path]
            cls._search = tuple(sys.path)

    @classmethod
    def find_spec(
        cls, name: str, path: list[str] | None = None, target: None = None
    ) -> importlib.machinery.ModuleSpec | None:
        cls.mend_search_path()
        for finder in sys.meta_path[sys.meta_path.index(cls) + 1 :]:  # type: ignore[arg-type]
            spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            if spec is None:
                continue
            if not (spec.has_location and spec.origin) or _in_copy(spec.origin) == spec.origin:
                folders = list(spec.submodule_search_locations or ())
                if folders != [_in_copy(folder) for folder in folders]:
                    spec.submodule_search_locations = [_in_copy(folder) for folder in folders]
                return spec
            if not os.path.exists(_in_copy(spec.origin)):
                raise ModuleNotFoundError(f"No module named {name!r}", name=name)
            return importlib.util.spec_from_file_location(name, _in_copy(spec.origin))
        return None


def _install() -> None:
    _Redirect.mend_search_path()
    sys.meta_path.insert(0, _Redirect)  # type: ignore[arg-type]


if _ORIGINAL and _COPY:
    _install()
