"""Gemini CLI's settings: those that would defeat the hooks, and hooks that are added for good."""

import json
import os
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from stepwatch.agents.gemini import flags
from stepwatch.agents.gemini.dialect import NAME, hook_settings
from stepwatch.agents.gemini.sessions import home
from stepwatch.agents.settings_file import SettingsFile, loads_with_comments
from stepwatch.errors import StepwatchError
from stepwatch.readers.untyped import Fields, fields, items
from stepwatch.store.project import Project

_TEXT_OR_COMMENT = re.compile(r'("(?:[^"\\]|\\.)*+")|//[^\n]*|/\*.*?\*/', re.DOTALL)
SYSTEM = Path(
    "/Library/Application Support/GeminiCli" if sys.platform == "darwin" else "/etc/gemini-cli"
)


def loads(text: str) -> object:
    """Comments become spaces, so that an error names the right place."""
    return json.loads(_TEXT_OR_COMMENT.sub(lambda m: m[1] or re.sub(".", " ", m[0]), text))


def layers(folder: Path) -> Iterator[tuple[Path, Fields]]:
    """The one that wins comes first. Gemini CLI itself reports a file that it cannot read."""
    system = Path(os.environ.get("GEMINI_CLI_SYSTEM_SETTINGS_PATH") or SYSTEM / "settings.json")
    defaults = os.environ.get("GEMINI_CLI_SYSTEM_DEFAULTS_PATH")
    own = (place / ".gemini/settings.json" for place in (folder, home()))
    for path in (system, *own, Path(defaults or system.parent / "system-defaults.json")):
        with suppress(OSError, ValueError, RecursionError):
            yield path, fields(loads(path.read_text("utf-8-sig", "replace")))


def _setting(folder: Path, group: str, key: str) -> tuple[object, Path | None]:
    values = ((fields(layer, group).get(key), path) for path, layer in layers(folder))
    return next((found for found in values if found[0] is not None), (None, None))


def check_hooks(folder: Path) -> None:
    """To turn hooks on for the user would also start those that they have turned off."""
    enabled, path = _setting(folder, "hooksConfig", "enabled")
    if enabled in (False, "false"):
        raise StepwatchError(
            f"{path} turns off Gemini CLI's hooks, so it could not be held",
            'set "hooksConfig.enabled" to true there; "hooksConfig.disabled" turns off single ones',
        )
    for path, layer in layers(folder):
        if NAME in items(fields(layer, "hooksConfig").get("disabled")):
            raise StepwatchError(
                f"{path} turns off stepwatch's hooks, so Gemini CLI could not be held",
                f'take "{NAME}" out of "hooksConfig.disabled" there',
            )


def check_run(words: Sequence[str], folder: Path) -> None:
    check_hooks(folder)
    allowed, path = _setting(folder, "security", "allowedExtensions")
    if allowed:
        raise StepwatchError(
            f'{path} sets "security.allowedExtensions", and a run adds its hooks as an extension',
            "use `stepwatch hooks install gemini`, start gemini yourself, then `stepwatch watch`",
        )
    if source := _sandbox(words, folder):
        raise StepwatchError(
            f"{source} puts Gemini CLI in a sandbox, from where its hooks cannot reach stepwatch",
            "leave out the sandbox, or run stepwatch itself in a container",
        )


def _sandbox(words: Sequence[str], folder: Path) -> str | None:
    """What turns it on, if anything does."""
    if os.environ.get("SANDBOX"):  # It is in one already, and so is stepwatch.
        return None
    given = [one for one in flags.arguments(words) if one.flag in flags.SANDBOX][-1:]
    if given and given[0].flag != "--no-sandbox" and given[0].value != "false":
        return given[0].flag
    if chosen := os.environ.get("GEMINI_SANDBOX", "").strip().lower():
        return None if chosen in ("0", "false") else "GEMINI_SANDBOX"
    value, path = _setting(folder, "tools", "sandbox")
    value = value.get("enabled") if isinstance(value, dict) else value
    return (
        f'"tools.sandbox" in {path}'
        if value and value not in ("0", "false") and not given
        else None
    )


def of_project(project: Project) -> SettingsFile:
    return SettingsFile(
        project.root / ".gemini/settings.json",
        project.state / "gemini-settings.json",
        hook_settings(project.socket, installed=True),
        loads_with_comments,
    )
