"""Adds hooks to an agent's JSON settings, and takes them out again.

Claude Code, Codex and Gemini CLI share the shape: "hooks" maps each event to groups of hooks.
"""

import json
import stat
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import msgspec

from stepwatch.agents.hook_command import is_hook_command
from stepwatch.errors import StepwatchError
from stepwatch.readers.untyped import Fields, fields
from stepwatch.store.files import replace_file

Hooks = dict[str, list[Fields]]
SIZE_MOST = 10_000_000


class _Original(msgspec.Struct):
    """The settings file before the first install."""

    content: bytes | None
    had_folder: bool


def parse(data: bytes, source: object, loads: Callable[[str], object] = json.loads) -> Fields:
    try:
        text = data.decode(json.detect_encoding(data))
        settings = loads(text) if text.strip() else {}
    except (ValueError, RecursionError) as error:
        raise StepwatchError(
            f"{source} is not valid JSON: {error}", "mend it and try again; it was not changed"
        ) from None
    hooks = settings.get("hooks", {}) if isinstance(settings, dict) else None
    if not (isinstance(hooks, dict) and all(isinstance(groups, list) for groups in hooks.values())):
        raise StepwatchError(
            f"{source} does not have the shape of the agent's settings",
            'it should be an object, whose "hooks" maps events to lists; it was not changed',
        )
    return fields(settings)


def read(path: Path) -> bytes | None:
    try:
        with path.open("rb") as file:
            data = file.read(SIZE_MOST + 1)
    except FileNotFoundError:
        return None
    except OSError as error:
        raise StepwatchError(f"cannot read {path}: {error.strerror}", "check the path") from None
    if len(data) > SIZE_MOST:
        raise StepwatchError(f"{path} is over {SIZE_MOST:,} bytes", "is it the right file?")
    return data


def write(path: Path, data: bytes) -> None:
    """A file of the user's keeps its mode, and a link stays a link."""
    try:
        path.parent.mkdir(exist_ok=True)
        mode = stat.S_IMODE(path.stat().st_mode) if path.exists() else 0o644
        replace_file(path.resolve(), data, mode)
    except OSError as error:
        raise StepwatchError(f"cannot write {path}: {error.strerror}", "check its owner") from None


def with_ours(settings: Fields, ours: Hooks) -> Fields:
    hooks = settings.get("hooks", {})
    return settings | {"hooks": hooks | {e: [*hooks.get(e, []), *g] for e, g in ours.items()}}


def without_ours(settings: Fields) -> Fields:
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


def _dump(settings: Fields) -> bytes:
    text = json.dumps(settings, indent=2, ensure_ascii=False) + "\n"
    return text.encode(errors="backslashreplace")


@dataclass(frozen=True)
class SettingsFile:
    path: Path
    record: Path
    """Where its bytes from before the install are kept."""
    ours: Hooks
    loads: Callable[[str], object] = json.loads

    def _parse(self, data: bytes | None) -> Fields:
        return parse(data or b"", self.path, self.loads)

    def installed(self) -> Path | None:
        try:
            settings = self._parse(read(self.path))
        except StepwatchError:
            return None
        return self.path if without_ours(settings) != settings else None

    def install(self) -> Path:
        data = read(self.path)
        settings = self._parse(data)
        theirs = without_ours(settings)
        if theirs == settings:
            original = _Original(data, self.path.parent.is_dir())
            replace_file(self.record, msgspec.json.encode(original))
        write(self.path, _dump(with_ours(theirs, self.ours)))
        return self.path

    def remove(self) -> Path | None:
        """Gives back the very bytes, unless the settings were changed since: those changes stay."""
        settings = self._parse(read(self.path))
        theirs = without_ours(settings)
        if theirs == settings:
            return None
        try:
            original = msgspec.json.decode(self.record.read_bytes(), type=_Original)
        except (OSError, msgspec.MsgspecError):
            original = _Original(_dump(theirs), had_folder=True)
        if without_ours(with_ours(self._parse(original.content), self.ours)) != theirs:
            write(self.path, _dump(theirs))
        elif original.content is not None:
            write(self.path, original.content)
        else:
            self.path.resolve().unlink()
            if not original.had_folder:
                with suppress(OSError):
                    self.path.parent.rmdir()
        self.record.unlink(missing_ok=True)
        return self.path
