"""Adds hooks to an agent's JSON settings, and takes them out again.

Claude Code, Codex and Gemini CLI share the shape: "hooks" maps each event to groups of hooks.
The file is edited as text, so its comments and layout stay.
"""

import json
import stat
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import msgspec

from stepwatch.agents.hook_command import is_hook_command
from stepwatch.agents.json_text import JsonItem, JsonText
from stepwatch.decoding import unicode_encoding_of
from stepwatch.errors import StepwatchError
from stepwatch.files import replace_file
from stepwatch.formats.untyped import Fields, fields, items

Hooks = dict[str, list[Fields]]
MAX_SIZE = 10_000_000
_BOM = "\ufeff"


class _Original(msgspec.Struct):
    """The settings file before the first install."""

    content: bytes | None
    had_folder: bool
    edited_in_place: bool = False
    """False in the records of earlier versions, which wrote the whole file anew."""


def _codec(data: bytes) -> tuple[str, str]:
    """Returns an encoding and an error handler that give the same bytes back, a BOM included."""
    encoding = unicode_encoding_of(data)
    if encoding == "utf-8":
        return "utf-8", "surrogateescape"
    return encoding, "surrogatepass"


def _decode(data: bytes) -> str:
    return data.decode(*_codec(data))


def loads_with_comments(text: str) -> object:
    """Reads JSON that may have comments and trailing commas."""
    strict = JsonText(text).strict
    return json.loads(strict) if strict.strip() else {}


def parse(data: bytes, source: object, loads: Callable[[str], object] = json.loads) -> Fields:
    """Reads an agent's settings. It raises, naming `source`, if they cannot take hooks."""
    try:
        text = _decode(data).removeprefix(_BOM)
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
    """Reads a file of the user's. It gives None if there is no such file."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_SIZE + 1)
    except FileNotFoundError:
        return None
    except OSError as error:
        raise StepwatchError(f"cannot read {path}: {error.strerror}", "check the path") from None
    if len(data) > MAX_SIZE:
        raise StepwatchError(f"{path} is over {MAX_SIZE:,} bytes", "is it the right file?")
    return data


def write(path: Path, data: bytes) -> None:
    """Replaces a file of the user's. It keeps its mode, and a link stays a link."""
    try:
        path.parent.mkdir(exist_ok=True)
        mode = stat.S_IMODE(path.stat().st_mode) if path.exists() else 0o644
        replace_file(path.resolve(), data, mode)
    except OSError as error:
        raise StepwatchError(f"cannot write {path}: {error.strerror}", "check its owner") from None


def with_ours(settings: Fields, ours: Hooks) -> Fields:
    """Returns the settings with our hooks after the user's."""
    hooks = dict(settings.get("hooks", {}))
    for event, groups in ours.items():
        hooks[event] = [*hooks.get(event, []), *groups]
    return settings | {"hooks": hooks}


def without_ours(settings: Fields) -> Fields:
    """Returns the settings without our hooks, and without the lists that only they were in."""
    if not settings.get("hooks"):
        return settings
    hooks = {}
    for event, groups in settings["hooks"].items():
        kept = [group for group in map(_their_group, groups) if group is not None]
        if kept or not groups:
            hooks[event] = kept
    if hooks:
        return settings | {"hooks": hooks}
    return {key: value for key, value in settings.items() if key != "hooks"}


def _their_group(group: object) -> object | None:
    """Returns a group of hooks without ours, or None if it had only ours."""
    hooks = items(fields(group).get("hooks"))
    if not hooks:
        return group
    theirs = [hook for hook in hooks if not is_hook_command(str(hook))]
    if not theirs:
        return None
    return fields(group) | {"hooks": theirs}


def _as_text(data: bytes | None) -> JsonText:
    """Returns a file's text, with an empty object added if it has no JSON yet."""
    document = JsonText(_decode(data or b""))
    if document.strict.strip():
        return document
    text, line_end = document.text, document.line_end()
    if text.strip(_BOM) and not text.endswith(line_end):
        text += line_end
    return JsonText(text + "{}" + line_end)


def _item(document: JsonText, *path: str | int) -> JsonItem:
    item = document.find(*path)
    assert item
    return item


def _add_hooks(document: JsonText, ours: Hooks) -> JsonText:
    if not document.find("hooks"):
        return document.append(_item(document), "hooks", ours)
    for event, groups in ours.items():
        if not document.find("hooks", event):
            document = document.append(_item(document, "hooks"), event, groups)
            continue
        for group in groups:
            document = document.append(_item(document, "hooks", event), None, group)
    return document


