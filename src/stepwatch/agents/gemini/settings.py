"""Gemini CLI's settings: those that would defeat the hooks, and hooks that are added for good."""

import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path

from stepwatch import system
from stepwatch.agents.gemini import flags
from stepwatch.agents.gemini.dialect import NAME, hook_settings
from stepwatch.agents.gemini.sessions import home
from stepwatch.agents.json_text import JsonText
from stepwatch.agents.settings_file import SettingsFile, loads_with_comments
from stepwatch.decoding import decode_unicode
from stepwatch.errors import StepwatchError
from stepwatch.formats.untyped import Fields, fields, items
from stepwatch.store.project import Project

_SANDBOX_LINE = re.compile(r"""^\s*(?:export +)?GEMINI_SANDBOX *= *["']?([\w-]*)""", re.MULTILINE)
SYSTEM = system.managed_settings_folder("gemini-cli", "GeminiCli")


def layers(folder: Path, env: Mapping[str, str] = os.environ) -> Iterator[tuple[Path, Fields]]:
    """Yields each settings file, the one that wins first. Gemini CLI reports a broken one."""
    system = Path(env.get("GEMINI_CLI_SYSTEM_SETTINGS_PATH") or SYSTEM / "settings.json")
    defaults = env.get("GEMINI_CLI_SYSTEM_DEFAULTS_PATH")
    own = (place / ".gemini/settings.json" for place in (folder, home()))
    for path in (system, *own, Path(defaults or system.parent / "system-defaults.json")):
        with suppress(OSError, ValueError, RecursionError):
            yield path, fields(json.loads(JsonText(decode_unicode(path.read_bytes())).uncommented))


def _setting(
    folder: Path, env: Mapping[str, str], group: str, key: str
) -> tuple[object, Path | None]:
    """Gives a setting's value that wins and its file, or None for both."""
    values = ((fields(layer, group).get(key), path) for path, layer in layers(folder, env))
    return next((found for found in values if found[0] is not None), (None, None))


def check_hooks(folder: Path, env: Mapping[str, str] = os.environ) -> None:
    """Raises if a setting turns off all hooks, or ours.

    To turn hooks on for the user would also start those that they have turned off.
    """
    enabled, path = _setting(folder, env, "hooksConfig", "enabled")
    if enabled in (False, "false"):
        raise StepwatchError(
            f"{path} turns off Gemini CLI's hooks, so it could not be held",
            'set "hooksConfig.enabled" to true there; "hooksConfig.disabled" turns off single ones',
        )
    for path, layer in layers(folder, env):
        if NAME in items(fields(layer, "hooksConfig").get("disabled")):
            raise StepwatchError(
                f"{path} turns off stepwatch's hooks, so Gemini CLI could not be held",
                f'take "{NAME}" out of "hooksConfig.disabled" there',
            )


def check_run(words: Sequence[str], folder: Path, env: Mapping[str, str]) -> None:
    """Raises for a flag, a variable or a setting that would keep a run's hooks from working."""
    check_hooks(folder, env)
    if not flags.has(words, flags.EXTENSIONS):
        _check_extension(folder)
    allowed, path = _setting(folder, env, "security", "allowedExtensions")
    if allowed:
        raise StepwatchError(
            f'{path} sets "security.allowedExtensions", and a run adds its hooks as an extension',
            "use `stepwatch hooks install gemini`, start gemini yourself, then `stepwatch watch`",
        )
    refuse_sandbox(_sandbox(words, folder, env))


def refuse_sandbox(source: str | None) -> None:
    """Raises if there is a flag, variable or setting that turns the sandbox on."""
    if source:
        raise StepwatchError(
            f"{source} puts Gemini CLI in a sandbox, from where its hooks cannot reach stepwatch",
            "leave out the sandbox, or run stepwatch itself in a container",
        )


def _check_extension(folder: Path) -> None:
    """Raises if the user has disabled our extension. The last rule that covers a folder counts."""
    file = home() / ".gemini/extensions/extension-enablement.json"
    rules: Sequence[object] = ()
    with suppress(OSError, ValueError, RecursionError):
        rules = items(fields(json.loads(file.read_bytes()), NAME).get("overrides"))
    covering = [r for r in map(str, rules) if fnmatchcase(f"{folder}/", r.removeprefix("!"))]
    if covering and covering[-1].startswith("!"):
        raise StepwatchError(
            f'{file} disables the extension "{NAME}", which brings the hooks to a run',
            f'take "{NAME}" out of that file',
        )


def _sandbox_variable(folder: Path, env: Mapping[str, str]) -> tuple[str, str]:
    """Gives the value of GEMINI_SANDBOX and its source. Only the nearest `.env` file is loaded."""
    if "GEMINI_SANDBOX" in env:
        return env["GEMINI_SANDBOX"], "GEMINI_SANDBOX"
    places = (folder, *folder.parents, home())
    files = (place / name for place in places for name in (".gemini/.env", ".env"))
    with suppress(OSError):
        file = next(filter(Path.is_file, files), None)
        if file:
            values = _SANDBOX_LINE.findall(decode_unicode(file.read_bytes()))
            if values:
                return values[-1], f"GEMINI_SANDBOX in {file}"
    return "", ""


def sandbox_flag(words: Sequence[str]) -> str | None:
    """Gives the flag that turns the sandbox on, if one does."""
    given = [one for one in flags.arguments(words) if one.flag in flags.SANDBOX]
    if given and given[-1].flag != "--no-sandbox" and given[-1].value != "false":
        return given[-1].flag
    return None


def _sandbox(words: Sequence[str], folder: Path, env: Mapping[str, str]) -> str | None:
    """Names the flag, variable or setting that turns the sandbox on, if one does."""
    if env.get("SANDBOX"):  # It is in one already, and so is stepwatch.
        return None
    flag = sandbox_flag(words)
    if flag:
        return flag
    variable, source = _sandbox_variable(folder, env)
    if variable.strip():
        return source if turns_sandbox_on(variable) else None
    if flags.has(words, flags.SANDBOX):  # The flag turns it off, and outranks the settings.
        return None
    value, path = _setting(folder, env, "tools", "sandbox")
    if isinstance(value, dict):
        value = value.get("enabled")
    if value and value not in ("0", "false"):
        return f'"tools.sandbox" in {path}'
    return None


def turns_sandbox_on(value: str) -> bool:
    """Whether GEMINI_SANDBOX turns the sandbox on with this value."""
    return value.strip().lower() not in ("", "0", "false")


def of_project(project: Project) -> SettingsFile:
    """Gives the project's settings file, in which hooks are installed for `watch`."""
    return SettingsFile(
        project.root / ".gemini/settings.json",
        project.state / "gemini-settings.json",
        hook_settings(project.socket, installed=True),
        loads_with_comments,
    )
