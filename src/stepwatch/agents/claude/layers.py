"""Finds the settings that a Claude Code will start with, and which of them wins."""

import json
import plistlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from xml.parsers.expat import ExpatError

from stepwatch import system
from stepwatch.agents.flags import Argument, last_value
from stepwatch.files import read_small
from stepwatch.formats.untyped import Fields, fields

_MANAGED = system.managed_settings_folder("claude-code", "ClaudeCode")
_PROFILE = Path("/Library/Managed Preferences/com.anthropic.claudecode.plist")


@dataclass(frozen=True)
class SettingsLayer:
    source: str
    """Its file or its flag."""
    settings: Fields


@dataclass(frozen=True)
class SettingsLayers:
    """All settings in force. In each list, and among the fields, the one that wins is first."""

    managed: list[SettingsLayer]
    given: SettingsLayer
    local: list[SettingsLayer]
    project: list[SettingsLayer]
    user: list[SettingsLayer]
    state: list[SettingsLayer]
    """`.claude.json`, of which only `env` is a setting."""


def find_layers(
    arguments: Sequence[Argument],
    given: SettingsLayer,
    env: Mapping[str, str],
    cwd: Path,
    root: Path,
) -> SettingsLayers:
    """Reads the layers that these flags leave in force. `given` is the value of `--settings`."""
    home = Path(env.get("HOME") or Path.home())
    chosen_folder = env.get("CLAUDE_CONFIG_DIR")
    config = Path(chosen_folder or home / ".claude").expanduser()
    sources = _sources(arguments)
    local, project, user = [], [], []
    if "local" in sources:
        tops = [cwd, root, *_main_worktree(root)]
        local = _read([top / ".claude/settings.local.json" for top in tops])
    if "project" in sources:
        project = _read([cwd / ".claude/settings.json"])
    if "user" in sources:
        user = _read([config / "settings.json"])
    state = _read([Path(chosen_folder or home).expanduser() / ".claude.json"])
    return SettingsLayers([*_managed(arguments, config)], given, local, project, user, state)


def _sources(arguments: Sequence[Argument]) -> list[str]:
    """Names the user's and the project's layers that these flags have it read."""
    flags = {one.flag for one in arguments}
    if "--restricted" in flags:
        return []
    if "--setting-sources" in flags:
        return [name.strip() for name in last_value(arguments, "--setting-sources").split(",")]
    return ["local", "project", "user"]


def _main_worktree(root: Path) -> list[Path]:
    """Gives the checkout that a linked worktree belongs to, whose local settings it shares."""
    with suppress(OSError):
        named = read_small(root / ".git").decode(errors="replace").removeprefix("gitdir:").strip()
        folder = root / named
        if folder.parent.name == "worktrees":
            return [folder.resolve().parents[2]]
    return []


def _managed(arguments: Sequence[Argument], config: Path) -> Iterator[SettingsLayer]:
    """Yields the layers that an administrator sets, the one that wins first."""
    yield from _read([config / "remote-settings.json"])
    with suppress(OSError, ValueError, ExpatError):
        yield SettingsLayer(str(_PROFILE), fields(plistlib.loads(_PROFILE.read_bytes())))
    parts = sorted(_MANAGED.glob("managed-settings.d/*.json"), reverse=True)
    yield from _read([*parts, _MANAGED / "managed-settings.json"])
    with suppress(ValueError, RecursionError):
        flag = "--managed-settings"
        yield SettingsLayer(flag, fields(json.loads(last_value(arguments, flag))))


def _read(files: Sequence[Path]) -> list[SettingsLayer]:
    """Reads settings files. It leaves out one that cannot be read, as Claude Code does."""
    layers = []
    for file in files:
        with suppress(OSError, ValueError, RecursionError):
            if file.is_file():
                layers.append(SettingsLayer(str(file), fields(json.loads(file.read_bytes()))))
    return layers


def setting(layers: Sequence[SettingsLayer], key: str) -> tuple[object, str]:
    """Gives the value that wins and its source, or None and an empty text."""
    for layer in layers:
        if key in layer.settings:
            return layer.settings[key], layer.source
    return None, ""