def _remove_hooks(document: JsonText, original: JsonText) -> JsonText:
    """Takes out our hooks, and the lists and objects that were made only to hold them."""
    while path := _path_of_our_hook(document):
        document = document.delete(_item(document, *path[:-1]), _item(document, *path))
        document = _tidy_emptied(document, path[:-1], original)
    return document


def _path_of_our_hook(document: JsonText) -> tuple[str | int, ...] | None:
    """Finds a group that has only our hooks, or one of our hooks in a group of the user's."""
    for event, groups in fields(_item(document).value).get("hooks", {}).items():
        for group_index, group in enumerate(groups):
            theirs = _their_group(group)
            if theirs is None and group is not None:
                return "hooks", event, group_index
            if theirs != group:
                is_ours = [is_hook_command(str(hook)) for hook in group["hooks"]]
                return "hooks", event, group_index, "hooks", is_ours.index(True)
    return None


def _tidy_emptied(document: JsonText, path: tuple[str | int, ...], original: JsonText) -> JsonText:
    """Gives an emptied list or object its old spacing, or deletes it if the install made it."""
    item, before = _item(document, *path), original.find(*path)
    inside = document.inside(item).strip()
    if before and original.inside(before).strip() == inside and not item.value:
        return document.with_inside(item, original.inside(before))
    if before or inside:
        return document
    document = document.delete(_item(document, *path[:-1]), item)
    return _tidy_emptied(document, path[:-1], original)


def _without_empty_object(document: JsonText) -> JsonText:
    """Takes out the object that `_as_text` added, if it is empty and comments are left."""
    root = _item(document)
    rest = document.text[: root.start] + document.text[root.end :].removeprefix(document.line_end())
    if document.inside(root).strip() or not rest.removeprefix(_BOM).strip():
        return document
    return JsonText(rest)


def _is_as_rewritten(data: bytes, settings: Fields) -> bool:
    """Whether the file is laid out just as earlier versions wrote it."""
    text = json.dumps(settings, indent=2, ensure_ascii=False) + "\n"
    return text.encode(errors="backslashreplace") == data


@dataclass(frozen=True)
class SettingsFile:
    """One of an agent's settings files, in which hooks are installed."""

    path: Path
    record: Path
    """Where its bytes from before the install are kept."""
    ours: Hooks
    loads: Callable[[str], object] = json.loads
    """Reads it for an install. Hooks would never run from a file that the agent cannot read."""

    def _parse(self, data: bytes | None) -> Fields:
        return parse(data or b"", self.path, loads_with_comments)

    def installed(self) -> Path | None:
        """Returns the file's path if our hooks are in it."""
        try:
            settings = parse(read(self.path) or b"", self.path, self.loads)
        except StepwatchError:
            return None
        return self.path if without_ours(settings) != settings else None

    def install(self) -> Path:
        """Adds our hooks, in the place of any that an earlier install left."""
        data = read(self.path)
        settings = parse(data or b"", self.path, self.loads)
        if without_ours(settings) == settings:
            original = _Original(data, self.path.parent.is_dir(), edited_in_place=True)
            replace_file(self.record, msgspec.json.encode(original))
        elif with_ours(without_ours(settings), self.ours) == settings:
            return self.path
        theirs = _remove_hooks(_as_text(data), _as_text(self._original().content))
        write(self.path, _add_hooks(theirs, self.ours).text.encode(*_codec(data or b"")))
        return self.path

    def remove(self) -> Path | None:
        """Takes out our hooks. All that the user wrote stays, before the install or after it."""
        data = read(self.path) or b""
        settings = self._parse(data)
        if without_ours(settings) == settings:
            return None
        original = self._original()
        before = _as_text(original.content)
        theirs = _remove_hooks(_as_text(data), before)
        is_unedited = theirs.text == before.text
        if not original.edited_in_place and _is_as_rewritten(data, settings):
            is_unedited = _item(theirs).value == _item(before).value

        if not is_unedited:
            if not JsonText(_decode(original.content or b"")).strict.strip():
                theirs = _without_empty_object(theirs)
            write(self.path, theirs.text.encode(*_codec(data)))
        elif original.content is not None:
            write(self.path, original.content)
        else:
            self.path.resolve().unlink()
            if not original.had_folder:
                with suppress(OSError):
                    self.path.parent.rmdir()
        self.record.unlink(missing_ok=True)
        return self.path

    def _original(self) -> _Original:
        """Reads the record of the install. With none, the file counts as having been empty."""
        try:
            return msgspec.json.decode(self.record.read_bytes(), type=_Original)
        except (OSError, msgspec.MsgspecError):
            return _Original(b"{}\n", had_folder=True, edited_in_place=True)
