"""Builds anew, in the copy, what the project has in place from an older source."""

import json
import os
import re
import shlex
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from stepwatch.cleanroom.copying.builds import InPlace, Kind
from stepwatch.cleanroom.outcome import CheckOutcome
from stepwatch.cleanroom.signs_of_need import naming
from stepwatch.ecosystems.detect.interpreter import own_python, system_python
from stepwatch.files import read_small
from stepwatch.model.contract import Check


def rebuild_commands(
    outdated: Sequence[InPlace], needed: frozenset[bytes], root: Path, check: Check
) -> list[str]:
    """Gives the project's own commands that make these builds.

    A Python extension is always built, since its package may fall back on Python in silence.
    Anything else is built only if the tests are known to need it.
    """
    commands = []
    for build in outdated:
        place = root / os.fsdecode(build.path)
        is_extension = build.kind == Kind.COMPILED and build.path.endswith(b".so")
        for home in (folder for folder in place.parents if folder.is_relative_to(root)):
            command = ""
            if is_extension and (home / "setup.py").is_file():
                command = f"{_python_of(check, home, root)} setup.py -q build_ext --inplace"
            elif build.path in needed:
                command = _build_command(place, home)
            if command:
                commands.append(f"cd ./{shlex.quote(os.path.relpath(home, root))} && {command}")
                break
    return list(dict.fromkeys(commands))


def can_be_built(place: Path, root: Path) -> bool:
    """Whether the project has a command that is taken to make this file or folder."""
    return any(_build_command(place, home) for home in place.parents if home.is_relative_to(root))


def _build_command(place: Path, home: Path) -> str:
    if target := _make_target(place, home):
        return f"make ./{shlex.quote(target)}"
    if script := _build_script(home):
        return f"npm run {script}"
    return ""


def _python_of(check: Check, home: Path, root: Path) -> str:
    """Gives the Python that a check runs its tests with."""
    own = own_python(home, root)
    is_a_managers = own is not None and not own.endswith("/python")
    is_used = own is not None and own.split()[0] in check.run
    if own and (is_used or not is_a_managers):
        return own
    return system_python()


def _make_target(place: Path, home: Path) -> str:
    """Gives a build's name in a folder's Makefile, if that has a rule for it."""
    target = os.path.relpath(place, home)
    rule = rb"(?m)^(?:[^\s:#]+ +)*%s(?: +[^\s:]+)* *:" % re.escape(os.fsencode(target))
    return target if re.search(rule, read_small(home / "Makefile")) else ""


def _build_script(folder: Path) -> str:
    with suppress(ValueError, KeyError, TypeError):
        scripts = json.loads(read_small(folder / "package.json"))["scripts"]
        return next((name for name in ("build", "compile") if name in scripts), "")
    return ""


def _is_made(build: InPlace, root: Path) -> bool:
    """An extension's name holds the version of Python, which need not be the old one's."""
    place = root / os.fsdecode(build.path)
    if build.kind != Kind.COMPILED or not place.suffix:
        return place.exists()
    name = place.name.partition(".")[0]
    with suppress(OSError):
        return any(
            other.name.partition(".")[0] == name and other.suffix == place.suffix
            for other in place.parent.iterdir()
        )
    return False


def with_what_it_lacked(
    outcome: CheckOutcome, left_out: Sequence[InPlace], outdated: Sequence[InPlace], root: Path
) -> CheckOutcome:
    """Notes in an outcome what neither the room nor the check has made, and who missed it."""
    missing = [each for each in left_out if not _is_made(each, root)]
    if not missing:
        return outcome
    named = naming(each.path for each in missing)
    return replace(
        outcome,
        left_out=tuple(each.path for each in missing),
        outdated=tuple(each.path for each in missing if each in outdated),
        missed_by=tuple(test.id for test in outcome.red if named.search(test.output)),
    )
