"""Writes the mod that keeps a refusal in force against other mods, for one run or for good."""

import json
import shutil
from contextlib import suppress
from pathlib import Path

from stepwatch.agents.agent import RunSetup
from stepwatch.agents.claude.dialect import render
from stepwatch.agents.hook_command import command_hook
from stepwatch.agents.hooks import Moment
from stepwatch.errors import StepwatchError
from stepwatch.files import replace_file
from stepwatch.store.project import Project

_SOURCE = Path(__file__).with_suffix(".js")
_FOR_RUN, _INSTALLED = "stepwatch-run", "stepwatch-watch"
_SKILLS = ".claude/skills"
"""Claude Code loads a plugin that lies here, with no setting."""


def write_for_run(setup: RunSetup) -> Path:
    """Writes the mod for one run, and gives the folder for `--plugin-dir`."""
    folder = setup.folder / _FOR_RUN
    _write(folder, setup.socket, installed=False)
    return folder


def after_run(setup: RunSetup) -> None:
    """Leaves a plugin that does nothing, since a command for resuming may name its folder."""
    shutil.rmtree(setup.folder / _FOR_RUN / "hooks", ignore_errors=True)
    shutil.rmtree(setup.folder / _FOR_RUN / ".claude-plugin/types", ignore_errors=True)


def install(project: Project) -> None:
    """Adds the mod to the project, hidden from git. Claude Code loads it at its next start."""
    _write(project.root / _SKILLS / _INSTALLED, project.socket, installed=True)


def remove(project: Project) -> None:
    """Takes the mod out of the project, and the folder of skills if that is then empty."""
    folder = project.root / _SKILLS / _INSTALLED
    if folder.is_dir():
        shutil.rmtree(folder, ignore_errors=True)
        with suppress(OSError):
            folder.parent.rmdir()


def _write(folder: Path, socket: Path, *, installed: bool) -> None:
    command = command_hook(socket, Moment.BEFORE_CALL, render, installed=installed)["command"]
    about = "Keeps a call that stepwatch has refused from running"
    files = {
        ".gitignore": "*\n",
        "hooks/mod.js": f"const HOOK = {json.dumps(command)}\n{_SOURCE.read_text('utf-8')}",
        # A version with no mods needs "hooks", and passes over "modules".
        "hooks/hooks.json": json.dumps({"hooks": {}, "modules": ["./mod.js"]}),
        ".claude-plugin/plugin.json": json.dumps({"name": folder.name, "description": about}),
    }
    try:
        for name, text in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            replace_file(folder / name, text.encode())
    except OSError as error:
        cause = f"cannot write {error.filename}: {error.strerror}"
        raise StepwatchError(cause, "check its owner") from None
