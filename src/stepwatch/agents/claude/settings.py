"""Adds hooks to Claude Code's settings, for one run or for good."""

import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from stepwatch.agents.claude.dialect import hook_settings
from stepwatch.agents.claude.layers import SettingsLayer
from stepwatch.agents.settings_file import SettingsFile, parse, read, with_ours, without_ours
from stepwatch.errors import StepwatchError
from stepwatch.files import replace_file
from stepwatch.store.project import Project

_PINNED = {"disableAllHooks": False, "disableAgentView": True}
"""No later edit of a settings file turns hooks off, and `/background` cannot detach the agent."""


def take_given(flags: Sequence[str]) -> tuple[SettingsLayer, list[str]]:
    """Gives the settings of the last `--settings`, which alone counts, and the other words."""
    rest, given, words = [], "{}", iter(flags)
    for word in words:
        if word == "--":
            rest += [word, *words]
        elif word.partition("=")[0] == "--settings":
            given = word.partition("=")[2] or next(words, "{}")
        else:
            rest.append(word)
    data: bytes | None
    if given.lstrip().startswith("{"):
        source, data = "the value of --settings", given.encode(errors="replace")
    else:
        source, data = given, read(Path(given).expanduser())
    if data is None:
        raise StepwatchError(f"the settings file {given} does not exist", "check --settings")
    return SettingsLayer(source, parse(data, source)), rest


def write_for_run(given: SettingsLayer, socket: Path, file: Path) -> None:
    """Writes the user's settings with our hooks added. The caller has checked that hooks are on."""
    settings = with_ours(given.settings, hook_settings(socket, installed=False))
    replace_file(file, json.dumps(settings | _PINNED).encode())


def after_run(file: Path) -> None:
    """Takes our hooks out of a run's settings.

    The file stays, since the command that Claude Code offers for resuming names it.
    """
    with suppress(OSError, StepwatchError):
        settings = without_ours(parse(file.read_bytes(), file))
        for key in _PINNED:
            settings.pop(key, None)
        replace_file(file, json.dumps(settings).encode())


def local(project: Project) -> SettingsFile:
    """Gives the project's local settings file, in which hooks are installed for `watch`."""
    return SettingsFile(
        project.root / ".claude/settings.local.json",
        project.state / "claude-settings.json",
        hook_settings(project.socket, installed=True),
    )
