"""A call's arguments as an object. A run keeps them as text for people, which is read back here."""

import re
from typing import Any

from stepwatch.model.calls import Call

_FIELD = re.compile(r"([\w$.-]{1,80}):(?: (.*))?")
_NESTED = re.compile(r"edits|todos|plan|questions|options|paths|task_list|view_range|prefix_rule")
_NUMBER = re.compile(
    r"(?:.*_)?(?:offset|limit|timeout|duration|line|ms|tokens|range|count)|-[ABC]|context"
)
_SWITCH = re.compile(r"replace_?[aA]ll|(?:is|run|case|allow)_\w+|multi\w+|login|tty|-[in]")


def arguments_of(call: Call) -> dict[str, Any]:
    """Reads a call's arguments back from their text.

    The text does not tell 5 from "5", so only well-known names get numbers and lists.
    """
    fields = None
    if call.input != call.command:
        fields = _fields(call.input)
    if fields is None:
        if call.command is not None:
            return {"command": call.command}
        return {"input": call.input} if call.input else {}
    if call.command and not call.command.startswith("- "):
        for name in "command", "cmd":
            if fields.get(name, "").startswith("- "):
                fields[name] = _items(fields[name], name)
    return fields


def _fields(text: str) -> dict[str, Any] | None:
    blocks: dict[str, list[str]] = {}
    lines: list[str] | None = None
    for line in text.split("\n"):
        field = _FIELD.fullmatch(line)
        if field and field[1] not in blocks:
            lines = blocks[field[1]] = [] if field[2] is None else [field[2]]
        elif lines is None:
            return None
        else:
            lines.append(line.removeprefix("  "))
    return {name: _value("\n".join(lines), name) for name, lines in blocks.items()}


def _value(text: str, name: str) -> Any:
    if _NESTED.fullmatch(name) and text.startswith("- "):
        return _items(text, name)
    if _NUMBER.fullmatch(name) and re.fullmatch(r"-?\d{1,12}(?:\.\d{1,6})?", text, re.ASCII):
        return float(text) if "." in text else int(text)
    if _SWITCH.fullmatch(name) and text in ("true", "false"):
        return text == "true"
    return text


def _items(text: str, name: str) -> list[Any]:
    items = [item.replace("\n  ", "\n") for item in f"\n{text}".split("\n- ")[1:]]
    if name in ("command", "cmd", "paths", "prefix_rule"):
        return items
    item_name = "range" if name == "view_range" else ""
    return [_fields(item) or _value(item, item_name) for item in items]
