"""Builds anew, in the copy, what the project has in place from an older source."""

import os
import shlex
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from stepwatch.cleanroom.copying.builds import BuildKind, IgnoredPath
from stepwatch.cleanroom.outcome import CheckOutcome
from stepwatch.cleanroom.signs_of_need import name_pattern
from stepwatch.ecosystems.registry import ROOM_SUPPORT
from stepwatch.model.contract import Check


def rebuild_commands(
    outdated: Sequence[IgnoredPath], needed: frozenset[bytes], root: Path, check: Check
) -> list[str]:
    """Gives the project's own commands that make these builds.

    An extension is always built, since its package may do without it in silence. Anything else is
    built only if the tests are known to need it.
    """
    commands = []
    for build in outdated:
        place = root / os.fsdecode(build.path)
        for home in _folders_around(place, root):
            command = ""
            if build.kind == BuildKind.COMPILED:
                found = (
                    each.extension_command(place, home, root, check.run) for each in ROOM_SUPPORT
                )
                command = next(filter(None, found), "")
            if not command and build.path in needed:
                command = _build_command(place, home)
            if command:
                commands.append(f"cd ./{shlex.quote(os.path.relpath(home, root))} && {command}")
                break
    return list(dict.fromkeys(commands))


def can_be_built(place: Path, root: Path) -> bool:
    """Whether the project has a command that is taken to make this file or folder."""
    return any(_build_command(place, home) for home in _folders_around(place, root))


def _folders_around(place: Path, root: Path) -> list[Path]:
    return [folder for folder in place.parents if folder.is_relative_to(root)]


def _build_command(place: Path, home: Path) -> str:
    return next(filter(None, (support.build_command(place, home) for support in ROOM_SUPPORT)), "")


def _is_made(build: IgnoredPath, root: Path) -> bool:
    """Whether the copy has a build. An extension's name holds a version, which may have changed."""
    place = root / os.fsdecode(build.path)
    if build.kind != BuildKind.COMPILED or not place.suffix:
        return place.exists()
    name = place.name.partition(".")[0]
    with suppress(OSError):
        return any(
            other.name.partition(".")[0] == name and other.suffix == place.suffix
            for other in place.parent.iterdir()
        )
    return False


def with_what_it_lacked(
    outcome: CheckOutcome,
    left_out: Sequence[IgnoredPath],
    outdated: Sequence[IgnoredPath],
    root: Path,
) -> CheckOutcome:
    """Notes in an outcome what neither the room nor the check has made, and who missed it."""
    missing = [each for each in left_out if not _is_made(each, root)]
    if not missing:
        return outcome
    named = name_pattern(each.path for each in missing)
    return replace(
        outcome,
        left_out=tuple(each.path for each in missing),
        outdated=tuple(each.path for each in missing if each in outdated),
        missed_by=tuple(test.id for test in outcome.red if named.search(test.output)),
    )
