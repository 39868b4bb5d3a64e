"""Has Python import the copy's source where it would import an install of the project.

It takes over only the folder that holds that very install. So a check that installs the project
again, or makes an environment of its own, imports what it has installed.
"""

from __future__ import annotations

import json
import os
import sys
from importlib import machinery

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_INSTALLS = json.loads(os.environ["STEPWATCH_INSTALLS"])
_LOADERS = (
    (machinery.ExtensionFileLoader, machinery.EXTENSION_SUFFIXES),
    (machinery.SourceFileLoader, machinery.SOURCE_SUFFIXES),
    (machinery.SourcelessFileLoader, machinery.BYTECODE_SUFFIXES),
)


def _holds(site: str, install: dict[str, Any]) -> bool:
    try:
        date = os.stat(os.path.join(site, install["record"])).st_mtime_ns
    except OSError:
        return False
    return bool(date == install["date"])


class _Finder(machinery.FileFinder):
    def find_spec(self, fullname: str, target: Any = None) -> Any:
        for install in _INSTALLS:
            if fullname in install["folders"] and _holds(self.path, install):
                return self._find_elsewhere(fullname, install)
        return super().find_spec(fullname, target)

    def _find_elsewhere(self, name: str, install: dict[str, Any]) -> Any:
        if install["refusal_file"]:
            open(install["refusal_file"], "w").close()
            raise ImportError(f"the installed {name} is older than its source", name=name)
        spec = machinery.FileFinder(install["folders"][name], *_LOADERS).find_spec(name)
        if spec and spec.submodule_search_locations and name in install["shared"]:
            spec.submodule_search_locations.append(os.path.join(self.path, name))
        return spec


def _finder_for(folder: str) -> _Finder:
    if not any(_holds(folder, install) for install in _INSTALLS):
        raise ImportError("it holds no install of the project")  # Python asks its next hook.
    return _Finder(folder, *_LOADERS)


sys.path_hooks.insert(0, _finder_for)
for _folder in [each for each in sys.path_importer_cache if each != os.path.dirname(__file__)]:
    del sys.path_importer_cache[_folder]
