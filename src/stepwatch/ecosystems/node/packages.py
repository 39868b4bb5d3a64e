"""Node's dependencies, which lie in `node_modules`."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

from stepwatch.ecosystems.node import hand_writes
from stepwatch.ecosystems.packages import Packages
from stepwatch.ecosystems.reading import (
    table,
)

_ASKS_FOR_PACKAGES = re.compile(r"\w*[dD]ependencies|overrides|resolutions")


class NodePackages(Packages):
    root_records = (".pnp.cjs",)

    def dependency_part(self, name: str, text: str) -> object:
        if name == "package.json":
            fields = table(json.loads(text)).items()
            return {key: value for key, value in fields if _ASKS_FOR_PACKAGES.fullmatch(key)}
        if name.endswith(".json"):
            # The entry with no path is the project itself, with its own version.
            return table(json.loads(text), "packages") | {"": None}
        return super().dependency_part(name, text)

    def are_in(self, folder: Path) -> bool:
        return folder.name == "node_modules"

    def records(self, folder: Path) -> list[Path]:
        return hand_writes.records(folder)

    def dated_by_install(self, folder: Path) -> list[Path]:
        markers = [folder / name for name in hand_writes.MARKERS if (folder / name).exists()]
        return markers or self.records(folder)

    def hand_written(self, folder: Path, since: float, exact: bool) -> Iterator[tuple[str, range]]:
        return ((path, range(0)) for path in hand_writes.hand_written(folder, since, exact))
