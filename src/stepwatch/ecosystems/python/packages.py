"""Python's dependencies, which lie in environments."""

import tomllib
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from stepwatch.ecosystems.packages import Packages
from stepwatch.ecosystems.python import environments, hand_writes

_MAX_HAND_WRITES = 20


class PythonPackages(Packages):
    vendor_folders = ("__pypackages__",)
    vendor_record = "RECORD"

    def dependency_part(self, name: str, text: str) -> object:
        if name == "pyproject.toml":
            return _dependency_tables(tomllib.loads(text))
        return super().dependency_part(name, text)

    def are_in(self, folder: Path) -> bool:
        return environments.is_environment(folder)

    def active_folders(self, root: Path) -> list[Path]:
        return environments.active_environments(root)

    def package_folders(self, folder: Path) -> list[Path]:
        return environments.site_folders(folder)

    def records(self, folder: Path) -> list[Path]:
        sites = environments.site_folders(folder)
        return [record for site in sites for record in environments.install_records(site)]

    def dated_by_install(self, folder: Path) -> list[Path]:
        return [path.parent if path.name == "RECORD" else path for path in self.records(folder)]

    def hand_written(self, folder: Path, since: float, exact: bool) -> Iterator[tuple[str, range]]:
        return islice(hand_writes.hand_written(folder, since, exact), _MAX_HAND_WRITES)


def _dependency_tables(settings: dict[str, object]) -> list[object]:
    """Gives the values, at any depth, whose key names dependencies."""
    found: list[object] = []
    for key, value in sorted(settings.items()):
        if "dependenc" in key:
            found.append(value)
        elif isinstance(value, dict):
            found += _dependency_tables(value)
    return found
