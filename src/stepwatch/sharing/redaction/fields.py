"""Changes the free text in a struct, at any depth. A field that is added later counts as such."""

import re
from collections.abc import Callable
from enum import Enum
from typing import Any, NamedTuple, TypeVar, cast

from msgspec import Struct
from msgspec.structs import replace

from stepwatch.model.contract import Check
from stepwatch.model.output import CallOutput
from stepwatch.model.verdicts import Failure

T = TypeVar("T")

_ID_FIELDS = frozenset({"id", "parent", "batch", "logged_as", "question", "format"})
_OBJECT_ID = re.compile(r"[0-9a-f]{40}(?:\+[0-9a-f]{1,16})?|[0-9a-f]{64}")
_OBJECT_FIELDS = frozenset({"tree", "ignored", "head", "commits", "hidden", "file"})
_EXACT_FIELDS = frozenset(
    {"path", "paths", "old_path", "files", "file", "protect", "name", "agent"}
)


class Field(NamedTuple):
    """The place of a string in a struct."""

    name: str = ""
    owners: tuple[Struct, ...] = ()
    """The structs that it lies in, from the outside in."""

    @property
    def is_exact(self) -> bool:
        """Whether the string is run or looked up, so that a needless change would break it."""
        return self.name in _EXACT_FIELDS or any(isinstance(owner, Check) for owner in self.owners)


ChangeText = Callable[[str, Field], str]


def map_strings(value: T, change: ChangeText) -> T:
    """Applies `change` to each string, and returns the same object if none changes.

    `change` must keep the number of lines.
    """
    return cast(T, _map(value, change, Field()))


def _map(value: Any, change: ChangeText, field: Field) -> Any:
    if isinstance(value, Enum) or not value:
        return value
    if isinstance(value, str):
        is_id = field.name in _OBJECT_FIELDS and _OBJECT_ID.fullmatch(value)
        return value if is_id else change(value, field)
    if isinstance(value, bytes):
        text = value.decode(errors="surrogateescape")
        new = change(text, field)
        return value if new == text else new.encode(errors="surrogateescape")
    if isinstance(value, CallOutput):
        return _map_output(value, change, field.owners)
    if isinstance(value, Struct):
        return _map_struct(value, change, (*field.owners, value))
    if isinstance(value, dict):
        items = {_map(k, change, field): _map(v, change, field) for k, v in value.items()}
        return value if items == value else items
    if isinstance(value, tuple | list | set | frozenset):
        if field.name == "lines" and all(isinstance(v, str) and "\n" not in v for v in value):
            parts = _map_lines([*value], change, field)
        else:
            parts = [_map(part, change, field) for part in value]
        return value if parts == [*value] else type(value)(parts)
    return value


def _map_struct(value: Struct, change: ChangeText, owners: tuple[Struct, ...]) -> Struct:
    # A failure's id is the name of a test, with its parameters.
    skipped = () if isinstance(value, Failure) else _ID_FIELDS
    changed = {}
    for name in value.__struct_fields__:
        old = getattr(value, name)
        if not old or name in skipped:
            continue
        new = _map(old, change, Field(name, owners))
        if new is not old:
            changed[name] = new
    return replace(value, **changed) if changed else value


def _map_output(output: CallOutput, change: ChangeText, owners: tuple[Struct, ...]) -> CallOutput:
    """Changes a step's output, which may be compressed, under the name that it has in an event."""
    old = output.text
    new = change(old, Field("output", owners))
    return output if new == old else CallOutput(new)


def _map_lines(lines: list[str], change: ChangeText, field: Field) -> list[str]:
    """Changes the lines of a diff as one text without their signs, since a key spans many."""
    signs = [line[:1] if line[:1] in "+- " else "" for line in lines]
    text = "\n".join(line[len(sign) :] for sign, line in zip(signs, lines, strict=True))
    changed = change(text, field).split("\n")
    return [sign + line for sign, line in zip(signs, changed, strict=True)]
