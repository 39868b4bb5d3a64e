"""Adds hooks to Claude Code's settings, for one run or for good, and takes them out again."""

import json
import stat
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import msgspec

from stepwatch.agents.claude.dialect import Json, hook_settings
from stepwatch.agents.hook_command import is_hook_command
from stepwatch.errors import StepwatchError
from stepwatch.store.files import replace_file
from stepwatch.store.project import Project

_LOCAL = ".claude/settings.local.json"
_HOOKLESS_FLAGS = ("--bare", "--safe-mode")


class _Original(msgspec.Struct):
    """The settings file before the first install."""

    content: bytes | None
    had_folder: bool


def _parse(data: bytes, source: object) -> Json:
    try:
        text = data.decode(json.detect_encoding(data))
        settings = json.loads(text) if text.strip() else {}
    except (ValueError, RecursionError) as error:
        raise StepwatchError(
            f"{source} is not valid JSON: {error}", "mend it and try again; it was not changed"
        ) from None
    hooks = settings.get("hooks", {}) if isinstance(settings, dict) else None
    if not (isinstance(hooks, dict) and all(isinstance(groups, list) for groups in hooks.values())):
        raise StepwatchError(
            f"{source} does not have the shape of Claude Code's settings",
            'it should be an object, whose "hooks" maps events to lists; it was not changed',
        )
    return dict(settings)


def _read(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return None
    except OSError as error:
        raise StepwatchError(f"cannot read {path}: {error.strerror}", "check the path") from None


def _with(settings: Json, ours: dict[str, list[Json]]) -> Json:
    hooks = settings.get("hooks", {})
    return settings | {"hooks": hooks | {e: [*hooks.get(e, []), *g] for e, g in ours.items()}}


def _without_ours(settings: Json) -> Json:
    hooks = {}
    for event, groups in settings.get("hooks", {}).items():
        kept = [group for group in map(_their_group, groups) if group is not None]
        if kept or not groups:
            hooks[event] = kept
    if hooks or not settings.get("hooks", True):
        return settings | {"hooks": hooks}
    return {key: value for key, value in settings.items() if key != "hooks"}


def _their_group(group: object) -> object | None:
    if not (isinstance(group, dict) and isinstance(group.get("hooks"), list) and group["hooks"]):
        return group
    theirs = [hook for hook in group["hooks"] if not is_hook_command(str(hook))]
    return group | {"hooks": theirs} if theirs else None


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
    data = given.encode(errors="replace") if inline else _read(Path(given).expanduser())
    if data is None:
        raise StepwatchError(f"the settings file {given} does not exist", "check --settings")
    settings = _parse(data, "the value of --settings" if inline else given)
    settings = _with(settings, hook_settings(socket, installed=False)) | {"disableAllHooks": False}
    replace_file(file, json.dumps(settings).encode())
    return ["--settings", str(file), *rest]


def after_run(file: Path) -> None:
    """The file stays, since the command that Claude Code offers for resuming names it."""
    with suppress(OSError, StepwatchError):
        settings = _without_ours(_parse(file.read_bytes(), file))
        settings.pop("disableAllHooks", None)
        replace_file(file, json.dumps(settings).encode())


def _write(path: Path, data: bytes) -> None:
    try:
        path.parent.mkdir(exist_ok=True)
        mode = stat.S_IMODE(path.stat().st_mode) if path.exists() else 0o644
        replace_file(path.resolve(), data, mode)
    except OSError as error:
        raise StepwatchError(f"cannot write {path}: {error.strerror}", "check its owner") from None


def _dump(settings: Json) -> bytes:
    text = json.dumps(settings, indent=2, ensure_ascii=False) + "\n"
    return text.encode(errors="backslashreplace")


def installed(project: Project) -> bool:
    try:
        settings = _parse(_read(project.root / _LOCAL) or b"", _LOCAL)
    except StepwatchError:
        return False
    return _without_ours(settings) != settings


def install(project: Project) -> Path:
    path = project.root / _LOCAL
    data = _read(path)
    settings = _parse(data or b"", path)
    project.prepare()
    theirs = _without_ours(settings)
    if theirs == settings:
        original = _Original(data, path.parent.is_dir())
        replace_file(project.state / "claude-settings.json", msgspec.json.encode(original))
    ours = hook_settings(project.socket, installed=True)
    _write(path, _dump(_with(theirs, ours)))
    return path


def remove(project: Project) -> Path | None:
    """Gives back the very bytes, unless the settings were changed since: those changes stay."""
    path, record = project.root / _LOCAL, project.state / "claude-settings.json"
    settings = _parse(_read(path) or b"", path)
    theirs = _without_ours(settings)
    if theirs == settings:
        return None
    try:
        original = msgspec.json.decode(record.read_bytes(), type=_Original)
    except (OSError, msgspec.MsgspecError):
        original = _Original(_dump(theirs), had_folder=True)
    before = _with(_parse(original.content or b"", record), hook_settings(path, installed=True))
    if _without_ours(before) != theirs:
        _write(path, _dump(theirs))
    elif original.content is not None:
        _write(path, original.content)
    else:
        path.resolve().unlink()
        if not original.had_folder:
            with suppress(OSError):
                path.parent.rmdir()
    record.unlink(missing_ok=True)
    return path
