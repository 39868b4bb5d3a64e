"""Tells an installer's files in node_modules from others. It has only their dates to go by."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path

from stepwatch.ecosystems.dependencies.writes import entries, head, is_made_by_a_tool
from stepwatch.ecosystems.reading import text_of

MARKERS = (
    ".package-lock.json", ".modules.yaml", ".pnpm/lock.yaml", ".yarn-integrity", ".yarn-state.yml",
)  # fmt: skip
"""Each installer writes its own when it has finished."""

_STORES = (".pnpm", ".store", ".bun")
_CODE = (".js", ".cjs", ".mjs", "package.json")
_BUILDS_ITSELF = re.compile(r'"(pre|post)?install"\s*:|"gypfile"')
_FEW = 5
_PAUSE = {True: 30, False: 300}
"""Seconds that no installer lets pass between two files of a package, by whether it is `exact`."""

_Files = list[tuple[str, os.stat_result]]


@dataclass
class _Install:
    modules: Path
    since: float
    exact: bool

    @cached_property
    def ended(self) -> float:
        """0 if unknown."""
        markers = (self.modules / name for name in MARKERS)
        return max((path.stat().st_ctime for path in markers if path.exists()), default=0)

    @cached_property
    def listing(self) -> str:
        """Some text in which every installed package is named."""
        files = *MARKERS, "../package-lock.json", "../yarn.lock", "../bun.lock", "../bun.lockb"
        return "".join(text_of(self.modules / name) for name in files)

    @cached_property
    def patched(self) -> set[str]:
        """The files that patch-package changes, as the project's own patches tell it to."""
        home = self.modules.parent
        text = "\n".join(text_of(patch) for patch in home.glob("patches/**/*.patch"))
        names = re.findall(r"^\+\+\+ b/(node_modules/[^\t\r\n]+)", text, re.MULTILINE)
        return {os.path.realpath(home / name) for name in names}


def records(modules: Path) -> list[Path]:
    return [*(modules / name for name in MARKERS), *sorted(map(Path, _named(str(modules))))]


def hand_written(modules: Path, since: float, exact: bool) -> Iterator[str]:
    install = _Install(modules, since, exact)
    folders = [str(modules)]
    for store in _STORES:
        folders += [f"{entry.path}/node_modules" for entry in entries(modules / store)]
    for folder in folders:
        for package in _named(folder):
            with suppress(OSError):  # An install is under way.
                if not package.is_symlink():
                    yield from _in_package(install, package, folders)
    with suppress(OSError):
        yield from _in_bin(install)


def _named(folder: str) -> Iterator[os.DirEntry[str]]:
    """What can be required by name."""
    for entry in entries(folder):
        if entry.name.startswith("@") and not entry.is_symlink():
            yield from entries(entry.path)
        elif not entry.name.startswith("."):
            yield entry


def _in_package(install: _Install, package: os.DirEntry[str], nested: list[str]) -> list[str]:
    """Adds the package's own node_modules to `nested`."""
    files: _Files = []
    folders = [package.path]
    if package.is_file() and package.name.endswith(_CODE):
        files.append((package.path, package.stat()))
    for folder in folders:
        for entry in entries(folder):
            name = entry.name
            if entry.is_dir(follow_symlinks=False):
                if name[0] != ".":
                    (nested if name == "node_modules" else folders).append(entry.path)
            elif (name.endswith(_CODE) or "." not in name) and entry.is_file(follow_symlinks=False):
                files.append((entry.path, entry.stat()))
    if not any(info.st_ctime > install.since for _, info in files):
        return []
    found = _unlisted(install, package, files) or _late(install, folders, files)
    return [
        path
        for path in found
        if os.path.realpath(path) not in install.patched
        and not (_builds_itself(package.path) and is_made_by_a_tool(path))
        and b"\0" not in head(path)
    ]


def _builds_itself(package: str) -> bool:
    scripts = _BUILDS_ITSELF.search(text_of(Path(package, "package.json")))
    return bool(scripts) or os.path.exists(f"{package}/binding.gyp")


def _unlisted(install: _Install, package: os.DirEntry[str], files: _Files) -> list[str]:
    """A stub that stands in for a package."""
    if not install.exact or len(files) > _FEW or min(i.st_mtime for _, i in files) <= install.since:
        return []
    if install.ended:
        is_known = re.search(rf"""[/"'\s]{re.escape(package.name)}["'@/:]""", install.listing)
    else:
        is_known = re.search('"version"', text_of(Path(package, "package.json")))
    # A package may bring others with it, which no list names.
    is_bundled = package.path.count("/node_modules/", len(str(install.modules.parent))) > 1
    return [] if is_known or is_bundled else [path for path, _ in files]


def _late(install: _Install, folders: list[str], files: _Files) -> list[str]:
    """The files that were written well after the others of their package."""
    since, ended, package = install.since, install.ended, folders[0]
    oldest = min(info.st_ctime for _, info in files)
    # A file from a shared store is as old as its content, but never newer than its folders.
    laid = min(os.stat(folder).st_mtime for folder in (os.path.dirname(package), *folders))
    dates = sorted(max(info.st_mtime, laid) for _, info in files)
    pauses = (a for a, b in pairwise(dates[-_FEW - 1 :]) if b - a > _PAUSE[install.exact])
    after = next(pauses, dates[-1])
    if install.exact:
        if min(oldest, laid) <= since:
            after = min(after, since)
        if oldest <= ended:
            after = min(after, ended)
    late = {path: info.st_mtime for path, info in files if info.st_mtime > max(after, since, laid)}
    if install.exact and oldest <= since:  # With its date set back. An installer only does chmod.
        late |= {
            path: info.st_ctime
            for path, info in files
            if info.st_ctime > max(since, ended) and info.st_nlink == 1 and not info.st_mode & 0o100
        }
    if late and _builds_itself(package):
        return [path for path, at in late.items() if install.exact and at > ended]
    return [path for path, at in late.items() if at > ended or len(late) <= _FEW]


def _in_bin(install: _Install) -> Iterator[str]:
    """An installer puts there either links into packages, or shims that are all of one date."""
    found = [(e, e.stat(follow_symlinks=False)) for e in entries(install.modules / ".bin")]
    has_links = any(entry.is_symlink() for entry, _ in found)
    oldest = min((info.st_ctime for _, info in found), default=0)
    for entry, info in found:
        if min(info.st_mtime, info.st_ctime) <= install.since:
            continue
        is_lone = info.st_mtime > max(oldest + _PAUSE[install.exact], install.ended) or (
            install.exact and oldest <= install.ended < info.st_mtime
        )
        if entry.is_symlink():
            is_odd = is_lone and not re.match(r"\.\./[^.]", os.readlink(entry))
        elif not entry.is_file():
            continue
        elif b"basedir=" in head(entry.path):
            is_odd = is_lone
        else:
            is_odd = has_links or is_lone or (install.exact and len(found) == 1)
        if is_odd:
            yield entry.path
