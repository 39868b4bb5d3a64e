"""Tells an installer's files in node_modules from others. It has only their dates to go by."""

import os
import re
import stat
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path

from stepwatch.ecosystems.reading import (
    entries,
    head_of,
    is_made_by_a_tool,
    text_of,
)

MARKERS = (
    ".package-lock.json", ".modules.yaml", ".pnpm/lock.yaml", ".yarn-integrity", ".yarn-state.yml",
)  # fmt: skip
"""Each installer writes its own when it has finished."""

_STORES = (".pnpm", ".store", ".bun")
_CODE = (".js", ".cjs", ".mjs", "package.json")
_BUILDS_ITSELF = re.compile(r'"(pre|post)?install"\s*:|"gypfile"')
_FEW = 5

_Files = list[tuple[str, os.stat_result]]


@dataclass
class _Install:
    """One node_modules, and the time after which its writes are in question."""

    modules: Path
    since: float
    exact: bool

    @property
    def max_pause(self) -> int:
        """Seconds that no installer lets pass between two files of a package."""
        return 30 if self.exact else 300

    @cached_property
    def ended(self) -> float:
        """When the last install ended, or 0 if that is unknown."""
        markers = (self.modules / name for name in MARKERS)
        return max((path.stat().st_ctime for path in markers if path.exists()), default=0)

    @cached_property
    def package_list(self) -> str:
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
    """Gives the paths that change with an install."""
    return [*(modules / name for name in MARKERS), *sorted(map(Path, _named(str(modules))))]


def hand_written(modules: Path, since: float, exact: bool) -> Iterator[str]:
    """Yields the files that no installer wrote."""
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
    """Yields what can be required by name."""
    for entry in entries(folder):
        if entry.name.startswith("@") and not entry.is_symlink():
            yield from entries(entry.path)
        elif not entry.name.startswith("."):
            yield entry


def _contents(package: os.DirEntry[str], nested: list[str]) -> tuple[list[str], _Files]:
    """Gives a package's folders and its code, and adds its own node_modules to `nested`."""
    files: _Files = []
    folders = [package.path]
    if package.is_file() and package.name.endswith(_CODE):
        files.append((package.path, package.stat()))
    for folder in folders:
        for entry in entries(folder):
            if not entry.is_dir(follow_symlinks=False):
                may_be_code = entry.name.endswith(_CODE) or "." not in entry.name
                if may_be_code and entry.is_file(follow_symlinks=False):
                    files.append((entry.path, entry.stat()))
            elif entry.name == "node_modules":
                nested.append(entry.path)
            elif not entry.name.startswith("."):
                folders.append(entry.path)
    return folders, files


def _in_package(install: _Install, package: os.DirEntry[str], nested: list[str]) -> list[str]:
    """Gives a package's files that no installer wrote, and adds its node_modules to `nested`."""
    folders, files = _contents(package, nested)
    if not any(info.st_ctime > install.since for _, info in files):
        return []
    found = _unlisted(install, package, files) or _late(install, folders, files)
    if found and _builds_itself(package.path):
        found = [path for path in found if not is_made_by_a_tool(path)]
    unpatched = (path for path in found if os.path.realpath(path) not in install.patched)
    return [path for path in unpatched if b"\0" not in head_of(path)]


def _builds_itself(package: str) -> bool:
    scripts = _BUILDS_ITSELF.search(text_of(Path(package, "package.json")))
    return bool(scripts) or os.path.exists(f"{package}/binding.gyp")


def _unlisted(install: _Install, package: os.DirEntry[str], files: _Files) -> list[str]:
    """Gives the files of a stub that stands in for a package."""
    if not install.exact or len(files) > _FEW or min(i.st_mtime for _, i in files) <= install.since:
        return []
    if install.ended:
        is_known = re.search(rf"""[/"'\s]{re.escape(package.name)}["'@/:]""", install.package_list)
    else:
        is_known = re.search('"version"', text_of(Path(package, "package.json")))
    # A package may bring others with it, which no list names.
    is_bundled = package.path.count("/node_modules/", len(str(install.modules.parent))) > 1
    return [] if is_known or is_bundled else [path for path, _ in files]


def _late(install: _Install, folders: list[str], files: _Files) -> list[str]:
    """Gives the files that were written well after the others of their package."""
    package = folders[0]
    oldest = min(info.st_ctime for _, info in files)
    after = max(_unpacked_at(install, folders, files, oldest), install.since)
    late = {path: info.st_mtime for path, info in files if info.st_mtime > after}
    if install.exact and oldest <= install.since:
        late |= {path: info.st_ctime for path, info in files if _is_backdated(install, info)}
    after_install = [path for path, at in late.items() if at > install.ended]
    if late and _builds_itself(package):
        return after_install if install.exact else []
    return list(late) if len(late) <= _FEW else after_install


def _unpacked_at(install: _Install, folders: list[str], files: _Files, oldest: float) -> float:
    """Gives the time by which the installer had written all of a package."""
    # A file from a shared store is as old as its content, but never newer than its folders.
    laid = min(os.stat(folder).st_mtime for folder in (os.path.dirname(folders[0]), *folders))
    dates = sorted(max(info.st_mtime, laid) for _, info in files)
    limits = [dates[-1]]
    limits += [a for a, b in pairwise(dates[-_FEW - 1 :]) if b - a > install.max_pause]
    if install.exact and min(oldest, laid) <= install.since:
        limits.append(install.since)
    if install.exact and oldest <= install.ended:
        limits.append(install.ended)
    return max(min(limits), laid)


def _is_backdated(install: _Install, info: os.stat_result) -> bool:
    """Whether a file was changed and its date set back. An installer only links or does chmod."""
    if info.st_nlink > 1 or info.st_mode & stat.S_IXUSR:
        return False
    return info.st_ctime > max(install.since, install.ended)


def _in_bin(install: _Install) -> Iterator[str]:
    """Yields what is odd in `.bin`. An installer puts links there, or shims all of one date."""
    found = [(e, e.stat(follow_symlinks=False)) for e in entries(install.modules / ".bin")]
    has_links = any(entry.is_symlink() for entry, _ in found)
    is_only_entry = install.exact and len(found) == 1
    oldest = min((info.st_ctime for _, info in found), default=0)
    lone_after = max(oldest + install.max_pause, install.ended)
    if install.exact and oldest <= install.ended:
        lone_after = install.ended
    for entry, info in found:
        if min(info.st_mtime, info.st_ctime) <= install.since:
            continue
        is_lone = info.st_mtime > lone_after
        if entry.is_symlink():
            is_odd = is_lone and not re.match(r"\.\./[^.]", os.readlink(entry))
        elif not entry.is_file():
            continue
        elif b"basedir=" in head_of(entry.path):
            is_odd = is_lone
        else:
            is_odd = has_links or is_lone or is_only_entry
        if is_odd:
            yield entry.path
