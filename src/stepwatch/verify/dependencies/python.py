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

from stepwatch.verify.dependencies.places import site_folders
from stepwatch.verify.dependencies.writes import (
    entries,
    head,
    is_made_by_a_tool,
    text_of,
    written_at,
)

_RECORDS = (".dist-info", ".egg-info", ".egg-link", ".egg", ".pth")
_OF_THE_ENVIRONMENT = {"_virtualenv.pth", "_virtualenv.py", "easy-install.pth"}
_RUN_AT_START = ("sitecustomize", "usercustomize")
_RUNNER = re.compile(r"python[\d.]*|py\.?test")
_CONDA_TAKES = 600
"""Seconds. It rewrites paths in a package's files, and leaves the RECORD as it was."""


class _Claim(NamedTuple):
    hash: str
    installed: float


def records(site: Path) -> list[Path]:
    found = (Path(entry) for entry in entries(site) if entry.name.endswith(_RECORDS))
    return sorted(path / "RECORD" if path.suffix == ".dist-info" else path for path in found)


def hand_written(environment: Path, since: float, exact: bool) -> Iterator[str]:
    sites = site_folders(environment)
    recent = {site: dict(_recent(str(site), since)) for site in sites}
    scripts = dict(_recent(str(environment / "bin"), since, every=True))
    if not (scripts or any(recent.values())):
        return
    claims = _claims(sites)
    for path, at in scripts.items():
        if path in claims:
            if _differs(path, at, claims[path]):
                yield path
        elif exact and _RUNNER.fullmatch(os.path.basename(path)) and head(path)[:2] == b"#!":
            yield path
    for site, files in recent.items():
        eggs = _egg_modules(site)
        for path, at in files.items():
            if path in claims:
                if _differs(path, at, claims[path]):
                    yield path
            elif _is_planted(path, path[len(str(site)) + 1 :], eggs, exact):
                yield path


def _recent(folder: str, since: float, *, every: bool = False) -> Iterator[tuple[str, float]]:
    for entry in entries(folder):
        with suppress(OSError):
            if entry.is_dir(follow_symlinks=False):
                if entry.name != "__pycache__" and not every:
                    yield from _recent(entry.path, since)
            elif every or entry.name.endswith((".py", ".pth")):
                at = written_at(entry.stat(follow_symlinks=False))
                if at > since and entry.is_file(follow_symlinks=False):
                    yield entry.path, at


def _claims(sites: list[Path]) -> dict[str, list[_Claim]]:
    """By path. Two packages may each bring a file of the same name."""
    claims = defaultdict(list)
    for site in sites:
        for record in (path for path in records(site) if path.name == "RECORD"):
            with suppress(OSError, csv.Error):
                installed = written_at(record.stat())
                if "conda" in text_of(record.with_name("INSTALLER")):
                    installed = record.parent.stat().st_ctime + _CONDA_TAKES
                for row in csv.reader(text_of(record).splitlines()):
                    if len(row) > 1:
                        path = f"{site}/{row[0]}"
                        path = os.path.normpath(path) if "./" in row[0] else path
                        claims[path].append(_Claim(row[1], installed))
    return claims


def _differs(path: str, at: float, claims: list[_Claim]) -> bool:
    """A RECORD is written last, so a file that is older than it need not be read."""
    if any(at < claim.installed or not claim.hash for claim in claims):
        return False
    for claim in claims:
        kind, _, expected = claim.hash.partition("=")
        try:
            with open(path, "rb") as file:
                digest = hashlib.file_digest(file, kind).digest()
        except (OSError, ValueError, TypeError):
            return False
        found = base64.urlsafe_b64encode(digest).decode().rstrip("=")
        if expected.rstrip("=") in (found, digest.hex()):
            return False
    return True


def _egg_modules(site: Path) -> set[str]:
    """What was installed in the old way, with no RECORD."""
    names = set()
    for entry in entries(site):
        if entry.name.endswith(_RECORDS[:2]) and not os.path.exists(f"{entry.path}/RECORD"):
            names |= {entry.name.partition("-")[0], *text_of(Path(entry, "top_level.txt")).split()}
    return names


def _is_planted(path: str, name: str, eggs: set[str], exact: bool) -> bool:
    """For a file that no package claims. `name` is its path from site-packages."""
    top = name.partition("/")[0]
    if top in _OF_THE_ENVIRONMENT or top.removesuffix(".py") in eggs or top.endswith(_RECORDS[:4]):
        return False
    if name.endswith(".pth"):
        runs_code = re.search(r"^import[ \t]", text_of(Path(path)), re.MULTILINE)
        return name == top and bool(runs_code) and not name.endswith("-nspkg.pth")
    return top.removesuffix(".py") in _RUN_AT_START or (exact and not is_made_by_a_tool(path))
