"""What Node needs in a copy."""

import os
from collections.abc import Iterator
from pathlib import Path

import msgspec

from stepwatch.decoding import decode_unicode
from stepwatch.ecosystems.project_copy import ProjectCopy, RoomSupport
from stepwatch.ecosystems.reading import read_json, table

_CACHES = (".cache", ".vite", ".vite-temp", ".vitest", ".tmp", ".astro")


class _Manifest(msgspec.Struct, rename="camel"):
    dependencies: dict[str, str] = {}
    dev_dependencies: dict[str, str] = {}


class NodeSupport(RoomSupport):
    search_paths = ("NODE_PATH",)

    def caches_in(self, folder: Path) -> tuple[str, ...]:
        return _CACHES if folder.name == "node_modules" else ()

    def copied_sources(self, copy: ProjectCopy) -> Iterator[tuple[Path, Path]]:
        """Yields the files of the `file:` dependencies that are installed as copies.

        Yarn 1, pnpm and `npm install --install-links` make those. Tests import the copy, so they
        would pass whatever has become of the source since.
        """
        for home, package, source in _local_dependencies(copy):
            installed = _installed_copy(copy.tree.resolve(), home, package)
            if installed is None:
                continue
            for name in map(os.fsdecode, copy.known_files_below(os.fsencode(f"{source}/"))):
                if (installed / name).parent.resolve().is_relative_to(installed):
                    yield copy.tree / source / name, installed / name

    def build_command(self, place: Path, home: Path) -> str:
        scripts = table(read_json(home / "package.json"), "scripts")
        for name in ("build", "compile"):
            if name in scripts:
                return f"npm run {name}"
        return ""


def _local_dependencies(copy: ProjectCopy) -> Iterator[tuple[Path, str, str]]:
    """Yields the folder of a manifest, a package that it takes from the project, and its source."""
    for path in copy.manifests():
        home, name = os.path.split(os.fsdecode(path))
        if name != "package.json":
            continue
        try:
            manifest = msgspec.json.decode(decode_unicode(copy.read(path)), type=_Manifest)
        except msgspec.MsgspecError:
            continue
        for package, wanted in (manifest.dependencies | manifest.dev_dependencies).items():
            source = os.path.normpath(os.path.join(home, wanted.removeprefix("file:")))
            if wanted.startswith("file:") and os.fsencode(f"{source}/") in copy.folders():
                yield Path(home), package, source


def _installed_copy(tree: Path, home: Path, package: str) -> Path | None:
    """Gives where a package is installed for a folder, unless that is a link to its source."""
    for folder in (home, *home.parents):
        installed = (tree / folder / "node_modules" / package).resolve()
        if not (installed.is_dir() and installed.is_relative_to(tree)):
            continue
        if "node_modules" in installed.relative_to(tree).parts:
            return installed
    return None
