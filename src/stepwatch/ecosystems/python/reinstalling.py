"""Keeps checks from importing an install of the project that is older than the copy's source."""

import json
import os
import re
import shlex
import shutil
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from stepwatch.ecosystems.project_copy import OwnInstalls, ProjectCopy
from stepwatch.ecosystems.python.installs import Install
from stepwatch.model.text import one_line

_INSTALLS = re.compile(r"\b(?:pip[\d.]* install|uv sync|tox|nox)\b")


class PythonInstalls(OwnInstalls):
    """Finds what to import in place of each install: the source, a new install, or nothing."""

    def __init__(self, installs: Sequence[Install], copy: ProjectCopy) -> None:
        self._installs = installs
        self._copy = copy
        self._causes: dict[Path, str] = {}
        """By the file that the probe makes when it refuses an import."""

    def are_replaced_by(self, command: str) -> bool:
        return bool(_INSTALLS.search(command))

    def redirect(self, install: Callable[[str], str] | None) -> dict[str, str]:
        orders = [
            self._order(each, self._copy.scratch / f"install-{number}", install)
            for number, each in enumerate(self._installs)
        ]
        return {"STEPWATCH_INSTALLS": json.dumps(orders)}

    def take_refusal(self) -> str:
        refusal = ""
        for file, cause in self._causes.items():
            if file.exists():
                file.unlink()
                refusal = cause
        return refusal

    def _order(
        self, install: Install, target: Path, run: Callable[[str], str] | None
    ) -> dict[str, object]:
        """Prepares what stands in for one install, and tells the probe where that is."""
        refusal_file = ""
        if install.needs_building:
            folders = dict.fromkeys(install.modules, str(target))
            cause = self._install_again(install, target, run)
            if cause:
                refusal_file = f"{target}.refused"
                self._causes[Path(refusal_file)] = cause
        else:
            self._add_built_files(install)
            root = self._copy.start_folder
            folders = {name: str(root / folder) for name, folder in install.source_folders.items()}
        return {
            "record": f"{install.record.parent.name}/RECORD",
            "date": install.date,
            "folders": folders,
            "shared": install.shared,
            "refusal_file": refusal_file,
        }

    def _add_built_files(self, install: Install) -> None:
        """Puts beside the source what only a build makes, such as a version file."""
        root = self._copy.start_folder.resolve()
        for path, installed in install.built.items():
            place = root / path
            if not os.path.lexists(place) and place.resolve().is_relative_to(root):
                with suppress(OSError):
                    place.parent.mkdir(parents=True, exist_ok=True)
                    shutil.copy(installed, place)

    def _install_again(
        self, install: Install, target: Path, run: Callable[[str], str] | None
    ) -> str:
        """Installs into a folder of the room's. If that is not done, it gives a verdict's cause."""
        cause = (
            f'the installed "{one_line(install.name)}" is older than its source: install it again, '
            "or give the check a `setup` that does"
        )
        if run is None:
            return cause
        failure = run(self._command(install, target))
        if failure:
            return f"{cause} (an offline install failed: {one_line(failure, 200)})"
        return ""

    def _command(self, install: Install, target: Path) -> str:
        """Gives the command that installs with no network, by the tool that installed before."""
        site = install.record.parent.parent
        version = site.parent.name  # As in lib/python3.12/site-packages.
        programs = (site.parents[2] / "bin" / name for name in (version, "python"))
        present = [os.fsencode(program) for program in programs if program.exists()]
        python = os.fsdecode(self._copy.paths.path(present[0])) if present else version
        options = ["--no-deps", "--target", str(target), f"./{install.home}"]
        if install.installer == "uv":
            tool = ["uv", "pip", "install", "-q", "--offline", "--reinstall", "--python", python]
        else:
            tool = [python, "-m", "pip", "install", "-q", "--no-index", "--no-build-isolation"]
        # setuptools goes by dates, and would reuse the output of an older build in the checkpoint.
        old_output = f"./{shlex.quote(install.home)}build/lib.*"
        return f"rm -rf {old_output} && {shlex.join([*tool, *options])}"
