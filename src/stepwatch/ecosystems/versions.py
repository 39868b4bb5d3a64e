"""Which packages are installed, and whether a version is one that a manifest asks for."""

import json
import operator
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from stepwatch.ecosystems.dependencies import node, python
from stepwatch.ecosystems.dependencies.needs import plain_name
from stepwatch.ecosystems.dependencies.places import site_folders
from stepwatch.ecosystems.dependencies.writes import entries
from stepwatch.files import read_small

_CLAUSE = re.compile(r"(==?|~=?|\^|[<>]=?|)v?(\d+(?:\.\d+)*)(\.[*x])?")
_ORDER = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def installed_at(kind: str, folder: Path) -> float:
    """When the last install into a folder of dependencies ended."""
    if kind == "python":
        found = [p for site in site_folders(folder) for p in python.records(site)]
        found = [path.parent if path.name == "RECORD" else path for path in found]
    elif kind == "node":
        found = [path for name in node.MARKERS if (path := folder / name).exists()]
        found = found or node.records(folder)
    else:
        found = [*map(Path, entries(folder))]
    dates = [0.0]
    for path in found or [folder]:
        with suppress(OSError):
            dates.append(path.lstat().st_mtime)
    return max(dates)


def installed_version(kind: str, folders: Sequence[Path], package: str) -> str | None:
    for folder in folders:
        if kind == "python":
            for entry in (entry for site in site_folders(folder) for entry in entries(site)):
                stem, _, ending = entry.name.rpartition(".")
                name, version, *_ = *stem.split("-"), ""
                if ending in ("dist-info", "egg-info", "egg-link") and plain_name(name) == package:
                    return version
        elif text := read_small(folder / package / "package.json"):
            with suppress(ValueError, AttributeError):
                return str(json.loads(text).get("version", ""))
    return None


def allows(versions: str, version: str) -> bool:
    """True also where either is written in a way that this does not know."""
    if not re.fullmatch(r"\d+(\.\d+)*", version):
        return True
    have = [*map(int, version.split("."))]
    choices = re.sub(r"(?<=[<>=~^])\s+", "", versions).split("||")
    return " - " in versions or any(
        all(_holds(clause, have) for clause in re.split(r"[\s,]+", choice)) for choice in choices
    )


def _holds(clause: str, have: list[int]) -> bool:
    if not (found := _CLAUSE.fullmatch(clause)):
        return True
    sign, want = found[1], [*map(int, found[2].split("."))]
    width = max(len(have), len(want))
    left, right = ([*parts, *[0] * width][:width] for parts in (have, want))
    if sign in _ORDER:
        return bool(_ORDER[sign](left, right))
    first_not_zero = next((n for n, part in enumerate(want) if part), len(want) - 1)
    fixed = {"^": first_not_zero + 1, "~": 2, "~=": len(want) - 1}.get(sign, len(want))
    fixed = min(fixed, len(want))
    return left >= right and left[:fixed] == right[:fixed]
