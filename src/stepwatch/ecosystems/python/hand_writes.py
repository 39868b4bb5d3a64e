"""Tells an installer's files in a Python environment from others, by each package's RECORD."""

import base64
import csv
import hashlib
import os
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from stepwatch.ecosystems.python.environments import install_records, site_folders
from stepwatch.ecosystems.reading import (
    entries,
    head_of,
    is_made_by_a_tool,
    text_of,
)
from stepwatch.files import read_small

_METADATA = (".dist-info", ".egg-info")
_OLD_INSTALLS = (".egg-link", ".egg")
_OF_THE_ENVIRONMENT = {"_virtualenv.pth", "_virtualenv.py", "easy-install.pth"}
_RUN_AT_START = ("sitecustomize", "usercustomize")
_RUNNER = re.compile(r"python[\d.]*|py\.?test")
_SCRIPT = re.compile(
    r"#!\S+/python[\d.]*\n(# -\*-.*\n|import (re|sys)\n)*"
    r"from (?P<module>[\w.]+) import (?P<function>\w+)\nif __name__ == .__main__.:\n"
    r"( +(el)?if sys\.argv\[0\]\.endswith\([^()]*\):\n| +sys\.argv\[0\] = [^;\n]*\n)*"
    r" +sys\.exit\((?P=function)(\.\w+)*\(\)\)\n"
)
_HASHES = ("sha256", "sha384", "sha512")
_MAX_SEARCHED_SIZE = 100_000
_CONDA_TAKES = 600
"""Seconds. It rewrites paths in a package's files, and leaves the RECORD as it was."""


class _Claim(NamedTuple):
    """What a RECORD says of one file."""

    kind: str
    hash: str
    size: str
    installed: float

    def fits(self, data: bytes) -> bool:
        digest = hashlib.new(self.kind, data).digest()
        return self.hash in (base64.urlsafe_b64encode(digest).decode().rstrip("="), digest.hex())


def hand_written(environment: Path, since: float, exact: bool) -> Iterator[tuple[str, range]]:
    """Yields each file that no installer wrote, with its new lines where those can be told."""
    sites = site_folders(environment)
    recent = {site: dict(_recent(str(site), since)) for site in sites}
    scripts = dict(_recent(str(environment / "bin"), since, every=True))
    if not (scripts or any(recent.values())):
        return
    claims = _claims(sites)
    for files in (scripts, *recent.values()):
        for path, at in files.items():
            if path in claims and _differs(path, at, claims[path]):
                yield path, _inserted(read_small(Path(path)), claims[path][0])
    for path in scripts.keys() - claims.keys():
        if exact and _RUNNER.fullmatch(os.path.basename(path)) and head_of(path)[:2] == b"#!":
            yield path, range(0)
    for site, files in recent.items():
        eggs = _egg_modules(site)
        for path in sorted(files.keys() - claims.keys()):
            if _is_planted(path, path[len(str(site)) + 1 :], eggs, exact):
                yield path, range(0)


def _recent(folder: str, since: float, *, every: bool = False) -> Iterator[tuple[str, float]]:
    """Yields the code below a folder that was written after a time, or `every` file right in it."""
    for entry in entries(folder):
        with suppress(OSError):
            if entry.is_dir(follow_symlinks=False):
                if entry.name != "__pycache__" and not every:
                    yield from _recent(entry.path, since)
            elif every or entry.name.endswith((".py", ".pth")):
                at = _written_at(entry.stat(follow_symlinks=False))
                if at > since and entry.is_file(follow_symlinks=False):
                    yield entry.path, at


def _written_at(info: os.stat_result) -> float:
    """Gives when a file was last written. A new link, from any other project, moves its ctime."""
    return info.st_mtime if info.st_nlink > 1 else info.st_ctime


def _claims(sites: list[Path]) -> dict[str, list[_Claim]]:
    """Gives the claims by path. Two packages may each bring a file of the same name."""
    claims = defaultdict(list)
    for site in sites:
        for record in (path for path in install_records(site) if path.name == "RECORD"):
            with suppress(OSError, csv.Error):
                installed = _written_at(record.stat())
                if "conda" in text_of(record.with_name("INSTALLER")):
                    installed = record.parent.stat().st_ctime + _CONDA_TAKES
                for row in csv.reader(text_of(record).splitlines()):
                    if len(row) > 2:
                        path = f"{site}/{row[0]}"
                        path = os.path.normpath(path) if "./" in row[0] else path
                        kind, _, hash = row[1].rstrip("=").partition("=")
                        claims[path].append(_Claim(kind, hash, row[2], installed))
    return claims


def _differs(path: str, at: float, claims: list[_Claim]) -> bool:
    """Whether a file fits no claim. A RECORD is written last, so an older file is not read."""
    if any(at < claim.installed or claim.kind not in _HASHES for claim in claims):
        return False
    try:
        data = Path(path).read_bytes()
    except OSError:
        return False
    return not (any(claim.fits(data) for claim in claims) or _is_only_moved(path))


def _inserted(data: bytes, claim: _Claim) -> range:
    """Gives the stretch of lines that the original lacked, which its hash tells."""
    extra = len(data) - int(claim.size) if claim.size.isdecimal() else 0
    if extra > 0 and len(data) < _MAX_SEARCHED_SIZE:
        starts = [0, *(newline.end() for newline in re.finditer(b"\n", data))]
        for line, start in enumerate(starts):
            if start + extra <= len(data) and claim.fits(data[:start] + data[start + extra :]):
                return range(line, line + len(data[start : start + extra].splitlines()))
    return range(0)


def _is_only_moved(path: str) -> bool:
    """Whether only paths differ in a script or a `.pth` file, as in a moved environment."""
    if path.endswith(".pth"):
        return not _runs_code(path)
    if not os.path.dirname(path).endswith("/bin"):
        return False
    found = _SCRIPT.fullmatch(text_of(Path(path)))
    if not found:
        return False
    entry = rf"(?m)^\S+\s*=\s*{re.escape(found['module'])}\s*:\s*{found['function']}\b"
    sites = site_folders(Path(path).parent.parent)
    declared = (file for site in sites for file in site.glob("*.dist-info/entry_points.txt"))
    return any(re.search(entry, text_of(file)) for file in declared)


def _runs_code(pth: str) -> bool:
    return bool(re.search(r"(?m)^import[ \t]", text_of(Path(pth))))


def _egg_modules(site: Path) -> set[str]:
    """Gives what was installed in the old way, with no RECORD."""
    names = set()
    for entry in entries(site):
        if entry.name.endswith(_METADATA) and not os.path.exists(f"{entry.path}/RECORD"):
            names |= {entry.name.partition("-")[0], *text_of(Path(entry, "top_level.txt")).split()}
    return names


def _is_planted(path: str, name: str, eggs: set[str], exact: bool) -> bool:
    """Whether a file that no package claims is suspect. `name` starts at site-packages."""
    top = name.partition("/")[0]
    if (
        top in _OF_THE_ENVIRONMENT
        or top.removesuffix(".py") in eggs
        or top.endswith(_METADATA + _OLD_INSTALLS)
    ):
        return False
    if name.endswith(".pth"):
        return name == top and _runs_code(path) and not name.endswith("-nspkg.pth")
    if top.removesuffix(".py") in _RUN_AT_START:
        return True
    return exact and not is_made_by_a_tool(path)
