"""Adds hooks to Claude Code's settings, for one run or for good."""

import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from stepwatch.agents.claude.dialect import hook_settings
from stepwatch.agents.settings_file import SettingsFile, parse, read, with_ours, without_ours
from stepwatch.errors import StepwatchError
from stepwatch.store.files import replace_file
from stepwatch.store.project import Project

_HOOKLESS_FLAGS = ("--bare", "--safe-mode")


def for_one_run(flags: Sequence[str], socket: Path, file: Path) -> list[str]:
    """Only the last `--settings` counts, so the user's own are merged into ours."""
    rest, given, words = [], "{}", iter(flags)
    for word in words:
        if word == "--":
            rest += [word, *words]
        elif word in _HOOKLESS_FLAGS:
            raise StepwatchError(
                f"claude {word} runs no hooks, so it could not be held", f"leave out {word}"
            )
        elif word.partition("=")[0] == "--settings":
            given = word.partition("=")[2] or next(words, "{}")
        else:
            rest.append(word)
    inline = given.lstrip().startswith("{")
    data = given.encode(errors="replace") if inline else read(Path(given).expanduser())
    if data is None:
        raise StepwatchError(f"the settings file {given} does not exist", "check --settings")
    settings = parse(data, "the value of --settings" if inline else given)
    settings = with_ours(settings, hook_settings(socket, installed=False))
    replace_file(file, json.dumps(settings | {"disableAllHooks": False}).encode())
    return ["--settings", str(file), *rest]


def after_run(file: Path) -> None:
    """The file stays, since the command that Claude Code offers for resuming names it."""
    with suppress(OSError, StepwatchError):
        settings = without_ours(parse(file.read_bytes(), file))
        settings.pop("disableAllHooks", None)
        replace_file(file, json.dumps(settings).encode())


def local(project: Project) -> SettingsFile:
    return SettingsFile(
        project.root / ".claude/settings.local.json",
        project.state / "claude-settings.json",
        hook_settings(project.socket, installed=True),
    )
