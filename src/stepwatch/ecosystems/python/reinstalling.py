"""Keeps checks from importing an install of the project that is older than the copy's source."""

import json
import os
import re
import shlex
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from stepwatch.cleanroom.copying.installs import Install
from stepwatch.cleanroom.outcome import CheckOutcome
from stepwatch.cleanroom.prepare import PreparedRoom
from stepwatch.model.contract import Check
from stepwatch.model.text import one_line

_INSTALLS = re.compile(r"\b(?:pip[\d.]* install|uv sync|tox|nox)\b")


def installs_for_itself(check: Check) -> bool:
    return bool(check.setup or _INSTALLS.search(check.run))


class Reinstalling:
    """Finds what to import in place of each install: the source, a new install, or nothing."""

    def __init__(self, setting: PreparedRoom, scratch: Path) -> None:
        self._setting, self._scratch = setting, scratch
        self._causes: dict[Path, str] = {}
        """By the file that the probe makes when it refuses an import."""

    def variables(self, execute: Callable[[str], CheckOutcome] | None) -> dict[str, str]:
        """Gives the variable for the probe. `execute` runs an install, if one is worth trying."""
        installs = self._setting.installs
        if not installs:
            return {}
        orders = []
        for number, install in enumerate(installs):
            target, refusal_file = self._scratch / f"install-{number}", ""
            if install.needs_building:
                folders = dict.fromkeys(install.modules, str(target))
                if not self._install_again(install, target, execute):
                    refusal_file = str(target.with_suffix(".refused"))
            else:
                self._add_built_files(install)
                root = self._setting.folder
                folders = {name: str(root / it) for name, it in install.source_folders.items()}
            orders.append(
                {
                    "record": f"{install.record.parent.name}/RECORD",
                    "date": install.date,
                    "folders": folders,
                    "shared": install.shared,
                    "refusal_file": refusal_file,
                }
            )
        return {"STEPWATCH_INSTALLS": json.dumps(orders)}

    def judged(self, outcome: CheckOutcome) -> CheckOutcome:
        """Gives the outcome, or an error if the check tried to import an outdated install."""
        for file, cause in self._causes.items():
            if file.exists():
                file.unlink()
                outcome = replace(outcome, error=cause, tests={})
        return outcome

    def _add_built_files(self, install: Install) -> None:
        """Puts beside the source what only a build makes, such as a version file."""
        root = self._setting.folder.resolve()
        for path, installed in install.built.items():
            place = root / path
            if not os.path.lexists(place) and place.resolve().is_relative_to(root):
                with suppress(OSError):
                    place.parent.mkdir(parents=True, exist_ok=True)
                    shutil.copy(installed, place)

    def _install_again(
        self, install: Install, target: Path, execute: Callable[[str], CheckOutcome] | None
    ) -> bool:
        """Installs into a folder of the room's. If that fails, it notes the cause for a verdict."""
        cause = (
            f'the installed "{one_line(install.name)}" is older than its source: install it again, '
            "or give the check a `setup` that does"
        )
        if execute:
            done = execute(self._command(install, target))
            if done.is_green:
                return True
            last = done.error or done.text.strip().rpartition("\n")[2]
            cause += f" (an offline install failed: {one_line(last, 200)})"
        self._causes[target.with_suffix(".refused")] = cause
        return False

    def _command(self, install: Install, target: Path) -> str:
        """Gives the command that installs with no network, by the tool that installed before."""
        site = install.record.parent.parent
        version = site.parent.name  # As in lib/python3.12/site-packages.
        programs = (site.parents[2] / "bin" / name for name in (version, "python"))
        python = next((str(each) for each in programs if each.exists()), version)
        python = os.fsdecode(self._setting.moves.path(os.fsencode(python)))
        what = ["--no-deps", "--target", str(target), f"./{install.home}"]
        if install.installer == "uv":
            tool = ["uv", "pip", "install", "-q", "--offline", "--reinstall", "--python", python]
        else:
            tool = [python, "-m", "pip", "install", "-q", "--no-index", "--no-build-isolation"]
        # setuptools goes by dates, and would reuse the output of an older build in the checkpoint.
        old_output = f"./{shlex.quote(install.home)}build/lib.*"
        return f"rm -rf {old_output} && {shlex.join([*tool, *what])}"
